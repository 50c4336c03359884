"""Intervals for the time left, by Neyman's construction.

Held-out recordings show which forecasts of progress each true progress gives. An interval holds
every true progress under which the forecast at hand is not unusual. So it covers as often early in
an action as late.
"""

import numpy as np

from skaction._core import Array

#: The true progress at which held-out recordings are forecast.
PROGRESS = np.array([0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9, 1.0])
#: So many are enough.
MOST_FORECASTS = 320


def progress_curve(observed: Array, remaining: Array, lengths: Array) -> Array:
    """Return, sorted in a row for each of ``PROGRESS``, the forecasts of held-out recordings.

    They had ``remaining`` frames predicted after ``observed``, which is rounded up, of ``lengths``.
    """
    exact = PROGRESS[:, None] * lengths / observed
    return np.sort(exact * observed / (observed + remaining), axis=1)


def frames_left(curve: Array, observed: Array, progress: Array, coverage: float) -> Array:
    """Return the fewest and the most frames left, for forecasts of ``progress``."""
    if not curve.size:
        raise ValueError(
            "The model holds no forecasts of held-out recordings, so it has no intervals. If an "
            "older version saved it, fit it again. Else it needs two unlike recordings of a class."
        )
    # Near the end no forecast can be too far on, so the share that is missed moves to one side.
    above = (1 - coverage) / 2 * np.clip((1 - PROGRESS) / 0.25, 0, 1)
    shares = np.column_stack([1 - coverage - above, 1 - above])
    bounds = [np.quantile(row, each, method="weibull") for row, each in zip(curve, shares)]
    # Each bound rises with the true progress, from 0 at 0.
    least, greatest = np.maximum.accumulate(np.vstack([(0, 0), bounds])).T
    rising, true = 1e-9 * np.arange(len(least)), np.append(0, PROGRESS)
    most_seen, least_seen = (np.interp(progress, each + rising, true) for each in (least, greatest))
    left = observed[:, None] / np.column_stack([most_seen, least_seen]) - observed[:, None]
    return np.maximum(left, 0).round()
