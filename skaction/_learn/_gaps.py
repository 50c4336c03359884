"""Inferring a frame's lost values from its other values and from the frame before.

Frames and their changes are each taken to be Gaussian. The lost values are those that minimise

    (x - before)ᵀ · step · (x - before) + pull · (x - mean)ᵀ · pose · (x - mean),

so a lost hand follows its arm, and slowly settles where such a hand usually is. Where columns are
coordinates of joints, both Gaussians are made indifferent to the body's place and size.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import Array, bare, part
from skaction._learn._robust import known_mean, quantiles, tame
from skaction._learn._sampling import sample_frames

# Wider frames only hold their last values: inference takes the cube of the width.
MAX_INFERRED = 512
_SAMPLE, _ROUNDS = 1024, 3
# Changes are measured over a few frames, since those between two are mostly the tracker's jitter.
_LAG, _PULL = 5, 0.4
_SHRINKAGE = 0.002
# The variance that is added for a move of the whole body, over that of a usual joint.
_FREE_POSE, _FREE_STEP = 1e4, 0.03
# A value is wild this many times further out than in training, and than the frame's median value.
_BEYOND_TRAINING, _BEYOND_MEDIAN = 3.0, 12.0


@part("Gaps")
class Gaps(NamedTuple):
    """What is learnt. With empty precisions, a lost value keeps its last one."""

    mean: Array
    pose: Array
    step: Array
    #: How far from ``mean`` each column can be, apart from a move of the whole body.
    reach: Array
    #: The coordinates of a joint, or 0 for features of any kind.
    n_dims: int


def holding(mean: Array) -> Gaps:
    """Return the gaps that only hold the last value, and start from ``mean``."""
    return Gaps(mean, np.empty((0, 0)), np.empty((0, 0)), np.full(len(mean), np.inf), 0)


def learn_gaps(recordings: Sequence[Array], n_dims: int | None = None) -> Gaps:
    """Learn from flat recordings, which may have lost values; ``n_dims`` is guessed by default."""
    frames, earlier = (sample_frames(recordings, _SAMPLE, lag) for lag in (0, _LAG))
    if frames.shape[1] > MAX_INFERRED:
        return holding(known_mean(tame(frames)))
    steps, frames = tame(frames - earlier), tame(frames)
    mean = known_mean(frames)
    if n_dims is None:
        n_dims = _count_dims(np.nan_to_num(frames - mean), np.nan_to_num(steps))
    if n_dims:
        return _learn_joints(frames, steps, mean, n_dims)
    spread = np.sqrt(known_mean((frames - mean) ** 2))
    spread = np.where(spread > 0, spread, spread.max() or 1.0)
    pose, step = (
        _precision(rows / spread, np.zeros((0, len(mean)))) / np.outer(spread, spread)
        for rows in (frames - mean, steps)
    )
    reach = np.abs(np.nan_to_num(frames - mean)).max(axis=0) + spread
    return Gaps(mean, _PULL * pose, step, _BEYOND_TRAINING * reach, 0)


def _count_dims(poses: Array, steps: Array) -> int:
    """Return 2 or 3 if every second or third column moves together, as coordinates do; else 0."""
    together = {0: 0.0}
    for n_dims in (2, 3):
        if poses.shape[1] % n_dims == 0 and poses.shape[1] >= 5 * n_dims:
            both = [rows / (np.linalg.norm(rows, axis=0) + 1e-300) for rows in (poses, steps)]
            by_lag = [
                max((rows[:, lag:] * rows[:, :-lag]).sum(axis=0).mean() for rows in both)
                for lag in (1, n_dims)
            ]
            together[n_dims] = by_lag[1] - max(by_lag[0], 0) - 0.15
    return max(together, key=together.__getitem__)


def _learn_joints(frames: Array, steps: Array, mean: Array, n_dims: int) -> Gaps:
    n, width = frames.shape
    shifts = np.tile(np.eye(n_dims), width // n_dims)
    filled = frames
    for _ in range(_ROUNDS if np.isnan(frames).any() else 1):
        joints = filled.reshape(n, -1, n_dims)
        centres = known_mean(joints, 1)
        centred = (joints - centres[:, None]).reshape(n, width)
        sizes = np.sqrt(known_mean(centred**2, 1))
        size = float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0
        seen = sizes > 0.1 * size
        if not seen.any():
            return holding(mean)
        poses = centred[seen] / sizes[seen, None]
        usual = known_mean(poses)
        free = np.vstack([shifts, 0.1 * usual])
        pose = _precision(poses - usual, np.sqrt(_FREE_POSE) * free) / size**2
        mean = size * usual + np.median(centres[seen], axis=0) @ shifts
        filled = _complete(frames - mean, pose) + mean
    step = _precision(steps[seen] / sizes[seen, None], np.sqrt(_FREE_STEP) * free) / size**2
    reach = _BEYOND_TRAINING * np.quantile(np.nanmax(np.abs(centred[seen]), axis=1), 0.9)
    return Gaps(mean, _PULL * pose, step, np.full(width, reach), n_dims)


def _precision(rows: Array, free: Array) -> Array:
    """Return the inverse second moments of rows with NaN, widened along the ``free`` directions."""
    filled = np.nan_to_num(rows)
    for again in range(_ROUNDS if np.isnan(rows).any() else 1, 0, -1):
        moments = filled.T @ filled / len(rows)
        usual = moments.trace() / len(moments) or 1.0
        precision = np.linalg.inv(
            moments + usual * (_SHRINKAGE * np.eye(len(moments)) + free.T @ free)
        )
        if again > 1:
            filled = _complete(rows, precision)
    return (precision + precision.T) / 2


def _complete(rows: Array, precision: Array) -> Array:
    """Return rows of mean 0 with their conditional means for NaN."""
    gaps = holding(np.zeros(len(precision)))._replace(pose=precision, step=0 * precision)
    return fill_each(gaps, rows)


def fill_each(gaps: Gaps, frames: Array) -> Array:
    """Return flat frames with their NaN inferred, each from its own other values alone."""
    if not np.isnan(frames).any():
        return frames
    return fill(gaps._replace(step=0 * gaps.step), frames, None)[0]


def fill(gaps: Gaps, frames: Array, before: Array | None) -> tuple[Array, Array]:
    """Return flat frames with their NaN inferred, and the next ``before``, at first ``None``."""
    before = np.full(frames.shape[1], np.nan) if before is None else np.array(before)
    inferred = np.array(frames, np.float64, order="C")
    drop_wild(gaps, inferred)  # such a value stays in the output, but must not mislead
    _fill(gaps, inferred, before, Solver.for_gaps(gaps))
    return np.where(np.isnan(frames), inferred, frames), before


def drop_wild(gaps: Gaps, frames: Array) -> None:
    """Set to NaN the values that lie absurdly far from the rest of their flat frame or training."""
    if not gaps.n_dims:
        frames[np.abs(frames - gaps.mean) > gaps.reach] = np.nan
        return
    joints = frames.reshape(len(frames), -1, gaps.n_dims)
    if _extent(joints) > gaps.reach[0]:  # or else no joint can be that far from another
        by_joint = joints.swapaxes(0, 1).reshape(joints.shape[1], -1)
        offsets = np.abs(joints - quantiles(by_joint, 0.5).reshape(len(joints), 1, -1))
        if (offsets > gaps.reach[0]).any():
            usual = quantiles(offsets.max(axis=2).T, 0.5)
            limits = np.maximum(gaps.reach[0], _BEYOND_MEDIAN * usual)
            joints[(offsets > limits[:, None, None]).any(axis=2)] = np.nan


@bare
def _extent(joints: Array) -> float:
    """Return the most that the joints of one frame lie apart along an axis."""
    extent = 0.0
    for t in range(len(joints)):
        for axis in range(joints.shape[2]):
            low, high = np.inf, -np.inf
            for j in range(joints.shape[1]):
                value = joints[t, j, axis]
                low, high = value if value < low else low, value if value > high else high
            extent = high - low if high - low > extent else extent
    return extent


class Solver(NamedTuple):
    """Room for :func:`infer`, which keeps its last factor while the same values are lost."""

    #: The lost columns; then how many ``factor`` is for, and whether there was a frame before.
    columns: Array
    factored: Array
    factor: Array
    change: Array

    @classmethod
    def for_gaps(cls, gaps: Gaps) -> "Solver":
        """Return room of the right size."""
        width = len(gaps.mean)
        indices = np.zeros(width, np.intp), np.zeros(2, np.intp)
        return cls(*indices, np.empty(gaps.pose.shape), np.empty(width))


@bare
def _fill(gaps: Gaps, frames: Array, before: Array, solver: Solver) -> None:
    for t in range(len(frames)):
        if infer(gaps, frames[t], before, solver):
            for k in range(len(before)):
                before[k] = frames[t, k]


@bare
def infer(gaps: Gaps, frame: Array, before: Array, room: Solver) -> bool:
    """Replace a frame's NaN in place, and tell whether it held anything else.

    ``before`` starts with NaN if there is none. Plain loops give the same bits anywhere.
    """
    mean, pose, step = gaps.mean, gaps.pose, gaps.step
    columns, factored, factor, change = room
    follows, n_lost, width = not math.isnan(before[0]), 0, len(frame)
    for k in range(width):
        if math.isnan(frame[k]):
            frame[k] = before[k] if follows else mean[k]
            if columns[n_lost] != k:
                columns[n_lost], factored[0] = k, 0
            n_lost += 1
    if n_lost == 0 or n_lost == width or len(factor) == 0:
        return n_lost < width
    if factored[0] != n_lost or factored[1] != follows:
        factored[0], factored[1] = n_lost, follows
        for i in range(n_lost):  # Cholesky's factor of the precision among the lost columns
            for j in range(i + 1):
                total = pose[columns[i], columns[j]] + follows * step[columns[i], columns[j]]
                for k in range(j):
                    total -= factor[i, k] * factor[j, k]
                factor[i, j] = total / factor[j, j] if j < i else math.sqrt(total)
    for i in range(n_lost):
        row, by_pose, by_step = columns[i], 0.0, 0.0
        for k in range(width):
            by_pose += pose[row, k] * (frame[k] - mean[k])
            by_step += step[row, k] * (frame[k] - before[k])
        total = -by_pose - (by_step if follows else 0.0)
        for j in range(i):
            total -= factor[i, j] * change[j]
        change[i] = total / factor[i, i]
    for i in range(n_lost - 1, -1, -1):
        solved = change[i] / factor[i, i]
        for j in range(i):
            change[j] -= factor[i, j] * solved
        frame[columns[i]] += solved
    return True
