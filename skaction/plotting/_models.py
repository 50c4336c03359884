"""Taking input through a fitted pipeline, up to the step that a display shows."""

from collections.abc import Iterable
from typing import Any


def transform_with(steps: Iterable[tuple[str, Any]], X: Any) -> Any:
    """Return ``X`` after each of the named, fitted transformers."""
    for _, step in steps:
        X = step.transform(X)
    return X
