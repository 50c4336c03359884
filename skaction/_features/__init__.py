"""Describing frames, of a body or of any signals, as tables of causal features."""

from skaction._features._describer import Describer
