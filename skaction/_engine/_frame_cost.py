"""The options that define the cost between two frames."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from skaction._core import AllowNan, Array, check_choice, check_number
from skaction._engine._distances import CHANNEL_PLANES, Channels, Fusion

#: The columns of one channel.
Columns: TypeAlias = Sequence[int] | slice | Array
FRAME_COSTS = ("euclidean", "sqeuclidean", "cosine")
FRAME_OPTIONS = ("frame_cost", "channels", "channel_weights", "class_columns", "class_penalty")
_ONE_CHANNEL = {root: Fusion(root) for root in (False, True)}


class FrameCost:
    """Checked ``frame_cost`` and channel options, which :func:`align` describes."""

    def __init__(
        self,
        frame_cost: str = "euclidean",
        channels: Sequence[Columns] | None = None,
        channel_weights: Sequence[float] | None = None,
        class_columns: Sequence[int] | None = None,
        class_penalty: float = 2.0,
    ) -> None:
        self.name = check_choice(frame_cost, "frame_cost", FRAME_COSTS)
        self.fusion = _ONE_CHANNEL[frame_cost == "euclidean"]
        self.channels: list[list[int]] = []
        if channels is None:
            if channel_weights is not None or class_columns is not None:
                raise ValueError("channel_weights and class_columns need channels. Give channels.")
            return
        self.channels = [
            _check_columns(group, f"channels[{i}]") for i, group in enumerate(channels)
        ]
        weights = _check_weights(channel_weights, len(self.channels))
        classes = (
            set() if class_columns is None else set(_check_columns(class_columns, "class_columns"))
        )
        if stray := classes.difference(*self.channels):
            raise ValueError(f"class_columns {sorted(stray)} are in no channel. Add them to one.")
        #: The columns of each channel's features, and of its classes.
        self.groups = [
            ([k for k in group if k not in classes], [k for k in group if k in classes])
            for group in self.channels
        ]
        bounds, start = [], 0
        for index, (values, codes) in enumerate(self.groups):
            if not values:
                raise ValueError(f"channels[{index}] has no features besides class columns.")
            stop = start + len(values) + (frame_cost == "cosine")
            bounds.append((start, stop, stop + len(codes)))
            start = stop + len(codes)
        penalty = check_number(class_penalty, "class_penalty", low=1)
        layout = Channels(np.array(bounds, np.intp), weights, penalty)
        self.fusion = Fusion(self.fusion.root, layout, CHANNEL_PLANES)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "FrameCost":
        """Return the frame cost that some of an estimator's options describe."""
        return cls(**{name: options[name] for name in FRAME_OPTIONS})

    @property
    def allow_nan(self) -> AllowNan:
        """Where checked frames may hold NaN: in whole channels."""
        return self.channels

    def prepare(self, frames: Array) -> Array:
        """Return checked frames with the columns that the kernels compare."""
        if not self.channels:
            return self._embed(frames)
        if (last := max(map(max, self.channels))) >= frames.shape[1]:
            raise ValueError(
                f"channels name column {last}, but a frame has {frames.shape[1]} features. "
                "Columns count from 0."
            )
        return np.hstack(
            [
                part
                for values, codes in self.groups
                for part in (self._embed(frames[:, values]), frames[:, codes])
            ]
        )

    def _embed(self, frames: Array) -> Array:
        """For the cosine cost, place frames where their squared distance is 1 - cos.

        A zero frame has no direction. It gets an axis of its own, so it costs 1 against any other
        frame and 0 against another zero frame.
        """
        if self.name != "cosine":
            return frames
        frames = np.ascontiguousarray(frames)  # so that sums round alike in any memory order
        norms = np.sqrt((frames * frames).sum(axis=1, keepdims=True))
        zero = norms == 0
        return np.hstack([frames / (norms + zero), zero]) * np.sqrt(0.5)


def _check_columns(group: Any, name: str) -> list[int]:
    if isinstance(group, slice) and group.stop is not None:
        group = range(group.start or 0, group.stop, group.step or 1)
    if np.ndim(group) != 1 or not len(group):
        raise ValueError(f"{name} is {group!r}, but it must list columns, as [0, 1, 2] does.")
    return [check_number(column, f"A column of {name}", low=0, integer=True) for column in group]


def _check_weights(weights: Sequence[float] | None, n_channels: int) -> Array:
    if not n_channels:
        raise ValueError("channels is empty. Give groups of columns, or None for the whole frame.")
    if weights is None:
        return np.ones(n_channels)
    if np.shape(weights) != (n_channels,):
        raise ValueError(
            f"channel_weights is {weights!r}, but there are {n_channels} channels. Give one "
            "weight a channel."
        )
    checked = np.array([check_number(weight, "A channel weight", low=0) for weight in weights])
    if not checked.any():
        raise ValueError("All channel_weights are 0. Make at least one positive.")
    return checked
