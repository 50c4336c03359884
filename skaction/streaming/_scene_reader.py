"""A tracker's detections as the frames of a pipeline that starts with ``SceneFeatures``."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from skaction._core import Array, part
from skaction._scenes import Detection, Scene
from skaction.preprocessing import SceneFeatures, SceneHistory

#: What is in view in one frame. With ``None``, nobody is.
Detections: TypeAlias = Iterable[Detection] | None


@part("SceneReader")
@dataclass(frozen=True)
class SceneReader:
    """A fitted transformer, and what it keeps of the frames so far."""

    features: SceneFeatures
    #: Whether the next step takes the NaN that stand for no object yet.
    takes_nan: bool
    #: The state before the first frame, and after the latest; ``None`` is the transformer's own.
    first: SceneHistory | None = None
    latest: SceneHistory | None = None

    def filmed(self, fps: float | None, up: str | None, scale: float | None) -> Self:
        """Return a reader of scenes that are filmed so. ``None`` is as in training."""
        return replace(self, first=self.features.start(fps, up, scale), latest=None)

    def anew(self) -> Self:
        """Return a reader that has seen no frame."""
        return replace(self, latest=None)

    def read(self, frames: Sequence[Detections]) -> tuple[Self, Array, Array]:
        """Return the reader after some frames, their rows, and which count as out of view."""
        state, rows = self.latest or self.first, []
        for detections in frames:
            state, row = self.features.step_detections(state, detections)
            rows.append(row)
        table = np.array(rows) if rows else np.empty((0, self.features.n_features_out_))
        absent = np.array([each is None for each in frames], bool) | self._unusable(table)
        return replace(self, latest=state), table, absent

    def read_whole(self, scene: Scene) -> tuple[Array, Array]:
        """Return the same for a scene, which knows how it was filmed."""
        (table,) = self.features.transform([scene])
        return table, self._unusable(table)

    def warm_up(self) -> None:
        """Run the transformer's kernels on a made-up frame."""
        place = np.zeros(self.features.n_dims_)
        seen = [Detection("a", "hand", place, "joint"), Detection("b", "cup", place + 1, "object")]
        self.anew().read([seen, seen])

    def _unusable(self, table: Array) -> Array:
        return np.asarray(np.isnan(table).any(axis=1) & (not self.takes_nan))


def list_frames(frames: object, name: str) -> list[list[Detection] | None]:
    """Return the detections of each frame of a scene, or of a list of frames."""
    if isinstance(frames, Scene):
        return [frames.detections(index) for index in range(frames.n_frames)]
    listed: list[Any] = list(frames) if isinstance(frames, Iterable) else [frames]
    if any(isinstance(each, Detection) or not isinstance(each, Iterable | None) for each in listed):
        raise ValueError(
            f"{name} must hold a list of skaction.Detection for each frame, since the model starts "
            "with SceneFeatures. Give update one such list, and extend or spot a list of them, or "
            "a Scene."
        )
    return [None if each is None else list(each) for each in listed]
