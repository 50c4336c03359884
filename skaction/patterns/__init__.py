"""Histograms of frequent patterns, and the χ² support vector classifier that reads them."""

from skaction.patterns._svc import Chi2SVC
from skaction.patterns._transformer import HoPTransformer

__all__ = ["Chi2SVC", "HoPTransformer"]
