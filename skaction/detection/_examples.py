"""The varied copies of the training recordings that a detector learns from."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from skaction._core import Array, part, stretch
from skaction._learn import N_FOLDS, Folds, quantiles, sample_frames, summarise_frames
from skaction.detection._annotations import SPAN
from skaction.detection._embedding import Embedding

#: The fold of what is never held out, and the source of an example that was joined from clips.
NO_FOLD = JOINED = -1
#: Copies are up to this many times as fast or slow.
_TEMPO = 2.0
#: A body's copied action is shallow by this chance, and then keeps such a share of its depth.
_SHALLOW, _DEPTHS = 0.3, (0.35, 0.8)
#: The chances of a pause in an action, and in a repetition, which a pause could make count twice.
_PAUSE, _PAUSED_REPETITION = 0.12, 0.3
#: The chances of a rest and of a glide between joined clips.
_REST, _GLIDE = 0.25, 0.4
#: The range of a pause's or a rest's length, in usual spans.
_HOLDS = (0.2, 1.5)
#: Recordings are cut into pieces of about this many steps, so that each can be varied on its own.
_PIECE_STEPS = 1000
_CLIPS_JOINED = 4


class Piece(NamedTuple):
    """Frames of one recording, and the actions in them as ``SPAN``."""

    frames: Array
    spans: Array
    #: Whether it is a trimmed clip, and whether its frames outside the spans are background.
    trimmed: bool
    has_background: bool
    #: The fold in which it is held out, and who made it, as far as that is known.
    fold: int = NO_FOLD
    person: int = 0
    #: So many first frames only lead in to the rest, and teach nothing.
    lead_in: int = 0


@part("TrainingExample")
class Example(NamedTuple):
    """A copy of a piece, or some clips joined, in steps."""

    #: (n_images, n_steps, n_directions): as it is, and then as each of its mirror images.
    points: Array
    spans: Array
    #: Which steps are known to be background. Any other step outside the spans teaches nothing.
    background: Array
    fold: int
    person: int
    #: The number of its piece, or ``JOINED``; and whether it is the first copy, at the real tempo.
    source: int
    original: bool


def in_fixed_order(
    recordings: Sequence[Array], spans: Array, *, ignore: bool
) -> tuple[list[Piece], list[int]]:
    """Return flat recordings with their spans, sorted by content, and where each one was.

    What is learnt then depends neither on their order nor on their units.
    """
    by_recording = np.split(spans, spans["recording"].searchsorted(range(1, len(recordings))))
    flat = [frames.reshape(len(frames), -1) for frames in recordings]

    def content(index: int) -> tuple[int, list[tuple[int, ...]], bytes]:
        rises = np.packbits(flat[index][1:] > flat[index][:-1]).tobytes()
        return len(flat[index]), by_recording[index][["code", "start", "end"]].tolist(), rises

    order, pieces, count = sorted(range(len(flat)), key=content), [], 0
    for position, index in enumerate(order):
        frames, own = flat[index], by_recording[index].copy()
        own["recording"], own["number"] = position, count + np.arange(len(own))
        trimmed = (own["end"] - own["start"]).tolist() == [len(frames)]
        pieces.append(Piece(frames, own, trimmed, has_background=not (ignore and len(own))))
        count += len(own)
    return pieces, order


def cut_into_pieces(recordings: Sequence[Piece], groups: Array | None, stride: int) -> list[Piece]:
    """Return pieces of whole recordings, each in the fold of its subject or of its lookalikes.

    Where all of a class lies in one recording, stretches of time stand in for subjects.
    """
    spans = np.concatenate([each.spans for each in recordings])
    owners = np.unique(spans[["code", "recording"]])["code"]
    alone = np.bincount(owners) == 1
    folds = _choose_folds(recordings, groups)
    pieces = []
    for recording, fold, person in zip(recordings, folds.index.tolist(), folds.people.tolist()):
        count = -(-len(recording.frames) // (_PIECE_STEPS * stride))
        if by_time := alone[recording.spans["code"]].any() and not recording.trimmed:
            count = max(count, min(N_FOLDS, len(recording.spans) // 2))
        for index, piece in enumerate(_split(recording, count, _PIECE_STEPS * stride)):
            turn = index * min(N_FOLDS, count) // count if by_time else 0
            pieces.append(
                piece._replace(fold=(fold + turn) % N_FOLDS, person=N_FOLDS * person + turn)
            )
    return _keep_every_class(pieces)


def _choose_folds(recordings: Sequence[Piece], groups: Array | None) -> Folds:
    kinds = [each.spans["code"][0] if each.trimmed else -1 for each in recordings]
    frames = [each.frames for each in recordings]
    return Folds.choose(np.array(kinds), groups, lambda: summarise_frames(frames))


def _split(whole: Piece, count: int, reach: int) -> Iterator[Piece]:
    """Cut about evenly, and between two spans wherever those are within ``reach`` frames."""
    n_frames, spans = len(whole.frames), whole.spans
    between = (np.append(0, spans["end"]) + np.append(spans["start"], n_frames)) // 2
    between[[0, -1]] = 0, n_frames
    cuts = {0, n_frames}
    for cut in (np.arange(1, count) * n_frames // count).tolist():
        nearest = between[np.abs(between - cut).argmin()].item()
        cuts.add(nearest if abs(nearest - cut) < reach and len(spans) else cut)
    for start, stop in pairwise(sorted(cuts)):
        own = spans[(spans["start"] < stop) & (spans["end"] > start)]
        for bound in ("start", "end"):
            own[bound] = own[bound].clip(start, stop) - start
        yield whole._replace(frames=whole.frames[start:stop], spans=own)


def _keep_every_class(pieces: list[Piece]) -> list[Piece]:
    """Never hold out a class's only fold: nothing else could teach it. So too for background."""
    kinds = [set(piece.spans["code"].tolist()) or {None} for piece in pieces]
    folds: dict[int | None, set[int]] = {}
    for piece, own in zip(pieces, kinds):
        for kind in own:
            folds.setdefault(kind, set()).add(piece.fold)
    return [
        piece._replace(fold=NO_FOLD) if any(len(folds[kind]) == 1 for kind in own) else piece
        for piece, own in zip(pieces, kinds)
    ]


