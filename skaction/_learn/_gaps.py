"""Inferring a frame's lost values from its other values and from the frame before.

Frames and their changes are each taken to be Gaussian. The lost values are those that minimise

    (x - before)ᵀ · step · (x - before) + pull · (x - mean)ᵀ · pose · (x - mean),

so a lost hand follows its arm, and slowly settles where such a hand usually is. Where columns are
coordinates of joints, both Gaussians are made indifferent to the body's place and size.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import Array, kernel, part
from skaction._learn._robust import known_mean, median_of, tame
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
    """Return rows of mean 0 with their conditional means for NaN, each row on its own."""
    gaps = holding(np.zeros(len(precision)))._replace(pose=precision, step=0 * precision)
    return fill(gaps, np.ascontiguousarray(rows), np.full(len(precision), np.nan))[0]


class Solver(NamedTuple):
    """Room for :func:`infer`, which keeps its last factor while the same values are lost."""

    #: The lost columns; then their count, and whether there was a frame before.
    columns: Array
    key: Array
    factor: Array
    spare: Array


@kernel
def new_solver(gaps: Gaps) -> Solver:
    """Return the room that :func:`infer` and :func:`drop_wild` need."""
    width = len(gaps.mean)
    return Solver(
        np.zeros(width, np.intp),
        np.zeros(2, np.intp),
        np.empty(gaps.pose.shape),
        np.empty((3, width)),
    )


@kernel
def fill(gaps: Gaps, frames: Array, before: Array) -> tuple[Array, Array]:
    """Return frames with their NaN inferred, and the next ``before``: all NaN at the start."""
    out, before, frame, solver = frames.copy(), before.copy(), before.copy(), new_solver(gaps)
    for t in range(len(out)):
        for k in range(len(frame)):
            frame[k] = frames[t, k]
        drop_wild(gaps, frame, solver)  # it stays in the output, but must not mislead
        seen = infer(gaps, frame, before, solver)
        for k in range(len(frame)):
            if np.isnan(out[t, k]):
                out[t, k] = frame[k]
            if seen:
                before[k] = frame[k]
    return out, before


@kernel
def drop_wild(gaps: Gaps, frame: Array, solver: Solver) -> None:
    """Set to NaN the values that lie absurdly far from the rest of their frame or training."""
    n_dims, values, offsets = gaps.n_dims, solver.spare[0], solver.spare[1]
    if not n_dims:
        for k in range(len(frame)):
            if abs(frame[k] - gaps.mean[k]) > gaps.reach[k]:
                frame[k] = np.nan
        return
    extent = 0.0
    for axis in range(n_dims):
        low, high = np.inf, -np.inf
        for k in range(axis, len(frame), n_dims):
            low, high = (
                (frame[k] if frame[k] < low else low),
                (frame[k] if frame[k] > high else high),
            )
        extent = max(extent, high - low)
    if extent <= gaps.reach[0]:
        return
    for axis in range(n_dims):
        centre = median_of(values, _known(frame[axis::n_dims], values))
        for k in range(axis, len(frame), n_dims):
            offsets[k] = abs(frame[k] - centre)
    limit = max(gaps.reach[0], _BEYOND_MEDIAN * median_of(values, _known(offsets, values)))
    for k in range(len(frame)):
        if offsets[k] > limit:
            frame[k - k % n_dims :][:n_dims] = np.nan


@kernel
def _known(values: Array, out: Array) -> int:
    count = 0
    for value in values:
        if not np.isnan(value):
            out[count] = value
            count += 1
    return count


@kernel
def infer(gaps: Gaps, frame: Array, before: Array, solver: Solver) -> bool:
    """Replace a frame's NaN in place, and tell whether it held anything else."""
    columns, key, factor = solver.columns, solver.key, solver.factor
    follows, n_lost, same = not np.isnan(before[0]), 0, True
    for k in range(len(frame)):
        if np.isnan(frame[k]):
            frame[k] = before[k] if follows else gaps.mean[k]
            same &= columns[n_lost] == k
            columns[n_lost] = k
            n_lost += 1
    if not (same and key[0] == n_lost and key[1] == follows):
        key[0] = 0
    if n_lost == 0 or n_lost == len(frame) or not len(factor):
        return n_lost < len(frame)
    if not key[0]:
        key[0], key[1] = n_lost, follows
        _factorise(gaps, columns[:n_lost], follows, factor)
    change, offsets, steps = solver.spare[0], solver.spare[1], solver.spare[2]
    for k in range(len(frame)):
        offsets[k], steps[k] = frame[k] - gaps.mean[k], frame[k] - before[k] if follows else 0.0
    for i in range(n_lost):
        pose, step, by_pose, by_step = gaps.pose[columns[i]], gaps.step[columns[i]], 0.0, 0.0
        for k in range(len(frame)):
            by_pose += pose[k] * offsets[k]
            by_step += step[k] * steps[k]
        total = -by_pose - by_step
        for j in range(i):
            total -= factor[i, j] * change[j]
        change[i] = total / factor[i, i]
    for i in range(n_lost - 1, -1, -1):
        change[i] /= factor[i, i]
        for j in range(i):
            change[j] -= factor[i, j] * change[i]
        frame[columns[i]] += change[i]
    return True


@kernel
def _factorise(gaps: Gaps, columns: Array, follows: bool, factor: Array) -> None:
    """Write Cholesky's factor of the precision among ``columns``, with the same bits anywhere."""
    for i, row in enumerate(columns):
        for j in range(i + 1):
            total = gaps.pose[row, columns[j]] + follows * gaps.step[row, columns[j]]
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            factor[i, j] = total / factor[j, j] if j < i else np.sqrt(total)
