"""
Which object comes next?
========================

The first 20 frames of a new scene are matched with the most similar training scene. Dotted lines
join the matched joints and objects, and the numbers give the order in which objects are expected.
"""

import matplotlib.pyplot as plt

from skaction import GTFClassifier
from skaction.datasets import make_scenes
from skaction.plotting import GraphMatchDisplay

data = make_scenes(37)
known, new = data.data[:-1], data.data[-1].head(20)
model = GTFClassifier().fit(known, data.target[:-1])

GraphMatchDisplay.from_estimator(model, new, known, display_labels=data.target_names)
plt.show()
