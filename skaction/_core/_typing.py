"""Names for the array types that the package passes around."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: What users pass as ``X``: see :func:`skaction._core.check_recordings`.
RecordingsLike: TypeAlias = Sequence[Any] | Array
