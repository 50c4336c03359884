"""
Which step comes next?
======================

``RoutineForecaster`` learns the order and the timing of a routine's steps. Here a new person has
done five steps of making a bowl of cereal. The plot shows which steps may come next, how likely
each is, and when it should start.
"""

import matplotlib.pyplot as plt

from skaction import RoutineForecaster
from skaction.datasets import make_routines
from skaction.plotting import TimelineDisplay

data = make_routines(33)
routine = RoutineForecaster().fit(data.segments[:-1])

so_far = data.segments[-1][:5]
now = so_far[-1].end
TimelineDisplay.from_predictions(
    None, so_far, next_steps=routine.next_steps(so_far, now=now), now=now, fps=data.fps
)
plt.show()

# %%
# It also notices a step that was left out:

print(routine.missed_steps([("fetch bowl", 20, 70), ("add banana", 80, 120)]))
