"""Classifiers that compare a partial recording with labelled prototypes."""

from skaction.prototypes._nearest import NearestPrototypeClassifier

__all__ = ["NearestPrototypeClassifier"]
