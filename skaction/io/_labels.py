"""From a recording's label for each frame to the spans of its actions."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from skaction._core import Array
from skaction.io._recording import Background

#: A label, the span's first frame, and the first frame after it.
Span = tuple[str | int, int, int]
_NO_ACTION = {"", "none", "null", "nan", "na", "n/a", "background", "false"}


def find_spans(labels: Sequence[Array | None], background: Background) -> list[list[Span] | None]:
    """Return the spans of each recording that has labels, which are the same across recordings.

    Labels that differ only in letter case are one. They are integers if all are whole numbers.
    """
    extra = [background] if isinstance(background, str | int) else background or ()
    idle = _NO_ACTION | {str(label).casefold() for label in extra}
    spelling: dict[str, str] = {}
    found = [None if each is None else _runs(each, idle, spelling) for each in labels]
    numbered = all(label.removeprefix("-").isdecimal() for label in spelling)
    final = {key: int(key) if numbered else spelt for key, spelt in spelling.items()}
    return [None if runs is None else [(final[k], a, b) for k, a, b in runs] for runs in found]


def _runs(labels: Array, idle: set[str], spelling: dict[str, str]) -> list[tuple[str, int, int]]:
    """Return the runs of one label in lower case, and note how each new label is spelt."""
    runs: list[tuple[str, int, int]] = []
    changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    for start, end in pairwise([0, *changes.tolist(), len(labels)]):
        label = str(labels[start])
        if (key := label.casefold()) not in idle:
            spelling.setdefault(key, label)
            goes_on = runs and runs[-1][0] == key and runs[-1][2] == start
            runs.append((key, runs.pop()[1] if goes_on else start, end))
    return runs


def spread_labels(labels: Array, frames: Array, n_frames: int) -> Array:
    """Return a label for every frame. A lost frame has one only between two that agree."""
    wanted = np.arange(n_frames)
    before = np.searchsorted(frames, wanted, "right") - 1
    after = np.searchsorted(frames, wanted)
    inside = (before >= 0) & (after < len(frames))
    earlier, later = labels.take(before, mode="clip"), labels.take(after, mode="clip")
    return np.where(inside & (earlier == later), earlier, "")
