"""Applying a saved model to files."""

import os
import warnings
from collections.abc import Sequence

import click

from skaction.cli._files import Outputs
from skaction.cli._inputs import Reading, Take, read_take
from skaction.cli._live import watch
from skaction.cli._model import Model
from skaction.cli._overlay import annotate, check_is_video
from skaction.cli._results import Action, Result, counted, write_table


def predict(model: Model, inputs: Sequence[str], reading: Reading, outputs: Outputs) -> None:
    """Print what the model finds in each input, and write the table and the video."""
    cameras = [name for name in inputs if name.isdecimal() and not os.path.exists(name)]
    if cameras and len(inputs) > 1:
        raise ValueError(f"{cameras[0]} is a camera's number, so it must be the only input.")
    if cameras:
        results = [watch(model, int(cameras[0]), outputs.video)]
    else:
        check_is_video(inputs[0], outputs)
        reading = reading._replace(skeleton=model.layout.skeleton)
        results = [_in_file(model, name, reading, outputs) for name in dict.fromkeys(inputs)]
    if outputs.table:
        write_table(results, outputs.table)


def _in_file(model: Model, name: str, reading: Reading, outputs: Outputs) -> Result:
    own = read_take(name, reading)
    take = read_take(name, reading, model.fps or own.fps).in_layout(model.layout, "the model")
    if own.fps is None and take.fps is not None:
        warnings.warn(f"{name} states no rate. It is taken as {take.fps:g} fps.", stacklevel=1)
    if outputs.table:
        take.need_rate()
    actions = _detect(model, take) if model.detects else _classify(model, take)
    if outputs.video:
        annotate(own, actions, outputs.video)
    return Result(name, own.fps or take.fps or 1, actions)


def _detect(model: Model, take: Take) -> list[Action]:
    fps = take.need_rate()
    (segments,) = model.pipeline.predict([take.frames])
    actions = [Action(s.label, s.start / fps, s.end / fps, s.confidence) for s in segments]
    click.echo("\n".join([f"{take.name}: {counted(actions)}", *map(str, actions)]))
    return actions


def _classify(model: Model, take: Take) -> list[Action]:
    (chances,) = model.pipeline.predict_proba([take.frames])
    label, confidence = str(model.pipeline.classes_[chances.argmax()]), float(chances.max())
    click.echo(f"{take.name}: {label}  {confidence:.0%}")
    return [Action(label, 0, len(take.frames) / take.fps, confidence)] if take.fps else []
