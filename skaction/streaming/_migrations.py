"""Streams of older formats."""

import numpy as np

from skaction._core import State, step_through
from skaction.detection import ActionDetector, Segmenter, segmenter_from_format_2
from skaction.preprocessing import step_states_from_format_2
from skaction.streaming._clock import Clock
from skaction.streaming._source import FrameVectors, Source

_CODES, _FLOOR = 3, 5


def stream_from_format_1(state: State) -> None:
    """Format 1 had its own decoder, over a projection of the features.

    A detector learns from its projected prototypes and background, and catches up on the frames
    since the last final segment. The transformers start again from the last frame.
    """
    old, parts = state["_learnt"], state["_parts"]
    prototypes, codes = old["search"]["prototypes"], old["partial"][_CODES]
    idle = list(old["landmarks"][1][codes < 0])
    labels: list[object] = [*codes[: len(prototypes)].tolist(), *[[]] * len(idle)]
    detector = ActionDetector().fit([*prototypes, *idle], labels)
    if state["threshold_"] == old["thresholds"][0]:
        state["threshold_"] = detector.threshold_

    segmenter = Segmenter(detector.model_, parts["classes"], state["threshold_"], state["delay_"])
    now, ring = state.pop("n_frames"), state["_history"].get("points", np.empty((0, 0)))
    segmenter.miss(first := max(state["_search"][_FLOOR].item(), now - len(ring)))
    if first < now:
        segmenter.feed(ring[np.arange(first, now) % len(ring)].astype(float))
    if segmenter.sighting:
        segmenter.sighting.n_held = min(state["_n_missed"], detector.model_.patience)
    steps, last = parts["outer"] + parts["inner"], state["_last_frame"]
    vectors = FrameVectors(old["options"], old["objects"], old["centre"], old["directions"])
    source = Source(
        steps, vectors, parts["allow_nan"], parts["channels"], parts["width"], parts["columns"]
    )
    _keep(state, source, None if last is None else step_through(steps, None, last)[0], segmenter)


def stream_from_format_2(state: State) -> None:
    """Format 2 kept dicts, and held the last frame before its transformers, not after them."""
    if "_segmenter" in state:
        return  # it came from format 1
    parts, segmenter = state["_parts"], segmenter_from_format_2(state)
    vectors = parts["vectors"] and FrameVectors(**parts["vectors"])
    source = Source(**parts | {"vectors": vectors})
    step_states = step_states_from_format_2(source.steps, state["_state"]["_states"][0])
    if segmenter.sighting:
        last = np.array(state["_state"]["_last_frame"])
        segmenter.sighting.last_frame = source.step(step_states, last)[1]
    _keep(state, source, step_states, segmenter)


def _keep(state: State, source: Source, step_states: object, segmenter: Segmenter) -> None:
    """Replace all that is private."""
    clock = state["_clock"]
    if clock is not None:
        first, last, frame, count = clock
        clock = Clock(first, last, frame, bool(np.isnan(frame).all()), count)
    for name in [name for name in state if name.startswith("_")]:
        del state[name]
    state.update(_source=source, _step_states=step_states, _segmenter=segmenter, _clock=clock)
    state.update(_reader=None)
