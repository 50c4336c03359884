"""Undoing a camera that is not set up as in training: tilted, rolled, or of another image shape.

Every so many frames, the last few that were looked at are compared with training poses. The *cost*
of a correction is the logarithm of the misfit that it leaves, plus a price for a tilt and one for a
stretch. The cheapest is used, so frames stay as they are unless a correction explains them far
better. Of the tilts that explain them, the least is taken: a lean that is stronger than any in
training becomes the strongest of those, and not an upright pose.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skaction._body._anatomy import spread_nodes
from skaction._body._frame import BodyFrame
from skaction._body._geometry import CUT, FOLLOWS, directions, norms, runs_between
from skaction._body._skeleton import Skeleton
from skaction._core import Array, part
from skaction._learn import spread_picks

_N_JOINTS, _N_POSES = 16, 96
#: Up to a portrait image against a landscape one, in fractions of their sides.
_STRETCHES = (16 / 9) ** (np.array([1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6]) / 3)
_MOST_TILT = np.radians(45)
#: In choosing among training poses, the misfit that a tilt removes still counts by this share.
_RELUCTANCE = 0.1
#: Every so many frames are looked at, and the last so many of those count.
_EVERY, _WINDOW = 16, 4
#: The price is at least this, and this many times what a correction rarely gains in training.
_LEAST_PRICE, _BEYOND_RARE, _RARE, _N_TRIED = 0.6, 1.4, 0.97, 128
#: A change of correction cuts the motion, so the new one must be cheaper by this.
_LEAST_LEAD = 0.25
#: Hardly any correction leaves less than this many usual misfits, so no search is made for one.
_BEST_MISFIT = 1.4


@part("CameraState")
class CameraState(NamedTuple):
    """What is kept from one chunk to the next."""

    #: The frames since the last cut, and the last shapes that were looked at.
    age: int
    recent: Array
    #: The matrix that frames are multiplied by, and how many prices it pays: 0 changes nothing.
    correction: Array
    n_prices: int


@part("Camera")
@dataclass(frozen=True, eq=False)
class Camera:
    """How bodies looked in training. A *shape* is the compared joints about their centre."""

    frame: BodyFrame
    joints: Array
    #: (n_poses, n_joints, n_dims) shapes of length 1; and a new pose's usual misfit to them.
    poses: Array
    usual: float
    price: float

    def correct(self, state: CameraState | None, joints: Array, cuts: Array) -> CameraState:
        """Correct frames in place, mark a cut where the correction changes, and return a state."""
        for start, stop in runs_between(cuts):
            if state is None or cuts[start] != FOLLOWS:
                state = self._start
            state = self._correct_run(state, joints[start:stop], cuts[start:stop])
        return state or self._start

    def _correct_run(self, state: CameraState, joints: Array, cuts: Array) -> CameraState:
        age, shapes, correction, n_prices = state
        first, done = -age % _EVERY, 0
        if first < len(joints):
            shapes = np.concatenate([shapes, self.shapes(joints[first::_EVERY])])
            misfits = self.misfits(shapes @ correction).tolist()
        for stop, t in enumerate(range(first, len(joints), _EVERY), len(state.recent) + 1):
            window = slice(max(stop - _WINDOW, 0), stop)
            cost = sum(misfits[window]) / len(misfits[window]) + n_prices * self.price
            if cost < self.least_cost:
                continue
            best_cost, *best = self.search(shapes[window])
            if best_cost + _LEAST_LEAD * (age + t > 0) < cost and best[1] + n_prices:
                if n_prices:
                    joints[done:t] = joints[done:t] @ correction
                (correction, n_prices), done, cuts[t] = best, t, max(cuts[t], CUT)
                misfits = self.misfits(shapes @ correction).tolist()
        if n_prices:
            joints[done:] = joints[done:] @ correction
        return CameraState(age + len(joints), shapes[1 - _WINDOW :], correction, n_prices)

    def shapes(self, joints: Array) -> Array:
        """Return the shapes of frames."""
        return self._centring @ joints[:, self.joints]

    def misfits(self, shapes: Array) -> Array:
        """Return the logarithm of each shape's misfit to the nearest pose, turned to face alike."""
        rows = shapes.reshape(*shapes.shape[:-2], -1)
        matches = rows @ self._matchers[0]
        if len(self._matchers) > 1:
            by_cos, by_sin = rows @ self._matchers[1], rows @ self._matchers[2]
            matches += np.sqrt(by_cos * by_cos + by_sin * by_sin)
        return np.log(1 + self.usual - matches.max(axis=-1) / (norms(rows) + 1e-300))

    def search(self, shapes: Array) -> tuple[float, Array, int]:
        """Return the cheapest correction of some shapes: its cost, matrix and number of prices."""
        stretches = self._stretches
        tilts = self._tilts(shapes @ stretches[:, None])
        corrections = np.concatenate([stretches, stretches @ tilts])
        n_prices = np.add.outer([0, 1], np.arange(len(stretches)) > 0).ravel()
        costs = self.misfits(shapes @ corrections[:, None]).mean(axis=1) + self.price * n_prices
        best = costs.argmin()
        return float(costs[best]), corrections[best], int(n_prices[best])

    def _tilts(self, shapes: Array) -> Array:
        """Return, for each row of shapes, the rotation that stands them as like poses stood.

        Shapes and poses are compared in their own axes, which no camera changes. Each like pose
        then tells where the vertical is.
        """
        poses, verticals = self._poses_in_own_axes
        rows, axes = self._in_own_axes(shapes)
        scores = rows @ poses.T + _RELUCTANCE * axes[..., self.frame.up] @ verticals.T
        weights = np.exp((scores - scores.max(axis=-1, keepdims=True)) / self.usual)
        vertical = directions(np.einsum("sti,stik->sk", directions(weights @ verticals), axes))
        # Rodrigues' formula for the least rotation that takes one direction to another.
        identity, cos = self._start.correction, vertical[:, self.frame.up, None, None]
        skew = vertical[:, :, None] * identity[self.frame.up]
        skew = (skew - skew.swapaxes(1, 2)) * (cos > np.cos(_MOST_TILT))
        return identity + skew + skew @ skew / (1 + np.abs(cos))

    def _in_own_axes(self, shapes: Array) -> tuple[Array, Array]:
        """Return flat shapes of length 1 in their own axes, and those axes as rows."""
        along = directions(self._mean_pose[:, self.frame.up] @ shapes)
        if shapes.shape[-1] == 2:
            axes = np.stack([along, along[..., ::-1] * [1, -1]], axis=-2)
        else:
            ahead = directions(np.cross(along, self._mean_pose[:, self.frame.side] @ shapes))
            axes = np.stack([along, ahead, np.cross(along, ahead)], axis=-2)
        own = shapes @ axes.swapaxes(-1, -2)
        return directions(own.reshape(*own.shape[:-2], -1)), axes

    @cached_property
    def least_cost(self) -> float:
        """The cost below which frames fit too well to be worth a search."""
        return float(np.log(_BEST_MISFIT * self.usual)) + self.price

    @cached_property
    def _start(self) -> CameraState:
        return CameraState(0, self.poses[:0], np.eye(self.poses.shape[2]), 0)

    @cached_property
    def _centring(self) -> Array:
        return np.eye(len(self.joints)) - 1 / len(self.joints)

    @cached_property
    def _mean_pose(self) -> Array:
        return self.poses.mean(axis=0)

    @cached_property
    def _poses_in_own_axes(self) -> tuple[Array, Array]:
        """The poses, and the vertical in each one's own axes."""
        rows, axes = self._in_own_axes(self.poses)
        return rows, axes[..., self.frame.up]

    @cached_property
    def _matchers(self) -> list[Array]:
        """Flat poses as columns. In 3-D: their upright part, their level part, and that turned."""
        parts, frame = [self.poses], self.frame
        if self.poses.shape[2] == 3:
            upright, turned = self.poses * (np.arange(3) == frame.up), np.zeros(self.poses.shape)
            turned[..., frame.side] = self.poses[..., frame.front]
            turned[..., frame.front] = -self.poses[..., frame.side]
            parts = [upright, self.poses - upright, turned]
        return [each.reshape(len(each), -1).T.copy() for each in parts]

    @cached_property
    def _stretches(self) -> Array:
        """Diagonal matrices, of which the first changes nothing."""
        axes = np.arange(self.poses.shape[2])
        # An image's z is in units of its width, but a sensor's is not.
        factors = [np.where(axes == self.frame.up, 1, factor) for factor in [1, *_STRETCHES]]
        if len(axes) == 3:
            factors += [np.where(axes == self.frame.side, factor, 1) for factor in _STRETCHES[4:]]
        return np.array([np.diag(each) for each in factors])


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
    camera = Camera(frame, joints, rows[chosen].reshape(_N_POSES, -1, n_dims), usual, _LEAST_PRICE)
    rare = _rare_gain(camera, camera.shapes(frames[spread_picks(len(frames), _N_TRIED)]))
    return replace(camera, price=max(_LEAST_PRICE, _BEYOND_RARE * rare))


def _choose_poses(rows: Array) -> tuple[list[int], float]:
    """Return some of the flat shapes, and the median misfit of all to those."""
    # Half are spread over time, and half over the poses that those fit worst, but for outliers.
    chosen = spread_picks(len(rows), _N_POSES // 2).tolist()
    misfit = 1 - (rows @ rows[chosen].T).max(axis=1)
    while len(chosen) < _N_POSES:
        chosen.append(np.argsort(misfit)[-1 - len(misfit) // 50])
        misfit = np.minimum(misfit, 1 - rows @ rows[chosen[-1]])
    return chosen, max(float(np.median(misfit)), 0.001)


def _rare_gain(camera: Camera, shapes: Array) -> float:
    """Return how much a correction lowers the misfit of all but a few training shapes."""
    plain, gains = camera.misfits(shapes), np.zeros(len(shapes))
    for t in np.flatnonzero(plain >= camera.least_cost):
        cost, _, n_prices = camera.search(shapes[t : t + 1])
        gains[t] = plain[t] - cost + camera.price if n_prices else 0.0
    return float(np.quantile(gains, _RARE))
