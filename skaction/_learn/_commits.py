"""When to answer: commit at the first check whose confidence reaches a threshold."""

import warnings

import numpy as np
from scipy.special import stdtrit

from skaction._core import Array, check_number

#: Even steps in the log odds, and last a threshold that nothing reaches.
THRESHOLDS = np.append(1 / (1 + np.exp(-np.linspace(-4, 8, 121))), np.inf)
#: The bound is one that as many new groups as there are in training reach this often.
CONFIDENCE = 0.9
#: Waiting is futile once it would remove less than this share of the errors that are allowed.
_FUTILE = 0.1


def commit_curve(
    confidence: Array, right: Array, lengths: Array, groups: Array
) -> dict[str, Array]:
    """Return what each threshold achieves on held-out recordings; empty arrays if there are none.

    The first three are (n_checks, n_recordings): the answers after ``lengths`` frames.
    """
    thresholds, each = THRESHOLDS if len(groups) else THRESHOLDS[:0], np.arange(len(groups))
    answers = [(first_or_last(confidence >= threshold), each) for threshold in thresholds]
    groups = np.unique(groups, return_inverse=True)[1]
    return {
        "threshold": thresholds.copy(),
        "accuracy": np.array([right[at].mean() for at in answers]),
        "lower_bound": np.array([lower_bound(~right[at], groups) for at in answers]),
        "mean_frames": np.array([lengths[at].mean() for at in answers]),
    }


def lower_bound(wrong: Array, groups: Array) -> float:
    """Return a one-sided prediction bound, by Student's t, on the accuracy of as many new groups.

    As in conformal risk control, one more recording counts as wrong.
    """
    n, sizes = len(wrong), np.bincount(groups)
    error = (wrong.sum() + 1) / (n + 1)
    spare = max(len(sizes) - 1, 1)
    between = ((np.bincount(groups, wrong) - sizes * wrong.mean()) ** 2).sum() / n**2
    variance = max(between * len(sizes) / spare, error * (1 - error) / n)
    return max(1 - error - stdtrit(max(spare, 2), CONFIDENCE) * np.sqrt(2 * variance), 0.0)


def first_or_last(sure: Array) -> Array:
    """Return the first check at which each recording is ``sure``, or else the last."""
    return np.where(sure.any(axis=0), sure.argmax(axis=0), len(sure) - 1)


def choose_threshold(
    curve: dict[str, Array], accuracy: float | None, delay_cost: float | None = None
) -> float:
    """Return the least threshold that promises an accuracy, or that of the least cost."""
    if (accuracy is None) == (delay_cost is None):
        raise ValueError("Give either accuracy, such as 0.9, or delay_cost, such as 0.005.")
    if not len(curve["threshold"]):
        raise ValueError(
            "No training recording could be held out, so no threshold is known. Fit on at least "
            "two different recordings of a class, from two groups if groups are given."
        )
    if accuracy is None:
        costs = check_number(delay_cost, "delay_cost", low=0) * curve["mean_frames"]
        return curve["threshold"][(costs - curve["accuracy"]).argmin()]
    accuracy = check_number(accuracy, "accuracy", low=0, high=1)
    # Training people may happen to be easy, so no answer is given with less confidence than wanted.
    sure = curve["threshold"] >= accuracy
    thresholds, bounds, right = (curve[k][sure] for k in ("threshold", "lower_bound", "accuracy"))
    if bounds.max() >= accuracy:
        return thresholds[np.argmax(bounds >= accuracy)]
    warnings.warn(
        f"accuracy={accuracy} is out of reach: held-out training recordings promise at most "
        f"{bounds.max():.3f}, so the rule waits only as long as waiting helped them. Ask for less, "
        "or fit on more people.",
        stacklevel=3,
    )
    return thresholds[np.argmax(right >= right.max() - _FUTILE * (1 - accuracy))]
