"""
Find actions in a long recording
================================

``ActionDetector`` learns from untrimmed recordings and the spans of their actions. It then finds
the actions of a new person, between pauses.
"""

import matplotlib.pyplot as plt

from skaction import ActionDetector
from skaction.datasets import make_gestures, make_streams
from skaction.plotting import TimelineDisplay

data = make_gestures(64, n_classes=4, n_subjects=4)
train = data.groups != data.groups[-1]
known = make_streams(data.data[train], data.target[train], n_actions=12, pause=25)
new = make_streams(data.data[~train], data.target[~train], n_actions=10, pause=25)

detector = ActionDetector(data.skeleton).fit(known.streams, known.stream_segments)

TimelineDisplay.from_estimator(
    detector, new.streams[0], new.stream_segments[0], fps=data.fps, display_labels=data.target_names
)
plt.show()
