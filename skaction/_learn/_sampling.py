"""Fixed, even samples, so that what is learnt from part of the data needs no seed."""

from collections.abc import Sequence

import numpy as np

from skaction._core import Array

# Steps of the golden ratio spread evenly, and cannot keep time with classes or subjects that take
# turns, or with recordings of one length.
_GOLDEN = 0.6180339887498949


def spread_shares(count: int) -> Array:
    """Return so many numbers from 0 to 1, of which any run is about evenly spread."""
    return np.arange(count) * _GOLDEN % 1


def spread_picks(size: int, most: int) -> Array:
    """Return at most so many ascending indices below ``size``, about evenly spaced."""
    return np.sort(np.argsort(spread_shares(size + 1)[1:])[:most])


def picks_by_class(codes: Array, most: int) -> Array:
    """Return ascending indices, shared evenly among the classes, of which each keeps one."""
    classes = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    chosen: list[Array] = []
    for done, members in enumerate(sorted(classes, key=len)):
        share = max(1, (most - sum(map(len, chosen))) // (len(classes) - done))
        chosen.append(members[spread_picks(len(members), share)])
    return np.sort(np.concatenate(chosen))


def sample_frames(recordings: Sequence[Array], most: int, lag: int = 0) -> Array:
    """Return at most so many of all the frames, in order, or the frames ``lag`` before those."""
    lengths = np.array([len(recording) for recording in recordings])
    ends = lengths.cumsum()
    picks = np.unique((spread_shares(most) * ends[-1]).astype(int))
    owners = np.searchsorted(ends, picks, side="right")
    picks = np.maximum(picks - (ends - lengths)[owners] - lag, 0)
    return np.array([recordings[i][pick] for i, pick in zip(owners.tolist(), picks.tolist())])
