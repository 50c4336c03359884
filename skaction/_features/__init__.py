"""Describing frames, of a body or of any signals, as tables of causal features."""

from skaction._features._bodies import Body, Build, learn_body
from skaction._features._describer import Describer
from skaction._features._making import make_describer
from skaction._features._signals import Filters, Signals, learn_signals
