"""Undoing a camera that is not set up as in training: tilted, rolled, or of another image shape.

Every so many frames, the body is compared with training poses, each in its *own axes*, which no
tilt changes. The poses that it is like then tell where the vertical is. That is done for each of a
few stretches of the image. The *cost* of a stretch and a vertical is the misfit that they leave,
times a price for each that changes anything. So frames stay as they are unless a correction
explains them far better than it explains training frames.

Of the tilts that explain a pose, the least is taken. A lean that is stronger than any in training
therefore becomes the strongest of those, and not an upright pose.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from skaction._body._anatomy import spread_nodes
from skaction._body._frame import BodyFrame
from skaction._body._geometry import CUT, FOLLOWS, directions
from skaction._body._skeleton import Skeleton
from skaction._core import Array, bare, part
from skaction._learn import blend, spread_picks

_N_JOINTS, _N_POSES, _N_TRIED = 16, 96, 128
#: No stretch; then images of 4:3 and 16:9 in fractions of their sides, and portrait for landscape.
_STRETCHES = (16 / 9) ** np.array([0, 0.5, -0.5, 1, -1, 1.5, -1.5, 2, -2])
#: Beyond this tilt, it is the body that lies, or another axis that is up.
_LEAST_COSINE = math.cos(math.radians(46))
#: In choosing among training poses, the misfit that a tilt removes still counts by this share.
_RELUCTANCE = 0.1
#: Every so many frames are looked at, and the looks before have this weight.
_EVERY, _KEEP = 16, 0.75
#: A price is what a correction gains on all but a few training frames, times a margin. A change of
#: correction cuts the motion, so the new one must be cheaper by that margin too.
_RARE, _MARGIN = 0.97, 1.5
#: The least misfit that is taken as usual, however alike the training poses are.
_LEAST_MISFIT = 0.001
#: The exponential of minus this is a weight too small to be worth its time.
_NEGLIGIBLE = 6.0


@part("CameraState")
class CameraState(NamedTuple):
    """What is kept from one chunk to the next."""

    #: (n_stretches,) and (n_stretches, n_dims), smoothed over the looks. The misfit that a stretch
    #: and a vertical leave is ``totals[stretch] - verticals[stretch] @ vertical``.
    totals: Array
    verticals: Array
    #: The correction in use: the direction that is turned upright, and an index of a stretch.
    vertical: Array
    stretch: int = 0
    #: The frames since the last cut.
    age: int = 0


@part("Camera")
class Camera(NamedTuple):
    """How bodies looked in training. A *shape* is the compared joints about their centre."""

    joints: Array
    #: (2, n_joints): the weights of a shape's joints in its lines along and across the body.
    lines: Array
    #: (n_joints * n_dims, n_poses): shapes of length 1 in their own axes. Then, in further rows,
    #: where the vertical was in those axes.
    poses: Array
    #: (n_stretches, n_dims): what the axes are multiplied by.
    stretches: Array
    up: int
    #: A training frame's usual misfit to the poses.
    usual: float
    tilt_price: float
    stretch_price: float

    @classmethod
    def of_shapes(cls, joints: Array, shapes: Array, up: int, side: int, usual: float) -> Self:
        """Make a camera with the least prices, from shapes of length 1 that face forward."""
        lines, n_dims = shapes.mean(axis=0).T[[up, side]], shapes.shape[2]
        along = directions(lines[0] @ shapes)
        if n_dims == 2:
            axes = np.stack([along, along[:, ::-1] * [1, -1]], axis=1)
        else:
            ahead = directions(np.cross(along, lines[1] @ shapes))
            axes = np.stack([along, ahead, np.cross(along, ahead)], axis=1)
        own = (shapes @ axes.swapaxes(1, 2)).reshape(len(shapes), -1)
        poses = np.array(np.hstack([own, axes[..., up]]).T, np.float32, order="C")
        stretches = np.where(np.arange(n_dims) == side, _STRETCHES[:, None], 1.0)
        prices = _MARGIN, _MARGIN
        return cls(joints, np.ascontiguousarray(lines), poses, stretches, up, usual, *prices)

    def correct(self, state: CameraState | None, joints: Array, cuts: Array) -> CameraState:
        """Correct frames in place, mark a cut where the correction changes, and return a state."""
        if state is None:
            nothing = np.zeros(self.stretches.shape)
            state = CameraState(nothing[:, 0], nothing, nothing[0])
        totals, verticals, vertical, stretch, age = state
        unchanged = not stretch and vertical[self.up] == 1
        if unchanged and len(joints) <= -age % _EVERY and not cuts.any():  # as for most of a stream
            return CameraState(totals, verticals, vertical, stretch, age + len(joints))
        arrays = totals.copy(), verticals.copy(), vertical.copy()
        counts = _correct(self, joints, cuts, *arrays, stretch, age, _Workspace.for_camera(self))
        return CameraState(*arrays, *counts)


class _Workspace(NamedTuple):
    """What :func:`_compare` writes for a frame."""

    shape: Array
    #: The body's own axes as rows, and the vertical that the poses suggest.
    axes: Array
    vertical: Array
    #: How like the shape each pose is.
    scores: Array

    @classmethod
    def for_camera(cls, camera: Camera) -> Self:
        n_dims, scores = camera.stretches.shape[1], np.empty_like(camera.poses[0])
        shape = np.empty((len(camera.joints), n_dims))
        return cls(shape, np.empty((n_dims, n_dims)), np.empty(n_dims), scores)


def learn_camera(skeleton: Skeleton, frames: Array) -> Camera | None:
    """Learn from (n_frames, n_joints, n_dims) mended frames; ``None`` if they show too little."""
    n_joints, n_dims = frames.shape[1:]
    if n_joints < 8 or len(frames) < 16 or n_dims not in (2, 3):
        return None
    nodes = np.array(skeleton.positions(frames - frames.mean(axis=1, keepdims=True)), order="C")
    frame = BodyFrame.learn(skeleton, nodes)
    joints = spread_nodes(nodes[:, :n_joints].mean(axis=0), 0, _N_JOINTS)
    joints = np.union1d(joints, frame.twins[joints])
    if n_dims == 3:
        frame.face_forward(nodes)
    shapes = np.concatenate([nodes, frame.mirror(nodes) if frame.has_sides else nodes])[:, joints]
    rows = directions((shapes - shapes.mean(axis=1, keepdims=True)).reshape(len(shapes), -1))
    chosen, usual = _choose_poses(rows)
    poses = chosen.reshape(_N_POSES, -1, n_dims)
    camera = Camera.of_shapes(joints, poses, frame.up, frame.side, usual)
    return _with_prices(camera, frames[spread_picks(len(frames), _N_TRIED)])


def _choose_poses(rows: Array) -> tuple[Array, float]:
    """Return some of the flat shapes, and the median misfit of all to those."""
    # Half are spread over time, and half over the poses that those fit worst, but for outliers.
    chosen = spread_picks(len(rows), _N_POSES // 2).tolist()
    misfit = 1 - (rows @ rows[chosen].T).max(axis=1)
    while len(chosen) < _N_POSES:
        chosen.append(np.argsort(misfit)[-1 - len(misfit) // 50])
        misfit = np.minimum(misfit, 1 - rows @ rows[chosen[-1]])
    return rows[chosen], max(float(np.median(misfit)), _LEAST_MISFIT)


def _with_prices(camera: Camera, frames: Array) -> Camera:
    """Raise the prices to what a tilt and a stretch gain on all but a few training frames."""
    states = [camera.correct(None, frame.copy(), np.zeros(1, np.int8)) for frame in frames[:, None]]
    totals = np.array([state.totals for state in states])
    verticals = np.array([state.verticals for state in states])
    upright, tilted = totals - verticals[..., camera.up], totals - np.linalg.norm(verticals, axis=2)
    gains = upright[:, 0] / tilted[:, 0], tilted[:, 0] / tilted.min(axis=1)
    tilt, stretch = (_MARGIN * np.quantile(gains, _RARE, axis=1)).tolist()
    return camera._replace(tilt_price=tilt, stretch_price=stretch)


@bare
def _correct(
    camera: Camera,
    joints: Array,
    cuts: Array,
    totals: Array,
    verticals: Array,
    vertical: Array,
    stretch: int,
    age: int,
    work: _Workspace,
) -> tuple[int, int]:
    n_dims, up = len(vertical), camera.up
    for t in range(len(joints)):
        if cuts[t] != FOLLOWS:
            age = 0
        if age % _EVERY == 0:
            _look(camera, joints[t], _KEEP if age else 0.0, totals, verticals, work)
            cost, best, tilted = _cheapest(camera, totals, verticals)
            in_use = totals[stretch] - _dot(verticals[stretch], vertical)
            in_use *= _price(camera, stretch, vertical[up] < 1)
            if age == 0 or _MARGIN * cost < in_use:
                for k in range(n_dims):
                    vertical[k] = verticals[best, k] if tilted else 1.0 * (k == up)
                _normalise(vertical)
                stretch = best
                if age:
                    cuts[t] = CUT
        age += 1
        if stretch or vertical[up] < 1:
            _undo(joints[t], camera.stretches[stretch], vertical, up)
    return stretch, age


@bare
def _look(
    camera: Camera, frame: Array, keep: float, totals: Array, verticals: Array, work: _Workspace
) -> None:
    """Add a frame's evidence, which counts the less, the stranger its pose is."""
    misfit = weight = 0.0
    for stretch in range(len(totals)):
        # No misfit is below the usual one, so for a frame that fits well no stretch can pay.
        if stretch == 0 or weight * camera.usual * camera.stretch_price < 1:
            _take_shape(camera, frame, camera.stretches[stretch], work)
            misfit = _compare(camera, work)
        if stretch == 0:
            weight = 1 / misfit
        totals[stretch] = blend(weight * (1 + misfit), totals[stretch], keep)
        for k in range(frame.shape[1]):
            verticals[stretch, k] = blend(weight * work.vertical[k], verticals[stretch, k], keep)


