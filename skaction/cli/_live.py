"""Following a camera."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import click

from skaction.cli._model import Model
from skaction.cli._overlay import Caption, Picture, draw, video_writer
from skaction.cli._results import Action, Result, counted
from skaction.io import PoseEstimator, read_frames
from skaction.streaming import ActionStream


def watch(model: Model, camera: int, video: Path | None) -> Result:
    """Show and print a camera's actions until the user presses q or Ctrl-C."""
    fps, actions = model.fps, list[Action]()
    if fps is None:
        raise ValueError("A camera needs the model's frame rate. Fit the model again with --fps.")

    def report(segments: Iterable[tuple[object, int, int, float, float]]) -> None:
        for label, start, end, _, confidence in segments:
            actions.append(Action(label, start / fps, end / fps, confidence))
            click.echo(str(actions[-1]))

    with ExitStack() as stack:
        estimator = stack.enter_context(PoseEstimator())
        if estimator.skeleton != model.layout.skeleton:
            raise ValueError("A camera needs a model that was fitted on videos.")
        stream = ActionStream(model.pipeline, fps=fps)
        write = stack.enter_context(video_writer(video, fps)) if video else None
        show = stack.enter_context(_window())
        images = stack.enter_context(closing(read_frames(camera)))
        with suppress(KeyboardInterrupt):
            for image, time in images:
                state = stream.update(pose := estimator(image, time), time)
                report(state.finished)
                label = "" if state.label is None else str(state.label)
                caption = Caption(label, state.progress, counted(actions))
                picture = draw(image, pose, estimator.skeleton, caption)
                if write:
                    write(picture, time)
                if not show(picture):
                    break
    report(stream.finish())
    click.echo(f"camera {camera}: {counted(actions)}")
    return Result(str(video or f"camera {camera}"), fps, actions)


@contextmanager
def _window() -> Iterator[Callable[[Picture], bool]]:
    """Give a function that shows a picture, and says whether the user wants more."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        click.echo("There is no screen to show the camera on. Press Ctrl-C to stop.", err=True)
        yield lambda picture: True  # OpenCV would end the whole process
        return
    import cv2

    def show(picture: Picture) -> bool:
        cv2.imshow("skaction (q stops)", picture[..., ::-1])
        return cv2.waitKey(1) != ord("q")

    try:
        yield show
    finally:
        cv2.destroyAllWindows()
