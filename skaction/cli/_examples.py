"""Labelled recordings to learn from: clips, sets of repetitions, or files with segments."""

import statistics
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, TypeAlias

import click
from sklearn.utils import Bunch

from skaction.cli._inputs import Frames, Layout, Reading, Take, is_video, read_take, with_progress
from skaction.datasets import make_gestures
from skaction.io import load_folder, read_segments
from skaction.movement import find_repetitions

Span: TypeAlias = tuple[str | int, int, int]
#: Phones and cameras differ in their rates, so all videos are brought to this one.
_VIDEO_RATE = 30.0
#: A single action may look like two repetitions, as a swing there and back does.
_FEWEST_REPETITIONS = 3
_NO_RECORDINGS = (".eaf", ".pfsx", ".bak", ".boris", ".skops")


class Example(NamedTuple):
    """A recording, with a clip's label or with the spans of the actions in it."""

    name: str
    frames: Frames
    truth: str | list[Span]
    subject: str | None

    @property
    def spans(self) -> list[Span]:
        """The actions, of which a clip has one."""
        return [(self.truth, 0, len(self.frames))] if isinstance(self.truth, str) else self.truth


class Examples(NamedTuple):
    """Recordings of one rate and layout, for a classifier or for a detector."""

    items: list[Example]
    fps: float | None
    layout: Layout
    for_detector: bool


def generated_clips() -> Examples:
    """Return gestures that need no file."""
    click.echo("No folder was given, so these are generated gestures.")
    return _from_bunch(make_gestures(120, n_classes=6, n_subjects=5))


def from_folder(folder: Path, pattern: str | None, reading: Reading) -> Examples:
    """Load clips, whose labels are in their paths, or tables that have a column of labels."""
    fps = reading.fps or (_VIDEO_RATE if _mostly_videos(folder) else None)
    found = _load(folder, pattern or "{label}/*", reading._replace(fps=fps))
    if found.target is None and found.get("segments") is None:
        raise ValueError("The pattern needs {label}, unless the tables have a column of labels.")
    return _from_bunch(found)


def _mostly_videos(folder: Path) -> bool:
    files = _files_below(folder)
    return 2 * sum(map(is_video, files)) > len(files)


def _files_below(folder: Path) -> list[Path]:
    visible = (path for path in sorted(folder.rglob("[!.]*")) if path.is_file())
    return [path for path in visible if path.suffix.lower() not in _NO_RECORDINGS]


def _load(folder: Path, pattern: str, reading: Reading) -> Bunch:
    on_error = "skip" if reading.skip_unreadable else "raise"
    return load_folder(folder, pattern, reading.fps, on_error=on_error, skeleton=reading.skeleton)


def _from_bunch(found: Bunch) -> Examples:
    unknown, labelled = [None] * len(found.data), found.target is not None
    truths = (
        [str(found.target_names[code]) for code in found.target] if labelled else found.segments
    )
    subjects = unknown if found.groups is None else [*map(str, found.groups)]
    names = map(str, found.get("filenames", range(len(found.data))))
    layout = Layout(found.data[0].shape[1:], found.skeleton, found.get("names"), found.get("unit"))
    items = [*map(Example, names, found.data, truths, subjects)]
    return Examples(items, found.fps, layout, for_detector=not labelled)


def as_repetitions(examples: Examples) -> Examples:
    """Cut each set into its repetitions. A file that has hardly any is one example."""
    if examples.for_detector:
        raise ValueError("--repeated needs {label} in the pattern.")
    items = []
    for item in with_progress(examples.items, "Finding repetitions"):
        spans: list[Span] = [(str(item.truth), *span) for span in find_repetitions(item.frames)]
        if len(spans) >= _FEWEST_REPETITIONS:
            click.echo(f"{item.name}: {len(spans)} repetitions")
            items.append(item._replace(truth=spans))
        else:
            click.echo(f"{item.name}: no repetitions, so it is taken as a single one")
            items.append(item)
    return examples._replace(items=items, for_detector=True)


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
        frames = take.in_layout(takes[0].layout, takes[0].name).at_rate(fps)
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
        return dict.fromkeys(_files_below(folder))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* files do not match")  # such as the annotations
        found = _load(folder, pattern, reading._replace(fps=reading.fps or _VIDEO_RATE))
    subjects = [None] * len(found.data) if found.groups is None else [*map(str, found.groups)]
    return dict(zip(map(Path, found.filenames), subjects))


def _match(
    annotations: list[Path], files: list[Path], tier: Sequence[str] | None
) -> dict[Path, tuple[Path, str]]:
    """Return for each annotated recording the file of its annotations, and its name in there."""
    by_stem = defaultdict(list)
    for path in files:
        by_stem[path.stem.casefold()].append(path)
    owners: dict[Path, tuple[Path, str]] = {}
    for annotation in annotations:
        for key in read_segments(annotation, _VIDEO_RATE, tier):
            written = PureWindowsPath(key.casefold())  # which takes both kinds of slash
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


def _likeness(written: PureWindowsPath, path: Path) -> tuple[int, bool]:
    """Rank a file of the right stem by the folders that agree, and then by its suffix."""
    pairs = zip(reversed(written.parent.parts), reversed(path.absolute().parent.parts))
    agree = [a == b.casefold() for a, b in pairs]
    return [*agree, False].index(False), written.name == path.name.casefold()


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
