"""Classifiers that compare a partial recording with labelled prototypes."""

from skaction.prototypes._calibrated import CalibratedEarlyClassifier
from skaction.prototypes._commit import Decision, decide
from skaction.prototypes._kernel import PrototypeKernelClassifier
from skaction.prototypes._nearest import NearestPrototypeClassifier
from skaction.prototypes._prefix import PrefixClassifier

__all__ = [
    "CalibratedEarlyClassifier",
    "Decision",
    "NearestPrototypeClassifier",
    "PrefixClassifier",
    "PrototypeKernelClassifier",
    "decide",
]
