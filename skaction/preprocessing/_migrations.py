"""The live states of transformers in older formats."""

from collections.abc import Sequence

from skaction._body import Size, cleaner_state_from_format_2
from skaction._core import flatten_steps
from skaction.preprocessing._compose import FrameUnion
from skaction.preprocessing._pose import PoseFeatures, PoseState


def step_states_from_format_2(steps: Sequence[object], states: tuple | None) -> tuple | None:
    """Return the states of a chain of causal transformers, from those in a format-2 stream."""
    return states and tuple(map(_state_from_format_2, steps, states))


def _state_from_format_2(step: object, state: tuple) -> object:
    if isinstance(step, FrameUnion):
        chains = [[inner for _, inner in flatten_steps(own)] for _, own in step.transformers_]
        return tuple(map(step_states_from_format_2, chains, state))
    if not isinstance(step, PoseFeatures):
        return state
    if step.skeleton_ is None:
        return PoseState(None, Size(), *state)
    cleaning, size, smoothed = state
    cleaning = cleaner_state_from_format_2(cleaning, step._cleaner)
    return PoseState(cleaning, Size(float(size[0]), int(size[1])), *smoothed)
