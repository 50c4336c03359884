"""Where to ask for the next objects, and how right the answers are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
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
from skaction._scenes import Scene, check_scenes, find_events
from skaction.graphs import NextObject

HORIZONS = (2.0, 1.75, 1.5, 1.25, 1.0, 0.75, 0.5, 0.25)
#: For each cut, its objects in order of use.
Objects = Sequence[Sequence[Any]] | Array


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
    X : scenes
        What has been seen so far.
    n_objects : int, optional

    Returns
    -------
    list of lists of NextObject
    """
    view = FittedModel(model)
    final = view.final_as(ObjectPredictor, "cannot tell the next objects. End it in GTFClassifier.")
    return final.predict_next_objects(view.transform(X), n_objects=n_objects)


def next_object_accuracy(
    y_true: Objects, y_pred: Objects, *, by: Any = None, match: str = "label"
) -> Any:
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

    Examples
    --------
    >>> from skaction.evaluation import next_object_accuracy
    >>> next_object_accuracy([["cup", "box"], ["cup"]], [["cup"], []], by=[2.0, 1.0])
    {2.0: 1.0, 1.0: 0.0}
    """
    return _mean([true[:1] == found[:1] for true, found in _pairs(y_true, y_pred, match)], by)


def next_sequence_accuracy(
    y_true: Objects, y_pred: Objects, *, by: Any = None, match: str = "label"
) -> Any:
    """Return the share of cuts at which all the objects to come are right, and in order.

    The parameters are those of :func:`next_object_accuracy`.
    """
    return _mean([true == found for true, found in _pairs(y_true, y_pred, match)], by)


def next_object_time_error(
    y_true: Objects, y_pred: Objects, *, n_frames: Any, by: Any = None, match: str = "label"
) -> Any:
    """Return the mean offset of the first object's time, over the length of its whole scene.

    Only the cuts at which that object is right count; without any, it is NaN. ``n_frames`` is
    the length for each cut, such as ``cuts.n_frames``. The other parameters are those of
    :func:`next_object_accuracy`, but objects need their ``frames_until``.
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


def _events(scene: Scene, index: int) -> list[tuple[int, Any]]:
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


def _one_each(values: Any, name: str, n_cuts: int) -> list[Any]:
    if np.shape(values) != (n_cuts,):
        raise ValueError(
            f"{name} has shape {np.shape(values)}. Give one for each of {n_cuts} cuts."
        )
    return np.asarray(values).tolist()


def _mean(scores: Sequence[float], by: Any) -> Any:
    """Return the mean of the scores that are not NaN, or a dict of it for each value of ``by``."""
    if by is None:
        counted = [score for score in scores if not np.isnan(score)]
        return float(np.mean(counted)) if counted else np.nan
    keys = _one_each(by, "by", len(scores))
    return {
        key: _mean([score for score, each in zip(scores, keys) if each == key], None)
        for key in dict.fromkeys(keys)
    }
