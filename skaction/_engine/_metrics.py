"""The metrics by name, and the check of their options."""

import math
from typing import NamedTuple

from skaction._core import check_choice, check_number
from skaction._engine._recurrence import (
    ASYMMETRIC,
    NO_BAND,
    OTAM,
    OVER_BOTH,
    OVER_QUERY,
    OVER_SPAN,
    SYMMETRIC,
    Rule,
)

SEGMENTAL_RADIUS = 5
STEPS = {"symmetric": SYMMETRIC, "asymmetric": ASYMMETRIC}
# A smaller gamma would overflow the soft states, and cannot be told from 0.
_LEAST_GAMMA = 1e-90


class Metric(NamedTuple):
    """A metric's definition."""

    moves: int
    divisor: int
    soft: bool = False
    open_start: bool = False
    open_end: bool = False
    #: Whether ``steps`` may replace ``moves``.
    dtw: bool = True


METRICS = {
    "dtw": Metric(SYMMETRIC, OVER_QUERY),
    "soft_dtw": Metric(SYMMETRIC, OVER_BOTH, soft=True),
    "oe_dtw": Metric(ASYMMETRIC, OVER_QUERY, open_end=True),
    "obe_dtw": Metric(ASYMMETRIC, OVER_QUERY, open_start=True, open_end=True),
    "oe_soft_dtw": Metric(SYMMETRIC, OVER_BOTH, soft=True, open_end=True),
    "obe_soft_dtw": Metric(SYMMETRIC, OVER_BOTH, soft=True, open_start=True, open_end=True),
    "segmental_dtw": Metric(SYMMETRIC, OVER_QUERY, dtw=False),
    "otam": Metric(OTAM, OVER_SPAN, soft=True, dtw=False),
}


def get_metric(metric: str) -> Metric:
    """Look a metric up by name."""
    return METRICS[check_choice(metric, "metric", METRICS)]


def make_rule(metric: str, gamma: float, steps: str | None = None, band: int | None = None) -> Rule:
    """Check the options of a metric, and return them as the kernels take them."""
    definition = get_metric(metric)
    gamma = check_number(gamma, "gamma", low=0)
    moves = definition.moves
    if steps is not None:
        moves = STEPS[check_choice(steps, "steps", STEPS)]
        if not definition.dtw:
            raise ValueError(f"metric={metric!r} has its own step pattern. Leave steps out.")
    if band is None:
        band = SEGMENTAL_RADIUS if metric == "segmental_dtw" else NO_BAND
    elif definition.open_start or moves == OTAM:
        raise ValueError(
            f"metric={metric!r} has an open start, so no diagonal for band={band!r} to follow. "
            "Leave band out, or use a metric that starts at the first frames."
        )
    else:
        band = min(check_number(band, "band", low=0, integer=True), NO_BAND)
    return Rule(
        moves,
        definition.open_start,
        definition.open_end,
        OVER_QUERY if moves == ASYMMETRIC else definition.divisor,
        band,
        1 / (gamma * math.log(2)) if definition.soft and gamma > _LEAST_GAMMA else 0.0,
    )


def fragment_length(metric: str, min_length: int | None) -> int:
    """Return 0 unless the metric is segmental; then ``min_length``, or -1 for its default."""
    if metric == "segmental_dtw":
        return (
            -1
            if min_length is None
            else check_number(min_length, "min_length", low=1, integer=True)
        )
    return 0