@bare
def _take_shape(camera: Camera, frame: Array, stretch: Array, work: _Workspace) -> None:
    """Write a stretched frame's shape, and its own axes."""
    joints, shape, axes = camera.joints, work.shape, work.axes
    along, across = axes[0], axes[len(axes) - 1]
    for k in range(len(stretch)):
        total = along[k] = across[k] = 0.0
        for j in range(len(joints)):
            total += frame[joints[j], k]
        for j in range(len(joints)):
            shape[j, k] = stretch[k] * (frame[joints[j], k] - total / len(joints))
            along[k] += camera.lines[0, j] * shape[j, k]
            across[k] += camera.lines[1, j] * shape[j, k]
    _normalise(along)
    if len(axes) == 2:
        across[0], across[1] = along[1], -along[0]
    else:
        _cross(along, across, axes[1])
        _cross(along, axes[1], across)


@bare
def _compare(camera: Camera, work: _Workspace) -> float:
    """Return a shape's misfit to the nearest pose, and write the vertical that like poses had."""
    shape, axes, vertical, scores = work
    poses, n_dims, squares = camera.poses, len(axes), 1e-300
    for j in range(len(shape)):
        squares += _dot(shape[j], shape[j])
    scale = 1 / math.sqrt(squares)
    for p in range(len(scores)):
        scores[p] = 0.0
    for j in range(len(shape)):
        for axis in range(n_dims):
            _add_times(scores, poses[j * n_dims + axis], scale * _dot(shape[j], axes[axis]))
    misfit = 1 - _greatest(scores) + camera.usual

    for axis in range(n_dims):
        _add_times(scores, poses[shape.size + axis], _RELUCTANCE * axes[axis, camera.up])
        vertical[axis] = 0.0
    best = _greatest(scores)
    for p in range(len(scores)):
        behind = (best - scores[p]) / camera.usual
        if behind < _NEGLIGIBLE:
            weight = math.exp(-behind)
            for axis in range(n_dims):
                for k in range(n_dims):
                    vertical[k] += weight * poses[shape.size + axis, p] * axes[axis, k]
    _normalise(vertical)
    return misfit


