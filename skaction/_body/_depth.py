"""Finding an axis that a tracker only guesses, or gives in another unit, such as an image's z."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist, squareform

from skaction._core import Array
from skaction._learn import known_mean, picks_by_class, quantiles, tame

_WEIGHTS = np.array([0.5, 0.25, 0.125, 0.0625, 0.02, 0.001])
#: An axis is suspect if less of it leaves at most this share of the unsteadiness of the bones.
_STEADIER = 0.85
_MOST_RECORDINGS, _N_WINDOWS = 200, 6


def weigh_axes(
    frames: Array, links: Array, recordings: Sequence[Array], codes: Array | None
) -> Array:
    """Return a weight for each axis, from a sample of frames and from the labelled recordings.

    With true depth, bones keep their lengths as the body moves. A guessed axis makes them flicker,
    and less of it steadies them. But so does a true and noisy one, which only the classes reveal.
    """
    whole = np.ones(frames.shape[2])
    if len(whole) != 3 or len(links) < 4 or len(frames) < 16:
        return whole
    squares = (frames[:, links[:, 0]] - frames[:, links[:, 1]]) ** 2
    choices = [np.where(np.arange(3) == axis, w, 1.0) for axis in range(3) for w in _WEIGHTS]
    scores = [_unsteadiness(squares @ weights**2) for weights in choices]
    if min(scores) >= _STEADIER * _unsteadiness(squares @ whole):
        return whole
    # The steadiest weight gives the right unit. Its square also allows for the guessing.
    weights = choices[np.argmin(scores)] ** 2
    return whole if codes is not None and _confuses(weights, recordings, codes) else weights


def _unsteadiness(squared_lengths: Array) -> float:
    """Return how much bones vary, apart from their usual lengths and each frame's size."""
    logs = np.log(np.where(squared_lengths > 0, squared_lengths, np.nan))
    logs -= quantiles(logs, 0.5)
    logs -= quantiles(logs.T, 0.5)[:, None]
    return float(quantiles(np.abs(logs).reshape(-1, 1), 0.75)[0])


def _confuses(weights: Array, recordings: Sequence[Array], codes: Array) -> bool:
    """Tell whether weights make a recording's nearest neighbour wrong more often than by chance."""
    picks = picks_by_class(codes, _MOST_RECORDINGS)
    sketches = np.array([_sketch(recordings[i], weights) for i in picks])
    sketches = np.nan_to_num(tame(sketches.reshape(len(picks), -1))).reshape(sketches.shape)

    def right(scale: Array | float) -> Array:
        distances = squareform(pdist((sketches * scale).reshape(len(picks), -1)))
        np.fill_diagonal(distances, np.inf)
        return codes[picks][distances.argmin(axis=1)] == codes[picks]

    losses = right(1.0).astype(int) - right(weights)
    return bool(losses.sum() > 1.5 * np.sqrt(np.abs(losses).sum()))


def _sketch(joints: Array, weights: Array) -> Array:
    """Return the mean frames of a few windows, free of the body's place and size."""
    joints = joints.repeat(-(-_N_WINDOWS // len(joints)), axis=0)
    windows = np.array_split(joints - known_mean(joints.reshape(-1, 3)), _N_WINDOWS)
    means = np.array([known_mean(window) for window in windows])
    return means / (np.linalg.norm(means * weights) or 1.0)
