"""
What is it, and when will it end?
=================================

The model sees more and more of one gesture by a new person. At each moment, it gives a label, a
confidence and the time that is left. ``display.save("forecast.gif")`` writes the whole animation.
"""

import matplotlib.pyplot as plt

from skaction import PrototypeKernelClassifier
from skaction.datasets import make_gestures
from skaction.plotting import ForecastDisplay

data = make_gestures(144, n_subjects=8)
train = data.groups != data.groups[-1]
model = PrototypeKernelClassifier(data.skeleton)
model.fit(data.data[train], data.target[train], groups=data.groups[train])

display = ForecastDisplay.from_estimator(
    model, data.data[-1], fps=data.fps, display_labels=data.target_names
)
plt.close(display.figure_)

_, axes = plt.subplots(2, 2, figsize=(8, 4.6), layout="constrained")
for ax, share in zip(axes.flat, (0.05, 0.25, 0.5, 0.8)):
    display.plot(ax, picture=int(share * len(display.lengths)))
    ax.set_title(f"After {share:.0%}", loc="left")
plt.show()
