"""Recordings with annotations in other files, matched by name."""

import statistics
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from skaction.cli._examples import VIDEO_RATE, Example, Examples, Span, files_below, load
from skaction.cli._inputs import Reading, Take, read_take, with_progress
from skaction.io import read_segments


def from_segments(
    folder: Path,
    pattern: str | None,
    sources: Sequence[Path],
    tier: Sequence[str] | None,
    reading: Reading,
) -> Examples:
    """Load the recordings that the annotations name. Others are unlabelled, and are left out."""
    annotations = [file for source in sources for file in _annotation_files(source)]
    subjects = _subjects(folder, pattern, reading)
    own = {file.resolve() for file in annotations}
    owners = _match(annotations, [path for path in subjects if path.resolve() not in own], tier)
    takes = [read_take(str(path), reading) for path in with_progress(owners, "Reading")]
    fps = reading.fps or statistics.median_low(take.need_rate() for take in takes)
    # Annotations may count a file's own frames, so they are read at its rate, and then scaled.
    wanted = {(file, take.need_rate()) for take, (file, _) in zip(takes, owners.values())}
    tables = {(file, rate): read_segments(file, rate, tier) for file, rate in wanted}
    items = []
    for take, (path, (file, key)) in zip(takes, owners.items()):
        frames = read_take(take.name, reading, fps).in_layout(takes[0].layout, takes[0].name).frames
        spans = _scaled(tables[file, take.need_rate()][key], take, fps, len(frames))
        items.append(Example(take.name, frames, spans, subjects[path]))
    if len({type(label) for item in items for label, _, _ in item.spans}) > 1:  # 1 and "hop"
        items = [i._replace(truth=[(str(s[0]), s[1], s[2]) for s in i.spans]) for i in items]
    return Examples(items, fps, takes[0].layout, for_detector=True)


def _annotation_files(source: Path) -> list[Path]:
    files = sorted(source.rglob("*.eaf")) if source.is_dir() else [source]
    if not files:
        raise ValueError(f"{source} holds no .eaf file.")
    return files


def _subjects(folder: Path, pattern: str | None, reading: Reading) -> dict[Path, str | None]:
    """Return the files that could be meant, and who is in each."""
    if pattern is None:
        return dict.fromkeys(files_below(folder))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* files do not match")  # such as the annotations
        found = load(folder, pattern, reading._replace(fps=reading.fps or VIDEO_RATE))
    subjects = [None] * len(found.data) if found.groups is None else [*map(str, found.groups)]
    return dict(zip(map(Path, found.filenames), subjects))


def _match(
    annotations: list[Path], files: list[Path], tier: Sequence[str] | None
) -> dict[Path, tuple[Path, str]]:
    """Return for each annotated recording the file of its annotations, and its name in there."""
    by_stem = defaultdict(list)
    for path in files:
        by_stem[_plain(path.stem)].append(path)
    owners: dict[Path, tuple[Path, str]] = {}
    for annotation in annotations:
        for key in read_segments(annotation, VIDEO_RATE, tier):
            written = PureWindowsPath(_plain(key))  # which takes both kinds of slash
            candidates = by_stem[written.name] or by_stem[written.stem]
            if not candidates:
                raise ValueError(f"{annotation} names {key}, but the folder has no such recording.")
            scores = [_likeness(written, path) for path in candidates]
            best, *equal = (path for path, s in zip(candidates, scores) if s == max(scores))
            if equal:
                raise ValueError(f"{key} may be {best} or {equal[0]}. Choose with --pattern.")
            if best in owners:
                raise ValueError(
                    f"{best} is labelled twice: in {owners[best][0]} and {annotation}."
                )
            owners[best] = annotation, key
    if not owners:
        raise ValueError(f"{annotations[0]} names no labelled recording.")
    return owners


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()  # macOS stores accents apart


def _likeness(written: PureWindowsPath, path: Path) -> tuple[int, bool]:
    """Rank a file of the right stem by the folders that agree, and then by its suffix."""
    pairs = zip(reversed(written.parent.parts), reversed(path.absolute().parent.parts))
    agree = [a == _plain(b) for a, b in pairs]
    return [*agree, False].index(False), written.name == _plain(path.name)


def _scaled(spans: list[Span], take: Take, fps: float, n_frames: int) -> list[Span]:
    """Bring spans to the model's rate. One may overrun by a second, as a video's sound does."""
    scale, scaled = fps / take.need_rate(), []
    for label, first, last in spans:
        start, end = round(first * scale), round(last * scale)
        if start >= n_frames or end > n_frames + fps:
            raise ValueError(
                f"{take.name} lasts {n_frames / fps:.1f} s, but {label!r} ends at {end / fps:.1f} "
                "s. Times are in seconds, unless the columns are named start_frame and end_frame."
            )
        scaled.append((label, start, min(max(end, start + 1), n_frames)))
    return scaled