@bare
def _cheapest(camera: Camera, totals: Array, verticals: Array) -> tuple[float, int, bool]:
    """Return the least cost, its stretch, and whether it needs a tilt."""
    least, best, best_tilted = np.inf, 0, False
    for stretch in range(len(totals)):
        upright = verticals[stretch, camera.up]
        length = math.sqrt(_dot(verticals[stretch], verticals[stretch]))
        cost = (totals[stretch] - upright) * _price(camera, stretch, False)
        tilted_cost = (totals[stretch] - length) * _price(camera, stretch, True)
        tilted = tilted_cost < cost and upright > _LEAST_COSINE * length
        if tilted:
            cost = tilted_cost
        if cost < least:
            least, best, best_tilted = cost, stretch, tilted
    return least, best, best_tilted


@bare
def _price(camera: Camera, stretch: int, tilted: bool) -> float:
    return (camera.stretch_price if stretch else 1.0) * (camera.tilt_price if tilted else 1.0)


@bare
def _undo(frame: Array, stretch: Array, vertical: Array, up: int) -> None:
    """Stretch a frame, and turn it the shortest way that takes ``vertical`` to the axis ``up``."""
    for j in range(len(frame)):
        for k in range(len(stretch)):
            frame[j, k] *= stretch[k]
        height = _dot(frame[j], vertical)
        shift = (height + frame[j, up]) / (1 + vertical[up])
        for k in range(len(stretch)):
            frame[j, k] -= shift * vertical[k]
        frame[j, up] = height


@bare
def _add_times(total: Array, row: Array, factor: float) -> None:
    single = np.float32(factor)
    for k in range(len(total)):
        total[k] += single * row[k]


@bare
def _greatest(values: Array) -> float:
    most = -np.inf
    for k in range(len(values)):
        most = values[k] if values[k] > most else most
    return most


@bare
def _dot(one: Array, other: Array) -> float:
    total = 0.0
    for k in range(len(one)):
        total += one[k] * other[k]
    return total


@bare
def _normalise(vector: Array) -> None:
    length = math.sqrt(_dot(vector, vector)) + 1e-300
    for k in range(len(vector)):
        vector[k] /= length


@bare
def _cross(one: Array, other: Array, out: Array) -> None:
    """Write the direction of the cross product."""
    out[0] = one[1] * other[2] - one[2] * other[1]
    out[1] = one[2] * other[0] - one[0] * other[2]
    out[2] = one[0] * other[1] - one[1] * other[0]
    _normalise(out)
