"""Cutting a recording of one repeated action into its repetitions, with no training.

A repetition leaves some pose and comes back to it, so it is a peak in the distance from that pose.
Several poses and smoothings are tried, as is the main direction of movement. The cuts win under
which the pieces are most alike.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.signal import find_peaks

from skaction._core import Array, check_number, check_recording, stretch
from skaction._learn import principal_axes, spread_picks, tame, wild_limit

_N_AXES, _N_POSES, _SKETCH_STEPS, _SAMPLE = 8, 12, 12, 2048
#: A peak counts from these shares of the usual one's height, and its foot is this share of its own.
_PROMINENCES, _FOOT = (0.3, 0.55), 0.1
#: A peak rises at least this many times the jitter from one frame to the next.
_LEAST_RISE = 2.5
#: A step of this many times a rarely large one is a cut to another camera, and is taken out.
_CUT = 3.0
#: A lone span counts as if others showed this share of its shape.
_ALONE = 0.005
#: A span that falls short of half the usual likeness, as two run together do, costs this much more.
_ODD = 2.0
#: The share of its likeness that a pose loses by being far from both ends of the recording.
_REST = 0.5


def find_repetitions(recording: Any, n: int | None = None) -> list[tuple[int, int]]:
    """Cut a recording of one repeated action into its repetitions.

    Parameters
    ----------
    recording : array-like of shape (n_frames, n_features) or (n_frames, n_joints, n_dims)
        Joints and whole frames may be lost, as NaN. There may be rests between the repetitions.
    n : int, optional
        Their number, if it is known.

    Returns
    -------
    list of (start, end)
        Half-open, in order and without overlap. It is empty where nothing moves.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction.movement import find_repetitions
    >>> len(find_repetitions(np.cos(np.linspace(0, 14 * np.pi, 300))))
    7
    """
    frames = check_recording(recording, name="recording", allow_nan=True, flat=False)
    if n is not None:
        n = check_number(n, "n", low=1, high=len(frames), integer=True)
    best: tuple[float, list[tuple[int, int]]] = (-np.inf, [])
    for points, jitter in _views(frames):
        for width in 3.0 ** np.arange(max(np.log(len(points) / 40) / np.log(3), 1))[:4]:
            smooth = gaussian_filter1d(points, width, axis=0, mode="nearest")
            main = smooth @ principal_axes(np.diff(smooth, axis=0), 1)[1][:, 0]
            main *= np.ptp(smooth, axis=0).max() / np.ptp(main)
            poses = (np.linalg.norm(smooth - pose, axis=1) for pose in smooth[_resting(smooth)])
            for away in (main - main.min(), main.max() - main, *poses):
                for spans in _peaks(away, _LEAST_RISE * jitter, n):
                    # People start and stop at rest, and not in mid-repetition.
                    likeness = _likeness(points, spans)
                    unrest = away[[0, -1]].min() / away.max()
                    best = max(best, (likeness - _REST * unrest * abs(likeness), spans))
    if n is not None and len(best[1]) != n:
        raise ValueError(f"n is {n}, but the recording does not leave and regain a pose so often.")
    return best[1]


def _views(frames: Array) -> list[tuple[Array, float]]:
    """Return the frames on a few axes, with their jitter; joints also without their place."""
    table = pd.DataFrame(frames.reshape(len(frames), -1))
    table[(table == 0).all(axis=1) & (frames.ndim == 3)] = np.nan  # as trackers write "nobody"
    rows = tame(table.interpolate(limit_direction="both").fillna(0).to_numpy())
    views = [rows / np.where((spread := rows.std(axis=0)) > 0, spread, 1)]
    if frames.ndim == 3:
        joints = rows.reshape(frames.shape)
        views = [rows, (joints - joints.mean(axis=1, keepdims=True)).reshape(rows.shape)]
    found = []
    for view in views:
        if len(view) > 2 and (size := view.std(axis=0).max()) > 1e-9 * np.abs(view).max():
            steps = np.diff(median_filter(view / size, (3, 1), mode="nearest"), axis=0)
            sizes = np.linalg.norm(steps, axis=1)
            steps[sizes > wild_limit(sizes, _CUT)] = 0
            joined = np.vstack([0 * steps[:1], steps.cumsum(axis=0)])
            centre, axes = principal_axes(joined[spread_picks(len(view), _SAMPLE)], _N_AXES, 0)
            bends = np.linalg.norm(np.diff(view / size @ axes, 2, axis=0), axis=1)
            found.append(((joined - centre) @ axes, float(np.median(bends))))
    return found


def _resting(points: Array) -> Array:
    """Return the slowest frame of each of some stretches, with the first and the last."""
    speeds = np.linalg.norm(np.gradient(points, axis=0), axis=1)
    stretches = np.array_split(np.arange(len(points)), min(_N_POSES, len(points)))
    return np.unique([0, -1, *(own[speeds[own].argmin()] for own in stretches)])


def _peaks(away: Array, least: float, n: int | None) -> list[list[tuple[int, int]]]:
    """Return the spans of the ``n`` most prominent peaks, or else of those above each bar."""
    peaks, found = find_peaks(away, prominence=least + 1e-9)
    heights = found["prominences"]
    if len(peaks) < (n or 1):
        return []
    ranked = np.sort(heights)[::-1]
    usual = ranked[np.searchsorted(ranked.cumsum(), ranked.sum() / 4)]
    chosen = [peaks[heights >= share * usual] for share in _PROMINENCES]
    cuts = []
    for own in [np.sort(peaks[np.argsort(-heights)[:n]])] if n else chosen:
        bounds = [0, *own, len(away)]
        valleys = [a + away[a:b].argmin() for a, b in pairwise(bounds)]
        spans = []
        for before, peak, after in zip(valleys, own, valleys[1:]):
            rise, fall = away[before : peak + 1][::-1], away[peak : after + 1]
            back, on = (np.argmax(x <= x[-1] + _FOOT * (x[0] - x[-1])) for x in (rise, fall))
            spans.append((int(peak - back), int(peak + on)))
        cuts.append(spans)
    return cuts


def _likeness(points: Array, spans: list[tuple[int, int]]) -> float:
    """Return how much of the frames' variance each span's shape owes to the others' mean shape."""
    shapes = np.array([stretch(points[start:end], _SKETCH_STEPS) for start, end in spans])
    shapes -= shapes.mean(axis=1, keepdims=True)
    others = (shapes.sum(axis=0) - shapes) / (len(spans) - 1) if spans[1:] else _ALONE * shapes
    explained = (shapes**2 - (shapes - others) ** 2).mean(axis=1).sum(axis=1)
    explained -= np.maximum(np.median(explained) / 2 - explained, 0) * _ODD
    return float(explained @ np.diff(spans)[:, 0] / (points**2).sum())
