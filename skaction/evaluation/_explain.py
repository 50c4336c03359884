"""The joints and moments behind a prototype classifier's answer."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from skaction._body import Skeleton
from skaction._core import (
    Array,
    FittedModel,
    RecordingsLike,
    check_one_each,
    check_recordings,
    public,
)
from skaction._engine import FRAME_OPTIONS, FrameCost
from skaction.alignment import align, frame_cost_matrix
from skaction.evaluation._occlusion import occlude
from skaction.preprocessing import FillGaps, PoseFeatures
from skaction.prototypes import (
    CalibratedEarlyClassifier,
    NearestPrototypeClassifier,
    PrototypeKernelClassifier,
)

_N_LISTED = 5
_ByPrototypes: TypeAlias = NearestPrototypeClassifier | PrototypeKernelClassifier


class _Reasons(NamedTuple):
    """The evidence, the margin, each class's heaviest prototypes, and the path to the first."""

    values: Array
    margin: float
    sides: tuple[Array, Array]
    path: Array


@public("skaction.evaluation")
class Evidence(NamedTuple):
    """Why a recording is given one label and not another.

    Attributes
    ----------
    label, against
        The predicted class, and the one that it is compared with.
    evidence : ndarray of shape (n_frames, n_joints), or (n_frames, n_features) without a skeleton
        Positive where a joint at a frame speaks for ``label``, in the units of ``margin``.
    margin : float
        The kernel classifier's log odds of the two, or the gap between their least costs.
    skeleton : Skeleton or None
        The layout of those joints.
    supporting, opposing : ndarray
        Up to five recordings of each of the two classes that weigh most, the heaviest first, as
        indices into the ``X`` of ``fit``. A model that an older version saved gives indices into
        its ``prototypes_``.
    matched : ndarray or None
        The first supporting recording, unless the model keeps only features made from it.
    path : ndarray of shape (n_frames,)
        Its frame that each frame is aligned with.

    See Also
    --------
    explain : Returns it.

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier
    >>> from skaction.evaluation import explain
    >>> model = NearestPrototypeClassifier().fit([[0, 1, 2, 3], [0, -1, -2]], ["up", "down"])
    >>> explain(model, [[0, 1, 2]])[0].evidence.shape
    (3, 1)
    """

    label: Any
    against: Any
    evidence: Array
    margin: float
    skeleton: Skeleton | None
    supporting: Array
    opposing: Array
    matched: Array | None
    path: Array


def explain(model: BaseEstimator, X: RecordingsLike, *, against: object = None) -> list[Evidence]:
    """Say which joints, at which frames, speak for each recording's label over another.

    For the nearest-prototype classifier, evidence is each joint's share of the cost along the
    paths to the ``opposing`` prototypes, less its share along those to the ``supporting`` ones. For
    the kernel classifier, it is the margin that is lost when a limb moves as in the ``opposing``
    ones for a while, shared among the limb's joints by how far each was moved.

    Parameters
    ----------
    model : fitted NearestPrototypeClassifier or PrototypeKernelClassifier
        Or a pipeline, a search or a ``CalibratedEarlyClassifier`` that ends in one.
    X : recordings
        Partial or whole.
    against : label or array-like of shape (len(X),), optional
        The class to compare with. The runner-up stands in by default, and for the label itself.

    Returns
    -------
    list of Evidence
        Through ``PoseFeatures``, evidence is by the input's joints. Through a step that mixes
        columns, such as PCA, it is by the features that the classifier is given.

    See Also
    --------
    Evidence : What it returns for each recording.
    skaction.GTFClassifier.explain : The same question, for scenes.

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier
    >>> from skaction.evaluation import explain
    >>> still, lift = [[0, 0], [0, 0], [0, 0]], [[0, 0], [0, 3], [0, 0]]
    >>> model = NearestPrototypeClassifier().fit([still, lift], ["still", "lift"])
    >>> (why,) = explain(model, [lift])
    >>> print(why.label, why.against, why.evidence.tolist())
    lift still [[0.0, 0.0], [0.0, 1.0], [0.0, 0.0]]
    """
    view = FittedModel(model).look_inside(CalibratedEarlyClassifier)
    final = view.final_as(
        (NearestPrototypeClassifier, PrototypeKernelClassifier),
        "cannot be explained by joint and frame. End the model in a prototype classifier; for "
        "scenes, call GTFClassifier.explain.",
    )
    given = view.transform(X)
    ranks = np.argsort(-final.predict_proba(given), axis=1, kind="stable")
    queries = check_recordings(given, allow_nan=True)
    pairs = final.classes_[np.column_stack([ranks[:, 0], _rivals(final.classes_, ranks, against)])]
    by_kernel = isinstance(final, PrototypeKernelClassifier)
    skeleton = final.skeleton_ if by_kernel else None
    skeleton, shares, is_raw = _trace_columns([step for _, step in view.transformers], skeleton)
    indices = getattr(final, "prototype_indices_", None)
    found = []
    for query, (label, rival) in zip(queries, pairs):
        values, margin, sides, path = (_by_kernel if by_kernel else _by_cost)(
            final, query, label, rival
        )
        matched = final.prototypes_[sides[0][0]].copy() if is_raw else None
        own, other = (side if indices is None else indices[side] for side in sides)
        values = values if shares is None else values @ shares
        found.append(Evidence(label, rival, values, margin, skeleton, own, other, matched, path))
    return found


