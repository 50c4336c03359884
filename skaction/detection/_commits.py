"""What committing to the action under way achieves, played through on held-out examples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import Array
from skaction._learn import THRESHOLDS, lower_bound
from skaction.detection._examples import Example
from skaction.detection._scorer_learning import UNKNOWN

#: The most checks in all. Of one span, every step is checked at first, and then ever fewer.
_MOST_CHECKS, _GROWTH = 5000, 1.25


class Check(NamedTuple):
    """A moment of a held-out example at which the decoder has an action under way."""

    example: int
    person: int
    #: The action's steps so far.
    start: int
    end: int
    #: The true class at that moment; the background's code is the last.
    code: int


def list_checks(
    examples: Sequence[Example], starts: Sequence[Array], look_ahead: int, n_classes: int
) -> list[Check]:
    """Return checks in order, from the start of the action under way at each decoded step."""
    checks: list[Check] = []
    for index, (example, own) in enumerate(zip(examples, starts)):
        truth = np.where(example.background, n_classes, UNKNOWN)
        for code, start, end, *_ in example.spans.tolist():
            truth[start:end] = code
        last = None
        for step in np.flatnonzero(own[: len(own) - look_ahead] >= 0).tolist():
            start, end = own.item(step), step + look_ahead + 1
            is_new = (
                last is None or start != last.start or end - start >= _GROWTH * (last.end - start)
            )
            if is_new and truth[end - 1] != UNKNOWN:
                checks.append(last := Check(index, example.person, start, end, truth.item(end - 1)))
    # Whole examples are left out, evenly, so that each one that stays is played through.
    every = -(-len(checks) // _MOST_CHECKS)
    return [check for check in checks if check.example % every == 0]


def learn_commit_curve(
    checks: Sequence[Check], codes: Array, confidence: Array, stride: int
) -> dict[str, Array]:
    """Return what each threshold achieves, as :func:`~skaction._learn.choose_threshold` takes it.

    A commitment is right if its class is under way at that moment. One on the background is wrong.
    """
    thresholds = THRESHOLDS if checks else THRESHOLDS[:0]
    index, people, starts, ends, truth = np.array(checks, np.intp).reshape(-1, len(Check._fields)).T
    results = np.zeros((3, len(thresholds)))
    for column, threshold in enumerate(thresholds):
        commits, until = [], (-1, 0)
        sure = np.flatnonzero(confidence >= threshold)
        for at, example, start, end in zip(
            *(each.tolist() for each in (sure, index[sure], starts[sure], ends[sure]))
        ):
            if (example, start) >= until:
                commits.append(at)
                until = example, (start + end + 1) // 2
        if commits:
            wrong, groups = (
                (codes != truth)[commits],
                np.unique(people[commits], return_inverse=True)[1],
            )
            waited = stride * (ends - starts)[commits].mean()
            results[:, column] = (
                np.sum(~wrong) / (len(wrong) + 1),
                lower_bound(wrong, groups),
                waited,
            )
    return dict(
        zip(("threshold", "accuracy", "lower_bound", "mean_frames"), (thresholds.copy(), *results))
    )
