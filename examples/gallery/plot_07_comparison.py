"""
Say what was wrong with a repetition
====================================

``MovementComparator`` learns from correct repetitions alone. Here a new person goes only half as
far. The picture shows the angles that differ most, against the band of the correct ones.
"""

import matplotlib.pyplot as plt

from skaction import MovementComparator
from skaction.datasets import make_gestures
from skaction.plotting import ComparisonDisplay

data = make_gestures(16, n_classes=1, noise=0.003)
coach = MovementComparator(data.skeleton, fps=data.fps).fit(data.data[data.groups != 1])

whole = data.data[0]
shallow = whole[0] + (whole - whole[0]) / 2
print(coach.compare(shallow).head(4).round(1))

ComparisonDisplay.from_estimator(coach, shallow)
plt.show()
