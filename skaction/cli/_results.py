"""What was found in a recording, and how it is printed and written."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from skaction.cli._files import replacing
from skaction.io import write_segments


class Action(NamedTuple):
    """An action, from ``start`` to ``end`` in seconds. A confidence of NaN is unknown."""

    label: object
    start: float
    end: float
    confidence: float

    def __str__(self) -> str:
        sure = f"  {self.confidence:.0%}" if self.confidence >= 0 else ""
        return f"{self.start:8.2f} to {self.end:.2f} s  {self.label}{sure}"


class Result(NamedTuple):
    """The actions in an input, and the input's own frame rate."""

    name: str
    fps: float
    actions: list[Action]


def counted(actions: Iterable[Action]) -> str:
    """Return a text such as ``2 x jump, 9 x squat``."""
    counts = Counter(str(action.label) for action in actions)
    return ", ".join(f"{count} x {label}" for label, count in sorted(counts.items())) or "nothing"


def write_table(results: Sequence[Result], path: Path) -> None:
    """Write seconds, or for Label Studio each video's own frames."""
    segments = {}
    for name, own_rate, actions in results:
        fps = own_rate if path.suffix.lower() == ".json" else 1000
        segments[name] = [
            (label, round(start * fps), max(round(end * fps), round(start * fps) + 1), 0.0, sure)
            for label, start, end, sure in actions
        ]
    with replacing(path) as draft:
        write_segments(segments, draft, fps=1000)
    click.echo(f"Wrote {path}")
