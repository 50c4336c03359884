"""Names for the array types that the package passes around."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator

Array: TypeAlias = NDArray[Any]
#: What users pass as ``X``: see :func:`skaction._core.check_recordings`.
RecordingsLike: TypeAlias = Sequence[Any] | Array
#: What users pass as ``cv``.
SplitterLike: TypeAlias = int | BaseCrossValidator | Iterable[tuple[Array, Array]] | None
