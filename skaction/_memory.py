"""The limit on what one request may allocate."""

#: No single table or result may be larger. It holds a path between two recordings of 23,000 frames.
MAX_BYTES = 8 * 2**30


def check_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse, before anything is allocated, a request above the limit."""
    if n_bytes > MAX_BYTES:
        raise MemoryError(
            f"{what} needs {n_bytes / 2**30:,.1f} GiB, above the limit of "
            f"{MAX_BYTES / 2**30:g} GiB. {remedy}"
        )
