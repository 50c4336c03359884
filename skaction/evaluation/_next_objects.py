"""Where to ask for the next objects, and how right the answers are."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from skaction._core import (
    Array,
    FittedModel,
    ObjectPredictor,
    RecordingsLike,
    as_object_array,
    check_choice,
    check_number,
    check_ratios,
    cut,
    prefix_lengths,
)
from skaction._scenes import Entity, Scene, check_scenes, find_events
from skaction.graphs import NextObject

HORIZONS = (2.0, 1.75, 1.5, 1.25, 1.0, 0.75, 0.5, 0.25)
#: For each cut, its objects in order of use.
Objects = Sequence[Sequence[Any]] | Array
#: One figure, or a figure for each value of ``by``.
Score = float | dict[Hashable, float]


def next_object_cuts(
    X: RecordingsLike,
    *,
    horizons: Sequence[float] | None = None,
    ratios: Sequence[float] | None = None,
) -> Bunch:
    """Cut scenes short, and list from their ``active`` marks the objects that are still to come.

    An *event* is an object turning active after frame 0, unless the event before was its own too.
    The right answer at a cut is the events after it.

    Parameters
    ----------
    X : scenes
        Whole scenes, whose objects have ``active`` marks.
    horizons : sequence of float, optional
        Cut this many seconds before each event, except where no frame would be left. By default
        2, 1.75, ..., 0.25.
    ratios : sequence of float, optional
        Cut at these observation ratios instead.

    Returns
    -------
    Bunch
        Arrays with an entry for each cut: ``data`` (the partial scenes), ``target`` (lists of
        ``NextObject``), ``at`` (the horizon or ratio), ``scene`` (the index into ``X``) and
        ``n_frames`` (of the whole scene).

    See Also
    --------
    next_object_accuracy : Scores a model's answers at these cuts.

    Examples
    --------
    >>> from skaction.datasets import make_scenes
    >>> from skaction.evaluation import next_object_cuts
    >>> cuts = next_object_cuts(make_scenes(1).data, ratios=[0.05, 1])
    >>> [[item.label for item in objects] for objects in cuts.target]
    [['bottle', 'cup'], []]
    """
    if horizons is not None and ratios is not None:
        raise ValueError("Cut either at horizons or at ratios. Give only one of them.")
    scenes = check_scenes(X)
    events = [_events(scene, index) for index, scene in enumerate(scenes)]
    if ratios is None:
        given = np.ravel(HORIZONS if horizons is None else horizons).tolist()
        ahead = [check_number(horizon, "A horizon", low=0) for horizon in given]
        cuts = [
            (index, horizon, n)
            for index, scene in enumerate(scenes)
            for frame, _ in events[index]
            for horizon in ahead
            if (n := frame - round(horizon * scene.fps)) >= 1
        ]
    else:
        lengths = prefix_lengths(scenes, ratios).T.tolist()
        at = check_ratios(ratios)
        cuts = [(index, *each) for index, row in enumerate(lengths) for each in zip(at, row)]
    return Bunch(
        data=cut((scenes[index] for index, _, _ in cuts), (n for _, _, n in cuts)),
        target=as_object_array(
            [
                NextObject(item.name, item.label, frame - n, (frame - n) / scenes[index].fps, 1.0)
                for frame, item in events[index]
                if frame >= n
            ]
            for index, _, n in cuts
        ),
        at=np.array([at for _, at, _ in cuts]),
        scene=np.array([index for index, _, _ in cuts], np.intp),
        n_frames=np.array([scenes[index].n_frames for index, _, _ in cuts], np.intp),
    )


def predict_next_objects(
    model: BaseEstimator, X: RecordingsLike, *, n_objects: int | None = None
) -> list[list[NextObject]]:
    """Return ``predict_next_objects`` of a fitted ``GTFClassifier``, pipeline or search.

    Parameters
    ----------
    model : fitted model
        It ends in a ``GTFClassifier``.
    X : scenes
        What has been seen so far.
    n_objects : int, optional
        The most to list for a scene.

    Returns
    -------
    list of lists of NextObject
        For each scene, in order of use; empty where none is expected.

    See Also
    --------
    next_object_cuts : Cuts scenes short, and lists the right answers.

    Examples
    --------
    >>> from skaction import GTFClassifier
    >>> from skaction.datasets import make_scenes
    >>> from skaction.evaluation import predict_next_objects
    >>> scenes = make_scenes(37)
    >>> gtf = GTFClassifier().fit(scenes.data[:36], scenes.target[:36])
    >>> predict_next_objects(gtf, [scenes.data[36].head(20)])[0][0].label
    'bottle'
    """
    view = FittedModel(model)
    final = view.final_as(ObjectPredictor, "cannot tell the next objects. End it in GTFClassifier.")
    return final.predict_next_objects(view.transform(X), n_objects=n_objects)


def next_object_accuracy(
    y_true: Objects, y_pred: Objects, *, by: ArrayLike | None = None, match: str = "label"
) -> Score:
    """Return the share of cuts at which the first object is right, or rightly none is given.

    Parameters
    ----------
    y_true, y_pred : sequence of lists
        For each cut, its objects in order of use, as ``NextObject`` or as labels or names.
    by : array-like, optional
        A value for each cut, such as ``cuts.at``. The result is then a dict with a share for each.
    match : {"label", "name"}, default="label"
        By label, any box is right for a box. By name, it must be the very one.

    Returns
    -------
    float or dict
        From 0 to 1.

    See Also
    --------
    next_sequence_accuracy : Asks for all the objects to come.
    next_object_time_error : Scores the first object's time.

    Examples
    --------
    >>> from skaction.evaluation import next_object_accuracy
    >>> next_object_accuracy([["cup", "box"], ["cup"]], [["cup"], []], by=[2.0, 1.0])
    {2.0: 1.0, 1.0: 0.0}
    """
    return _mean([true[:1] == found[:1] for true, found in _pairs(y_true, y_pred, match)], by)


def next_sequence_accuracy(
    y_true: Objects, y_pred: Objects, *, by: ArrayLike | None = None, match: str = "label"
) -> Score:
    """Return the share of cuts at which all the objects to come are right, and in order.

    Parameters
    ----------
    y_true, y_pred : sequence of lists
        For each cut, its objects in order of use, as ``NextObject`` or as labels or names.
    by : array-like, optional
        A value for each cut, such as ``cuts.at``. The result is then a dict with a figure for each.
    match : {"label", "name"}, default="label"
        By label, any box is right for a box. By name, it must be the very one.

    Returns
    -------
    float or dict
        From 0 to 1.

    See Also
    --------
    next_object_accuracy : Asks for the first object alone.

    Examples
    --------
    >>> from skaction.evaluation import next_sequence_accuracy
    >>> next_sequence_accuracy([["cup", "box"], ["cup"]], [["cup"], ["cup"]])
    0.5
    """
    return _mean([true == found for true, found in _pairs(y_true, y_pred, match)], by)


def next_object_time_error(
    y_true: Objects,
    y_pred: Objects,
    *,
    n_frames: ArrayLike,
    by: ArrayLike | None = None,
    match: str = "label",
) -> Score:
    """Return the mean offset of the first object's time, over the length of its whole scene.

    Only the cuts at which that object is right count.

    Parameters
    ----------
    y_true, y_pred : sequence of lists of NextObject
        For each cut, its objects in order of use.
    n_frames : array-like
        The length of each cut's whole scene, such as ``cuts.n_frames``.
    by : array-like, optional
        A value for each cut, such as ``cuts.at``. The result is then a dict with a figure for each.
    match : {"label", "name"}, default="label"
        By label, any box is right for a box. By name, it must be the very one.

    Returns
    -------
    float or dict
        NaN if no cut counts.

    See Also
    --------
    next_object_accuracy : Scores which object it is.

    Examples
    --------
    >>> from skaction.evaluation import next_object_time_error
    >>> from skaction.graphs import NextObject
    >>> true, found = (NextObject("cup_1", "cup", n, n / 30, 1.0) for n in (30, 45))
    >>> next_object_time_error([[true]], [[found]], n_frames=[300])
    0.05
    """
    labels = _pairs(y_true, y_pred, match)
    lengths = _one_each(n_frames, "n_frames", len(labels))
    errors = [
        abs(true[0].frames_until - found[0].frames_until)
        / check_number(length, "n_frames", low=0, above=True)
        if wanted and wanted[:1] == given[:1]
        else np.nan
        for true, found, (wanted, given), length in zip(y_true, y_pred, labels, lengths)
    ]
    return _mean(errors, by)


def _events(scene: Scene, index: int) -> list[tuple[int, Entity]]:
    objects = [entity for entity in scene.entities if entity.kind == "object"]
    marked = [entity for entity in objects if entity.active is not None]
    if objects and not marked:
        raise ValueError(
            f"No object of X[{index}] has active marks, which are the right answers. Give "
            "Entity(active=...), or use skaction.graphs.mark_active(scene)."
        )
    active = np.array([entity.active for entity in marked], bool).reshape(-1, scene.n_frames)
    return [(frame, marked[k]) for frame, k in find_events(active.T).tolist()]


def _pairs(y_true: Objects, y_pred: Objects, match: str) -> list[tuple[list[Any], list[Any]]]:
    check_choice(match, "match", ("label", "name"))
    if len(y_true) != len(y_pred) or not len(y_true):
        raise ValueError(
            f"y_true has {len(y_true)} cuts and y_pred has {len(y_pred)}. Give both a list of "
            "objects for each cut, and at least one cut."
        )
    if any(isinstance(objects, str | NextObject) for objects in (*y_true, *y_pred)):
        raise ValueError("Each cut needs a list of objects, even if it holds only one.")
    true, found = (
        [[getattr(item, match, item) for item in objects] for objects in y]
        for y in (y_true, y_pred)
    )
    return list(zip(true, found))


def _one_each(values: ArrayLike, name: str, n_cuts: int) -> list[Any]:
    if np.shape(values) != (n_cuts,):
        raise ValueError(
            f"{name} has shape {np.shape(values)}. Give one for each of {n_cuts} cuts."
        )
    return np.asarray(values).tolist()


def _mean(scores: Sequence[float], by: ArrayLike | None) -> Score:
    if by is None:
        return _known_mean(scores)
    keys = _one_each(by, "by", len(scores))
    return {
        key: _known_mean([score for score, each in zip(scores, keys) if each == key])
        for key in dict.fromkeys(keys)
    }


def _known_mean(scores: Sequence[float]) -> float:
    counted = [score for score in scores if not np.isnan(score)]
    return float(np.mean(counted)) if counted else np.nan
