"""
Why this answer?
================

The map shows which joints, at which frames, speak for the answer and against the second choice.
Above it are the most important poses in black, and the nearest training example in grey.
"""

import matplotlib.pyplot as plt

from skaction import PrototypeKernelClassifier
from skaction.datasets import make_gestures
from skaction.plotting import ExplanationDisplay

data = make_gestures(49, n_classes=4, n_subjects=4)
X, y, new = data.data[:-1], data.target[:-1], data.data[-1]
model = PrototypeKernelClassifier(data.skeleton).fit(X, y)

ExplanationDisplay.from_estimator(model, new, X_train=X, display_labels=data.target_names)
plt.show()
