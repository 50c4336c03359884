"""Describing frames, of a body or of any signals, as tables of causal features."""

from skaction._features._bodies import Body, learn_body
from skaction._features._describer import Describer
from skaction._features._migrations import (
    describer_from_format_1,
    describer_from_format_2,
    states_from_format_2,
)
from skaction._features._signals import Signals, learn_signals
