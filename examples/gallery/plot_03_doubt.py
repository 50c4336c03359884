"""
Know when you do not know
=========================

A classifier must give some label to whatever it sees. ``score_samples`` says how familiar a
recording is, from 0 to 1. The confidence takes that into account, so it falls for input that is
not one of the known gestures. Each dot is one recording.
"""

import matplotlib.pyplot as plt
import numpy as np

from skaction import PrototypeKernelClassifier
from skaction.datasets import make_gestures

data = make_gestures(144, n_classes=6, n_subjects=6)
known, train = data.target < 5, data.groups <= 4
model = PrototypeKernelClassifier(data.skeleton)
model.fit(data.data[known & train], data.target[known & train], groups=data.groups[known & train])

rng = np.random.default_rng(0)
clips = data.data[known & ~train]
inputs = {
    "Known gestures": clips,
    "An unknown gesture": data.data[~known & ~train],
    "Standing still": [rng.normal(clip[0], 0.003, clip.shape) for clip in clips],
    "Joints in a wrong order": [rng.permutation(clip, axis=1) for clip in clips],
}

_, (left, right) = plt.subplots(1, 2, figsize=(7, 3), sharey=True, layout="constrained")
for row, X in enumerate(inputs.values()):
    height = row + rng.uniform(-0.2, 0.2, len(X))
    left.scatter(model.score_samples(X), height, s=14, alpha=0.6)
    right.scatter(model.predict_proba(X).max(axis=1), height, s=14, alpha=0.6)
left.set(xlabel="Familiarity", xlim=(-0.05, 1.05))
right.set(xlabel="Confidence", xlim=(-0.05, 1.05))
left.set_yticks(range(len(inputs)), inputs)
left.invert_yaxis()
plt.show()
