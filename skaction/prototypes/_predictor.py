"""The kernel classifier's answers before calibration: scores, and the frames that are left."""

from collections.abc import Sequence

import numpy as np

from skaction._core import Array
from skaction._learn import Answers, ByClass, LandmarkRidge, remaining_frames
from skaction.prototypes._chunks import Chunks
from skaction.prototypes._features import Clip, Query
from skaction.prototypes._heads import TempoGauge, closeness
from skaction.prototypes._similarity import Landmarks
from skaction.prototypes._terms import Aligner

#: Up to this many steps, a prefix is described so that its newest frame is a step.
_EARLY_STEPS = 7
#: A prefix of unusual tempo is tried again, so many times nearer the usual one.
_RETRY_TEMPO = 1.8


class Predictor:
    """Landmarks of the classes ``codes``, and the heads that learnt from them."""

    def __init__(
        self,
        landmarks: Landmarks,
        codes: Array,
        heads: list[LandmarkRidge],
        gauges: list[TempoGauge],
    ) -> None:
        self.landmarks, self.codes, self.heads, self.gauges = landmarks, codes, heads, gauges
        #: What is found for a prefix. ``slowness`` is as a gauge gives it.
        by_class = [(name, float, (codes.max() + 1,)) for name in ("scores", "closeness")]
        self._found = np.dtype([*by_class, ("head", np.intp), ("slowness", float)])
        self.features, self._by_class = landmarks.features, ByClass(codes)
        self.head_lengths = (landmarks.kernel.grid - 1) * self.features.stride + 1

    def answer(self, queries: Sequence[Query], lengths: Array, chunks: Chunks) -> Answers:
        """Answer for the first (n_prefixes, n_queries) ``lengths`` frames."""
        pairs = list(zip(queries, lengths.T - 1))
        elapsed = np.array([query.elapsed[last] for query, last in pairs]).T
        movement = np.array([query.movement[last] for query, last in pairs]).T
        # Early on, the newest frames say the most. So a short prefix drops its first frames until
        # its last frame is a step.
        steps = self.features.steps(elapsed)
        dropped = (elapsed - 1) % self.features.stride * (steps <= _EARLY_STEPS)
        found = self._score_prefixes(queries, lengths - elapsed + dropped, steps, chunks)
        near, at_head = found["closeness"], self.head_lengths[found["head"]]
        return Answers(found["scores"], near, -near, movement, lengths, at_head)

    def similarities(self, clips: Sequence[Clip], chunks: Chunks) -> tuple[Array, Array]:
        """Return each whole clip's similarities to the landmarks, and its head."""
        cuts = self.features.count_steps(clips)[:, None]
        heads = self.landmarks.kernel.heads(cuts)
        return self.landmarks.compare(clips, cuts, heads, chunks)[:, 0], heads[:, 0]

    def remaining(
        self,
        clips: Sequence[Clip],
        observed: Array,
        named: Array,
        chunks: Chunks,
        barred: Array | None = None,
    ) -> Array:
        """Return the frames left after each prefix, from where it matches landmarks of its class.

        ``observed`` and ``named`` are (n_clips, n_prefixes). ``barred`` marks for each clip the
        landmarks that count only if there are no others.
        """
        term, aligner = self.landmarks.kernel.terms[0], self.landmarks.comparers[0]
        assert isinstance(aligner, Aligner)
        cuts, lengths = self.features.steps(observed), self.landmarks.n_frames
        means = np.bincount(self.codes, lengths) / np.bincount(self.codes)
        aligned = self.codes[: self.landmarks.kernel.n_aligned]
        # Each class's landmarks come first in its row.
        members = np.argsort(aligned != np.arange(len(means))[:, None], kind="stable")
        members = members[:, : np.bincount(aligned).max()]

        def work(some: Array, stop: Array) -> Array:
            (tables,) = self.features.tables([clips[i] for i in some], cuts[some])
            match, own = aligner.align(tables, stop, spans=True), members[named[some]]
            costs = np.take_along_axis(match.cost, own, axis=2).astype(float) / term.scales[-1]
            if barred is not None:
                costs += 1e3 * barred[some[:, None, None], own]
            costs[self.codes[own] != named[some, :, None]] = np.inf
            ends = np.take_along_axis(match.end, own, axis=2) * aligner.method.every
            ends = np.minimum(ends * self.features.stride, lengths[own])
            costs, ends, own = (each.reshape(-1, own.shape[2]) for each in (costs, ends, own))
            spans, usual = (0 * ends, ends), means[named[some].ravel()]
            left = remaining_frames(observed[some].ravel(), costs, spans, lengths[own], usual)
            return left.reshape(len(some), -1)

        return chunks(work, cuts)

    def _score_prefixes(
        self, queries: Sequence[Query], firsts: Array, steps: Array, chunks: Chunks
    ) -> Array:
        """Return what is found for so many steps from some first frames."""
        owners = np.broadcast_to(np.arange(len(queries)), steps.shape)
        triples = np.stack([owners, firsts, steps], axis=2).reshape(-1, 3)
        prefixes, inverse = np.unique(triples, axis=0, return_inverse=True)
        # The prefixes of a query that start alike share one pass.
        starts = np.flatnonzero(np.diff(prefixes[:, :2], axis=0, prepend=-1).any(axis=1))
        counts = np.diff(starts, append=len(prefixes))
        found = np.empty(len(prefixes), self._found)
        for count in np.unique(counts):
            own = starts[counts == count, None] + np.arange(count)
            clips = [queries[i].clip.between(first) for i, first, _ in prefixes[own[:, 0]].tolist()]
            found[own] = self._score_clips(clips, prefixes[own, 2], chunks)
        if len(odd := np.flatnonzero(found["slowness"])):
            clips = [
                queries[i].clip.between(first, first + (n - 1) * self.features.stride + 1)
                for i, first, n in prefixes[odd].tolist()
            ]
            found[odd] = self._try_again(clips, found[odd], chunks)
        return found[inverse.reshape(steps.shape)]

    def _try_again(self, clips: list[Clip], first: Array, chunks: Chunks) -> Array:
        """Try each clip nearer the usual tempo, and keep the surer of its two tries."""
        clips = [clip.slowed(_RETRY_TEMPO**-each) for clip, each in zip(clips, first["slowness"])]
        second = self._score_clips(clips, self.features.count_steps(clips)[:, None], chunks)[:, 0]
        return np.where(second["scores"].max(axis=1) > first["scores"].max(axis=1), second, first)

    def _score_clips(self, clips: list[Clip], cuts: Array, chunks: Chunks) -> Array:
        def work(some: Array, stop: Array) -> Array:
            heads = self.landmarks.kernel.heads(cuts[some])
            rows = self.landmarks.similarities([clips[i] for i in some], cuts[some], heads, stop)
            found = np.empty(heads.shape, self._found)
            found["closeness"], found["head"] = closeness(rows, self._by_class), heads
            for head in np.unique(heads):
                own = heads == head
                found["scores"][own] = self.heads[head](own_rows := rows[own])
                found["slowness"][own] = self.gauges[head](own_rows)
            return found

        return chunks(work, cuts)
