"""
Closed and open ends
====================

The query is a piece from the middle of the reference, played faster. The line pairs their frames,
and dark cells are pairs that are alike. Only the metric that is open at both ends finds the piece.
"""

import matplotlib.pyplot as plt
import numpy as np

from skaction.plotting import AlignmentDisplay

time = np.linspace(0, 1, 80)
reference = np.column_stack([np.sin(7 * time), 2 * time])
query = reference[25:60:2]

_, axes = plt.subplots(3, figsize=(6, 6), layout="constrained")
for ax, metric in zip(axes, ("soft_dtw", "oe_soft_dtw", "obe_soft_dtw")):
    AlignmentDisplay.from_recordings(query, reference, metric=metric, gamma=0.01, ax=ax)
    ax.set_title(metric, loc="right")
plt.show()
