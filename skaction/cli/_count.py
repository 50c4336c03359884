"""Counting repetitions with no model."""

import math
from collections.abc import Sequence

import click
import pandas as pd

from skaction.cli._files import Outputs
from skaction.cli._inputs import Reading, Take, is_video, read_take
from skaction.cli._overlay import annotate, check_is_video
from skaction.cli._results import Action, Result, write_table
from skaction.movement import find_repetitions


def count(inputs: Sequence[str], reading: Reading, outputs: Outputs, angles: bool) -> None:
    """Print the repetitions in each input, and write the table and the video."""
    check_is_video(inputs[0], outputs)
    results = []
    for name in dict.fromkeys(inputs):
        take = read_take(name, reading)
        spans = find_repetitions(read_take(name, reading, take.fps).frames)
        click.echo(f"{name}: {len(spans)} repetitions")
        if take.fps is None and not (outputs.table or angles):
            continue
        fps = take.need_rate()
        actions = [Action("repetition", start / fps, end / fps, math.nan) for start, end in spans]
        notes = _ranges(take, reading, spans) if angles and spans else [""] * len(spans)
        for action, note in zip(actions, notes):
            click.echo(f"{action}{note}")
        if outputs.video:
            annotate(take, actions, outputs.video)
        results.append(Result(name, fps, actions))
    if outputs.table:
        write_table(results, outputs.table)


def _ranges(take: Take, reading: Reading, spans: list[tuple[int, int]]) -> list[str]:
    """Describe in each repetition the angle that moves most."""
    from skaction.movement import joint_angles

    if take.layout.skeleton is None:
        raise ValueError(f"Angles need a skeleton, which {take.name} lacks. Pass --skeleton.")
    # Angles in the image depend on where the camera stands.
    body = read_take(take.name, reading, take.fps, "world" if is_video(take.name) else "image")
    angles = joint_angles(body.frames, take.layout.skeleton)
    parts = [angles.iloc[start:end] for start, end in spans]
    name = pd.DataFrame([part.max() - part.min() for part in parts]).sum().idxmax()
    return [f"  {name} {p[name].min():.0f} to {p[name].max():.0f} degrees" for p in parts]
