"""The check of the options that weigh motion against meaning."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skaction._core import Array, check_choice, check_number
from skaction._engine import GAMMA_SHARE, METRICS, FrameCost, typical_cost
from skaction._scenes._scene import Scene

#: The median scene is aligned in about this many steps.
_STEPS_PER_SCENE = 42


def check_lam(lam: Any) -> float:
    """Return the weight of the labels, from 0 to 1."""
    return check_number(lam, "lam", low=0, high=1)


def check_metric(metric: Any) -> str | None:
    """Return the ``steps`` to align tracks with: asymmetric ones wherever the end is open."""
    check_choice(metric, "metric", [name for name, each in METRICS.items() if each.dtw])
    return "asymmetric" if METRICS[metric].open_end else None


def choose_step(step: Any, scenes: Sequence[Scene]) -> float:
    """Return the seconds between two steps of a track, which are at least a frame apart."""
    if isinstance(step, str) and check_choice(step, "step", ["auto"]):
        step = np.median([scene.n_frames / scene.fps for scene in scenes]) / _STEPS_PER_SCENE
        fps = np.median([scene.fps for scene in scenes])
        return float(max(round(step * fps), 1) / fps)
    return max(check_number(step, "step", low=0, above=True), 1 / max(s.fps for s in scenes))


def choose_gamma(gamma: Any, motions: Sequence[Array]) -> float:
    """Return ``gamma``, or for ``"scale"`` a share of the median distance between steps."""
    if isinstance(gamma, str) and check_choice(gamma, "gamma", ["scale"]):
        tracks = [track for motion in motions for track in motion]
        return GAMMA_SHARE * typical_cost(tracks, FrameCost())
    return check_number(gamma, "gamma", low=0)