def embed(piece: Piece, embedding: Embedding, source: int, *, original: bool) -> Example:
    """Return a piece in steps."""
    points = embedding.images(piece.frames)
    n_steps, spans = points.shape[1], piece.spans.copy()
    spans["start"] = np.minimum(np.rint(spans["start"] / embedding.stride), n_steps - 1)
    spans["end"] = np.clip(np.rint(spans["end"] / embedding.stride), spans["start"] + 1, n_steps)
    background = np.full(n_steps, piece.has_background)
    background[: -(-piece.lead_in // embedding.stride)] = False
    for start, end in spans[["start", "end"]].tolist():
        background[start:end] = False
    if len(spans) and piece.spans["end"][-1] == len(piece.frames):  # rounding leaves no last step
        spans["end"][-1], background[spans["start"][-1] :] = n_steps, False
    return Example(points, spans, background, piece.fold, piece.person, source, original)


def at_another_tempo(piece: Piece, rng: np.random.Generator) -> Piece:
    """Return a faster or slower copy."""
    n_frames, spans = len(piece.frames), piece.spans.copy()
    count = max(round(n_frames * _TEMPO ** rng.uniform(-1, 1)), 1)
    spans["start"] = spans["start"] * count // n_frames
    spans["end"] = np.maximum(spans["end"] * count // n_frames, spans["start"] + 1)
    return piece._replace(frames=stretch(piece.frames, count), spans=spans)


def with_shallow_actions(piece: Piece, classes: Array, rng: np.random.Generator) -> Piece:
    """Return a copy in which some spans of the flagged classes stay nearer to their two ends."""
    frames = piece.frames.copy()
    for code, start, end, *_ in piece.spans.tolist():
        if classes[code] and rng.random() < _SHALLOW:
            own = frames[start:end]
            departure = np.nan_to_num(own - np.linspace(own[0], own[-1], len(own)))
            own -= (1 - rng.uniform(*_DEPTHS)) * departure
    return piece._replace(frames=frames)


def cut_out(piece: Piece) -> list[Piece]:
    """Return each of a piece's spans as a trimmed clip."""
    clips = []
    for index, (start, end) in enumerate(piece.spans[["start", "end"]].tolist()):
        span = piece.spans[index : index + 1].copy()
        span["start"], span["end"] = 0, end - start
        clips.append(piece._replace(frames=piece.frames[start:end], spans=span, trimmed=True))
    return clips


class Joiner:
    """Joins trimmed clips in random order, with the glides and stillness that nobody recorded.

    A held pose is no background. So only the frames of a ``moving`` class are held, and there is no
    glide from a pose to the same pose.
    """

    def __init__(
        self, pieces: Sequence[Piece], moving: Array, usual: float, rng: np.random.Generator
    ) -> None:
        frames = [piece.frames for piece in pieces]
        now, before = (sample_frames(frames, 256, lag) for lag in (0, 1))
        self._jitter = quantiles(np.abs(now - before), 0.5)
        self._moving, self._usual, self._rng = moving, usual, rng

    def __call__(self, clips: Sequence[Piece], *, vary: bool) -> Iterator[Piece]:
        """Yield recordings that use each clip, and hold one fold's alone."""
        for fold in sorted({clip.fold for clip in clips}):
            own = [clip for clip in clips if clip.fold == fold]
            order = self._rng.permutation(max(len(own), _CLIPS_JOINED * (fold == NO_FOLD))) % len(
                own
            )
            for some in np.array_split(order, max(len(order) // _CLIPS_JOINED, 1)):
                chosen = [at_another_tempo(own[i], self._rng) if vary else own[i] for i in some]
                joined = self._join(chosen)
                yield self._led_in(joined, clips) if vary and len(some) < _CLIPS_JOINED else joined

    def with_pauses(self, piece: Piece, repeated: Array) -> Piece:
        """Return a copy in which some actions stop for a while on their way."""
        parts, spans, done = [], piece.spans.copy(), 0
        for index, (code, start, end, *_) in enumerate(piece.spans.tolist()):
            at = start + int(self._rng.uniform(0.25, 0.75) * (end - start))
            chance = _PAUSED_REPETITION if repeated[code] else _PAUSE
            pause = self._hold(piece.frames[at], code, chance)
            parts += [piece.frames[done:at], pause]
            spans["start"][index + 1 :] += len(pause)
            spans["end"][index:] += len(pause)
            done = at
        return piece._replace(frames=np.concatenate([*parts, piece.frames[done:]]), spans=spans)

    def _led_in(self, piece: Piece, clips: Sequence[Piece]) -> Piece:
        """Put any clip's end first: a fold of few clips has few changes of action of its own."""
        before = clips[int(self._rng.integers(len(clips)))].frames[-int(self._usual) :]
        frames, spans = np.concatenate([before, piece.frames]), piece.spans.copy()
        spans["start"] += len(before)
        spans["end"] += len(before)
        return piece._replace(frames=frames, spans=spans, lead_in=len(before))

    def _hold(self, frame: Array, code: int, chance: float) -> Array:
        """Return a frame held for a while with some jitter; or by chance, no frames."""
        rng = self._rng
        if not self._moving[code] or rng.random() > chance:
            return frame[None][:0]
        noise = rng.normal(size=(1 + int(rng.uniform(*_HOLDS) * self._usual), len(frame)))
        width = rng.uniform(0.3, 2)  # noise has often been smoothed
        noise = gaussian_filter1d(noise, width, axis=0) * 2 * width**0.5
        return frame + noise * self._jitter * np.exp(rng.uniform(-2, 1.5))

    def _join(self, clips: list[Piece]) -> Piece:
        rng, spans = self._rng, np.concatenate([clip.spans for clip in clips], dtype=SPAN)
        first, last = clips[0].frames, clips[-1].frames
        parts = [self._hold(first[rng.integers(len(first))], spans["code"][0], 2 * _REST)]
        for index, ((frames, *_), span) in enumerate(zip(clips, spans)):
            stays = span["code"] == spans["code"][index - 1] and not self._moving[span["code"]]
            if index and rng.random() < _GLIDE and not stays:
                ends = np.array([clips[index - 1].frames[-1], frames[0]])
                parts.append(stretch(ends, 2 + int(rng.random() * self._usual)))
            parts.append(self._hold(frames[0], span["code"], _REST))
            span["start"] = sum(map(len, parts))
            span["end"] = span["start"] + len(frames)
            parts += [frames, self._hold(frames[-1], span["code"], _REST)]
        parts.append(self._hold(last[rng.integers(len(last))], spans["code"][-1], 2 * _REST))
        return Piece(np.concatenate(parts), spans, False, True, clips[0].fold, clips[0].person)
