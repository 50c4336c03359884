"""
Count repetitions
=================

``find_repetitions`` needs no training. Here a person stands, repeats a gesture eight times at an
uneven pace, and stands again. It is given all joints. The plot shows the angle that changes most.
"""

import matplotlib.pyplot as plt
import numpy as np

from skaction.datasets import make_gestures
from skaction.movement import find_repetitions, joint_angles
from skaction.preprocessing import resample

data = make_gestures(1, noise=0)
gesture = data.data[0]

rng = np.random.default_rng(0)
repeats = [resample(gesture, fps=rate, from_fps=30) for rate in rng.uniform(22, 38, 8)]
standing = np.repeat(gesture[:1], 90, axis=0)
recording = rng.normal(np.concatenate([standing, *repeats, standing]), 0.004)

spans = find_repetitions(recording)
angles = joint_angles(recording, data.skeleton)
widest = angles.std().idxmax()

_, ax = plt.subplots(figsize=(7, 3), layout="constrained")
ax.plot(np.arange(len(recording)) / 30, angles[widest])
for count, (start, end) in enumerate(spans, 1):
    ax.axvspan(start / 30, end / 30, facecolor="0.9", edgecolor="white", linewidth=2)
    ax.text((start + end) / 60, 1.02, count, ha="center", transform=ax.get_xaxis_transform())
ax.set(xlabel="Time (s)", ylabel=f"{widest} (degrees)")
plt.show()
