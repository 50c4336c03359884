"""
Movements that a data set repeats
=================================

``HoPTransformer`` finds short patterns without any labels. Here are the two that move most, each
drawn as the piece of a recording that is most like it.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from skaction import HoPTransformer
from skaction.datasets import make_gestures
from skaction.plotting import PatternDisplay
from skaction.preprocessing import RemoveMeanPose

data = make_gestures(96, n_classes=8)
miner = make_pipeline(RemoveMeanPose(), HoPTransformer()).fit(data.data)
movement = [np.ptp(pattern, axis=0).sum() for pattern in miner[-1].codebook_]

_, axes = plt.subplots(2, figsize=(6, 4.6), layout="constrained")
for ax, index in zip(axes, np.argsort(movement)[::-1]):
    PatternDisplay.from_estimator(miner, data.data, pattern=index, skeleton=data.skeleton, ax=ax)
plt.show()
