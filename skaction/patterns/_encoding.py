"""Votes of frames for patterns, and their histograms."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from skaction._core import Array, Segment, bare, check_memory, run_tasks, stretch
from skaction.patterns._scan import TASK_STEPS, find_matches, pack_patterns, vote, window_limits
from skaction.patterns._sketch import LANES, fit_space

_MAX_TASK_FRAMES = 1024
_BATCH_FRAMES = 2**16
_Result = TypeVar("_Result")


def join_recordings(recordings: Sequence[Array]) -> tuple[Array, Array]:
    """Return the frames of all recordings end to end, and the recordings' lengths."""
    lengths = np.array([len(frames) for frames in recordings])
    frames = np.empty((lengths.sum(), recordings[0].shape[1]))
    return np.concatenate(recordings, out=frames), lengths


class Encoder:
    """A codebook at each of several speeds, packed for scanning."""

    def __init__(self, codebook: Sequence[Array], lam: float, speeds: Sequence[float]) -> None:
        forms = sorted(
            {
                (max(2, round(len(pattern) / speed)) if len(pattern) > 1 else 1, index)
                for index, pattern in enumerate(codebook)
                for speed in speeds
            }
        )
        n_values = sum(length for length, _ in forms) * codebook[0].shape[1]
        check_memory(12.0 * n_values, "The codebook", "Raise keep_support, or give fewer speeds.")
        frames, lengths = join_recordings(
            [codebook[i] if n == len(codebook[i]) else stretch(codebook[i], n) for n, i in forms]
        )
        #: No shorter recording gets a vote.
        self.shortest = int(lengths[0])
        self._n_patterns = len(codebook)
        self._owners = np.array([index for _, index in forms] + [-1])  # so that -1 stays -1
        self._space = fit_space(frames, lam)
        self._packed = pack_patterns(frames, lengths, self._space)

    def _scan(
        self,
        scan: Callable[..., _Result],
        recordings: Sequence[Array],
        setting: float,
        n_jobs: int | None,
    ) -> dict[int, _Result]:
        """Return what a function of ``_scan`` gives for each run of frames, by its first frame."""
        frames, lengths = join_recordings(recordings)
        limits, longest = window_limits(lengths), self._packed.lengths[-1]
        size = min(_MAX_TASK_FRAMES, (TASK_STEPS // self._packed.frames.size // LANES + 1) * LANES)

        def work(at: int) -> _Result:
            part = frames[at : at + size + longest], limits[at : at + size]
            return scan(*part, self._packed, self._space, setting)

        firsts = range(0, len(frames), size)
        return dict(zip(firsts, run_tasks(work, firsts, n_jobs=n_jobs)))

    def votes(self, recordings: Sequence[Array], n_votes: int, n_jobs: int | None) -> Array:
        """Return the (n_frames, n_votes) patterns that the frames vote for, or -1."""
        parts = self._scan(vote, recordings, n_votes, n_jobs)
        return self._owners[np.concatenate(list(parts.values()))]

    def matches(self, recording: Array, epsilon: float, n_jobs: int | None) -> list[Segment]:
        """Return every window that is more similar than ``epsilon`` to a pattern."""
        owners, lengths = self._owners.tolist(), self._packed.lengths.tolist()
        return [
            Segment(owners[form], first + t, first + t + lengths[form], 1 - similarity)
            for first, found in self._scan(find_matches, [recording], epsilon, n_jobs).items()
            for t, form, similarity in found
        ]

    def count(
        self,
        recordings: Sequence[Array],
        n_votes: int,
        n_levels: int,
        n_jobs: int | None,
        verbose: int,
    ) -> Array:
        """Return the votes of each recording, for each pattern in each cell of the pyramid."""
        shape = len(recordings), 2**n_levels - 1, self._n_patterns
        remedy = "Transform fewer recordings at a time, or lower n_levels."
        check_memory(8 * np.prod(shape, dtype=float), "The table of histograms", remedy)
        counts = np.zeros(shape)
        lengths = np.array([len(frames) for frames in recordings])
        edges = np.flatnonzero(np.diff(np.cumsum(lengths) // _BATCH_FRAMES)) + 1

        def work(batch: slice) -> None:
            _tally(self.votes(recordings[batch], n_votes, n_jobs), lengths[batch], counts[batch])

        batches = list(map(slice, [0, *edges], [*edges, len(recordings)]))
        run_tasks(work, batches, verbose=verbose, description="Encoding")
        return counts.reshape(len(counts), -1)


@bare
def _tally(votes: Array, lengths: Array, counts: Array) -> None:
    """Count each vote in one cell of each level: the cell that holds the middle of its frame."""
    first = 0
    for recording in range(len(lengths)):
        length = lengths[recording]
        for t in range(length):
            n_cells = 1
            while n_cells <= counts.shape[1]:
                cell = n_cells - 1 + (2 * t + 1) * n_cells // (2 * length)
                for rank in range(votes.shape[1]):
                    pattern = votes[first + t, rank]
                    if pattern >= 0:
                        counts[recording, cell, pattern] += 1
                n_cells *= 2
        first += length
