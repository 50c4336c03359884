"""Untrimmed recordings, joined from labelled clips."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch, check_random_state

from skaction._core import (
    Array,
    RecordingsLike,
    Segment,
    as_object_array,
    check_labels,
    check_number,
    check_one_each,
    check_recordings,
)


def make_triplets(
    X: RecordingsLike,
    y: ArrayLike,
    *,
    n_triplets: int | None = None,
    outer: Sequence[object] | None = None,
    random_state: int | np.random.RandomState | None = 0,
) -> Bunch:
    """Join clips of three different classes, so that the middle one can be sought.

    Parameters
    ----------
    X : recordings
        Trimmed clips, of one action each.
    y : array-like of shape (len(X),)
        Each clip's label.
    n_triplets : int, optional
        By default, each clip that can be the middle one is so once.
    outer : pair of labels, optional
        The classes of every first and last clip, so that one model fitted without them serves all
        the triplets. By default they are drawn for each triplet.
    random_state : int, RandomState or None, default=0
        The seed. The same one gives the same result.

    Returns
    -------
    Bunch
        ``streams`` (the joined recordings), ``stream_segments`` (three
        :class:`~skaction.Segment` each), ``indices`` (their clips' places in ``X``) and ``target``
        (the middle labels).

    See Also
    --------
    make_streams : Joins many clips into each recording.

    Examples
    --------
    >>> from skaction.datasets import make_triplets
    >>> triplets = make_triplets([[0, 0], [1, 1, 1], [2]], ["a", "b", "c"], outer=("c", "a"))
    >>> triplets.streams[0].ravel().tolist(), triplets.stream_segments[0][1][:3]
    ([2.0, 1.0, 1.0, 1.0, 0.0, 0.0], ('b', 1, 4))
    """
    clips = check_recordings(X, allow_nan=True, flat=False)
    classes, codes = check_labels(y, len(clips))
    if len(classes) < 3:
        raise ValueError(f"A triplet needs three classes, but y has {len(classes)}.")
    labels = classes.tolist()
    if outer is not None and not len(outer) == len(set(outer) & set(labels)) == 2:
        raise ValueError(f"outer is {outer!r}, but it must be two different labels of y.")
    fixed = [] if outer is None else [labels.index(label) for label in outer]
    rng = check_random_state(random_state)
    middles = rng.permutation(np.flatnonzero(~np.isin(codes, fixed)))
    if n_triplets is not None:
        middles = np.resize(middles, check_number(n_triplets, "n_triplets", low=1, integer=True))
    members = [np.flatnonzero(codes == code) for code in range(len(classes))]
    indices = []
    for middle in middles:
        others = np.delete(np.arange(len(classes)), codes[middle])
        before, after = fixed or rng.choice(others, 2, replace=False)
        indices.append(np.array([rng.choice(members[before]), middle, rng.choice(members[after])]))
    return _join(clips, classes[codes], indices, 0, target=classes[codes[middles]])


def make_streams(
    X: RecordingsLike,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    n_actions: int = 20,
    pause: int = 0,
    random_state: int | np.random.RandomState | None = 0,
) -> Bunch:
    """Join all clips, each once and in random order, into long recordings.

    Parameters
    ----------
    X : recordings
        Trimmed clips, of one action each.
    y : array-like of shape (len(X),)
        Each clip's label.
    groups : array-like of shape (len(X),), optional
        Subjects. A stream then holds the clips of only one.
    n_actions : int, default=20
        The most clips in a stream.
    pause : int, default=0
        Background frames between two clips, which glide from the one's last frame to the other's
        first.
    random_state : int, RandomState or None, default=0
        The seed. The same one gives the same result.

    Returns
    -------
    Bunch
        ``streams``, ``stream_segments`` (a list of :class:`~skaction.Segment` each), ``indices``
        (their clips' places in ``X``) and, with ``groups``, ``stream_groups``.

    See Also
    --------
    make_triplets : Joins three clips at a time.
    skaction.ActionDetector : Learns from such recordings.

    Examples
    --------
    >>> from skaction.datasets import make_streams
    >>> joined = make_streams([[0, 0], [3]], ["a", "b"], pause=2)
    >>> joined.streams[0].ravel().tolist(), [each[:3] for each in joined.stream_segments[0]]
    ([3.0, 2.0, 1.0, 0.0, 0.0], [('b', 0, 1), ('a', 3, 5)])
    """
    clips = check_recordings(X, allow_nan=True, flat=False)
    classes, codes = check_labels(y, len(clips))
    check_number(n_actions, "n_actions", low=1, integer=True)
    check_number(pause, "pause", low=0, integer=True)
    owners = np.zeros(len(clips)) if groups is None else np.asarray(groups)
    check_one_each(owners, "groups", len(clips))
    rng = check_random_state(random_state)
    indices = []
    for owner in np.unique(owners):
        order = rng.permutation(np.flatnonzero(owners == owner))
        indices += np.array_split(order, -(-len(order) // n_actions))
    extra = {} if groups is None else {"stream_groups": owners[[each[0] for each in indices]]}
    return _join(clips, classes[codes], indices, pause, **extra)


def _join(
    clips: list[Array], y: Array, indices: Iterable[Array], pause: int, **more: Array
) -> Bunch:
    streams, segments = [], []
    for chosen in indices:
        parts: list[Array] = []
        spans: list[Segment] = []
        for index, label in zip(chosen, y[chosen].tolist()):
            clip = clips[index].reshape(-1, *clips[0].shape[1:])
            start = spans[-1].end + pause if spans else 0
            if parts:
                parts.append(np.linspace(parts[-1][-1], clip[0], pause + 2)[1:-1])
            parts.append(clip)
            spans.append(Segment(label, start, start + len(clip)))
        streams.append(np.concatenate(parts))
        segments.append(spans)
    return Bunch(
        streams=as_object_array(streams), stream_segments=segments, indices=indices, **more
    )
