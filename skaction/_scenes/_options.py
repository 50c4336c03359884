"""The check of the options that weigh motion against meaning."""

from collections.abc import Sequence

import numpy as np

from skaction._core import Array, check_choice, check_number
from skaction._engine import GAMMA_SHARE, METRICS, FrameCost, typical_cost

#: The median scene is aligned in about this many steps.
_STEPS_PER_SCENE = 42


def check_lam(lam: object) -> float:
    """Return the weight of the labels, from 0 to 1."""
    return check_number(lam, "lam", low=0, high=1)


def check_metric(metric: str) -> str | None:
    """Return the ``steps`` to align tracks with: asymmetric ones wherever the end is open."""
    check_choice(metric, "metric", [name for name, each in METRICS.items() if each.dtw])
    return "asymmetric" if METRICS[metric].open_end else None


def choose_step(step: object, lengths: Sequence[int], rates: Sequence[float]) -> float:
    """Return the seconds between two steps of a track, which are at least a frame apart."""
    if isinstance(step, str) and check_choice(step, "step", ["auto"]):
        step = np.median(np.divide(lengths, rates)) / _STEPS_PER_SCENE
        fps = np.median(rates)
        return float(max(round(step * fps), 1) / fps)
    return max(check_number(step, "step", low=0, above=True), 1 / max(rates))


def choose_gamma(gamma: object, motions: Sequence[Array]) -> float:
    """Return ``gamma``, or for ``"scale"`` a share of the median distance between steps."""
    if isinstance(gamma, str) and check_choice(gamma, "gamma", ["scale"]):
        tracks = [track for motion in motions for track in motion]
        return GAMMA_SHARE * typical_cost(tracks, FrameCost())
    return check_number(gamma, "gamma", low=0)
