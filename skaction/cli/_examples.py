"""Labelled recordings to learn from: clips, sets of repetitions, or tables with labels."""

from pathlib import Path
from typing import NamedTuple, TypeAlias

import click
from sklearn.utils import Bunch

from skaction.cli._inputs import Frames, Layout, Reading, is_video, with_progress
from skaction.datasets import make_gestures
from skaction.io import load_folder
from skaction.movement import find_repetitions

Span: TypeAlias = tuple[str | int, int, int]
#: Phones and cameras differ in their rates, so all videos are brought to this one.
VIDEO_RATE = 30.0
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
    return _from_bunch(make_gestures(160, n_classes=10, noise=0.03, style=0.8))


def from_folder(folder: Path, pattern: str | None, reading: Reading) -> Examples:
    """Load clips, whose labels are in their paths, or tables that have a column of labels."""
    fps = reading.fps or (VIDEO_RATE if _mostly_videos(folder) else None)
    found = load(folder, pattern or "{label}/*", reading._replace(fps=fps))
    if found.target is None:
        if found.segments is None:
            raise ValueError("The pattern needs {label}, unless the tables have a label column.")
        for name, spans in zip(found.filenames, found.segments):
            if spans is None:
                raise ValueError(f"{name} has no label column, which the other tables have.")
    return _from_bunch(found)


def _mostly_videos(folder: Path) -> bool:
    files = files_below(folder)
    return 2 * sum(map(is_video, files)) > len(files)


def files_below(folder: Path) -> list[Path]:
    """Return the files that may be recordings."""
    visible = (path for path in sorted(folder.rglob("[!.]*")) if path.is_file())
    return [path for path in visible if path.suffix.lower() not in _NO_RECORDINGS]


def load(folder: Path, pattern: str, reading: Reading) -> Bunch:
    """Call ``load_folder`` with the command's options."""
    on_error = "skip" if reading.skip_unreadable else "raise"
    return load_folder(
        folder,
        pattern,
        reading.fps,
        on_error=on_error,
        source=reading.source,
        skeleton=reading.skeleton,
        columns=reading.columns,
        background=reading.background,
    )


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
