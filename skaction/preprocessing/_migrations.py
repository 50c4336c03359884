"""The live states of transformers in older formats."""

from collections.abc import Sequence

from skaction._body import cleaner_state_from_format_2
from skaction._core import flatten_steps
from skaction.preprocessing._compose import FrameUnion
from skaction.preprocessing._pose import PoseFeatures


def step_states_from_format_2(steps: Sequence[object], states: tuple | None) -> tuple | None:
    """Return the states of a chain of causal transformers, from those in a format-2 stream."""
    return states and tuple(map(_state_from_format_2, steps, states))


def _state_from_format_2(step: object, state: tuple) -> object:
    if isinstance(step, FrameUnion):
        chains = [[inner for _, inner in flatten_steps(own)] for _, own in step.transformers_]
        return tuple(map(step_states_from_format_2, chains, state))
    if isinstance(step, PoseFeatures) and step.skeleton_ is not None:
        return cleaner_state_from_format_2(state[0]), *state[1:]
    return state