def _rivals(classes: Array, ranks: Array, against: object) -> Array:
    if len(classes) < 2:
        raise ValueError("The model knows one class, so there is none to explain it against.")
    if against is None:
        return ranks[:, 1]
    labels = np.asarray(against).tolist()
    labels = labels if isinstance(labels, list) else [against] * len(ranks)
    check_one_each(labels, "against", len(ranks))
    codes = {label: code for code, label in enumerate(classes.tolist())}
    for index, label in enumerate(labels):
        if label not in codes:
            raise ValueError(f"against is {label!r} for X[{index}], but the classes are {classes}.")
    wanted = np.array([codes[label] for label in labels])
    return np.where(wanted == ranks[:, 0], ranks[:, 1], wanted)


def _heaviest(model: _ByPrototypes, weights: Array, label: object) -> Array:
    members = np.flatnonzero(model.prototype_labels_ == label)
    return members[np.argsort(-weights[members], kind="stable")[:_N_LISTED]]


def _by_kernel(
    model: PrototypeKernelClassifier, query: Array, label: object, rival: object
) -> _Reasons:
    (row,), (head,) = model.similarities([query])
    pair = np.searchsorted(model.classes_, np.array([label, rival]))
    weights = row * (model.coef_[head][:, pair] @ [1, -1])
    sides = _heaviest(model, weights, label), _heaviest(model, -weights, rival)
    values, margin, path = occlude(model, query, pair, *(model.prototypes_[k] for k in sides))
    return _Reasons(values, margin, sides, path)


def _by_cost(
    model: NearestPrototypeClassifier, query: Array, label: object, rival: object
) -> _Reasons:
    (ascending,), (order,) = model.kneighbors([query], len(model.prototypes_))
    costs = ascending[order.argsort()]
    own, other = sides = _heaviest(model, -costs, label), _heaviest(model, -costs, rival)
    if costs[other[0]] == np.inf:
        raise ValueError(f"No path joins a recording to class {rival}. Explain it against another.")
    # Several a side: one pair would also differ in all that sets two people apart.
    splits = [
        [_split_cost(model, query, x) for x in model.prototypes_[k[costs[k] < np.inf]]]
        for k in sides
    ]
    near, far = (np.array([values for values, _ in side]) for side in splits)
    gaps = far.mean(axis=0) - near.mean(axis=0)
    # A feature counts half where its gap is two standard errors among the prototypes.
    noise = 4 * sum(side.sum(axis=1).var(axis=0) / len(side) for side in (near, far))
    gaps *= 1 - noise / (gaps.sum(axis=0) ** 2 + noise + 1e-300)
    return _Reasons(gaps, float(costs[other[0]] - costs[own[0]]), sides, splits[0][0][1])


def _split_cost(
    model: NearestPrototypeClassifier, query: Array, prototype: Array
) -> tuple[Array, Array]:
    """Share the mean frame cost along the path among frames and features; return the path too."""
    options = {name: model.options_[name] for name in FRAME_OPTIONS}
    found = align(
        query,
        prototype,
        gamma=model.gamma_,
        steps=model.steps_,
        min_length=model.min_length_,
        **model.options_,
    )
    i, j = found.path.T
    cost, squares = FrameCost(**options), np.zeros((len(i), query.shape[1]))
    channels = zip(cost.groups, cost.fusion.weights) if cost.channels else [((slice(None),), 1)]
    for (columns, *_), weight in channels:
        a, b = (np.ascontiguousarray(each[:, columns]) for each in (query[i], prototype[j]))
        if cost.name == "cosine":
            a, b = _shares(a, a * a, 0.5), _shares(b, b * b, 0.5)
        gaps = np.nan_to_num(a - b) ** 2
        squares[:, columns] += weight * _shares(gaps, gaps, 0.5 * (cost.name == "euclidean"))
    cells = frame_cost_matrix(query, prototype, **options)[i, j] / len(i)
    values = np.zeros(query.shape)
    np.add.at(values, i, _shares(squares, squares) * cells[:, None])
    return values, j[np.minimum(np.searchsorted(i, range(len(query))), len(j) - 1)]


def _shares(values: Array, parts: Array, power: float = 1) -> Array:
    totals = parts.sum(axis=1, keepdims=True)
    return values / np.where(totals > 0, totals, 1) ** power


def _trace_columns(
    steps: list[BaseEstimator], skeleton: Skeleton | None
) -> tuple[Skeleton | None, Array | None, bool]:
    """Return the skeleton, the joints behind each column, and whether the frames are raw."""
    poses = [k for k, step in enumerate(steps) if isinstance(step, PoseFeatures)]
    if len(poses) != 1 or skeleton is not None:
        return skeleton, None, all(isinstance(step, FillGaps) for step in steps)
    pose = steps[poses[0]]
    names = pose.get_feature_names_out()
    shares = dict(zip(names, _joint_shares(pose, names)))
    for step in steps[poses[0] + 1 :]:
        names = step.get_feature_names_out(names) if hasattr(step, "get_feature_names_out") else [0]
    if not shares.keys() >= set(names):
        return None, None, False
    return pose.skeleton_, np.array([shares[name] for name in names]), False


def _joint_shares(pose: PoseFeatures, names: Array) -> Array:
    """Return the joint or input feature behind each column; all share one that names none."""
    if pose.skeleton_ is None:
        return np.tile(np.eye(pose.n_frame_features_), (len(pose.options_["features"]), 1))
    joints, nodes = pose.skeleton_.joints, pose.skeleton_.nodes
    # A coordinate, a path's length, or the bend between two bones, which moves the second's end.
    ends = {f"{joint}{axis}": joint for joint in joints for axis in ("", "_x", "_y", "_z")}
    ends |= {f"{nodes[j]}_{nodes[k]}": nodes[k] for j, k in pose.skeleton_.tree()}
    found = np.array([[ends.get(name.split("_", 1)[1]) == j for j in joints] for name in names])
    found |= ~found.any(axis=1, keepdims=True)
    return _shares(found, found)
