"""The limit on what one request may allocate."""

import numpy as np

#: No single table or result may be larger. It holds a path between recordings of 32,000 frames.
MAX_BYTES = 8 * 2**30
_ALWAYS_FITS = 2**26


def check_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse, before any work is done, a request above the limit or above the process's own."""
    need = f"{what} needs {n_bytes / 2**30:,.1f} GiB" if n_bytes > _ALWAYS_FITS else ""
    if n_bytes > MAX_BYTES:
        raise MemoryError(f"{need}, above the limit of {MAX_BYTES / 2**30:g} GiB. {remedy}")
    if need:
        try:
            np.empty(int(n_bytes), np.uint8)  # only reserved, never touched
        except MemoryError:
            raise MemoryError(f"{need}, more than this process may have. {remedy}") from None
