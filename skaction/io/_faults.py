"""How the faults of a file are told."""

import os


class naming:
    """Within it, say which source is at fault. Errors of programming pass as they are."""

    def __init__(self, source: str, what: str) -> None:
        self.source, self.what = source, what

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        unnamed = isinstance(error, OSError) and not error.filename
        if not unnamed and not isinstance(error, ValueError | MemoryError):
            return
        cause = str(error)
        if os.path.isfile(self.source) and not os.path.getsize(self.source):
            cause = "it is empty."
        elif isinstance(error, UnicodeError):
            cause = f"it is not text in this encoding ({error}). Save as UTF-8, or pass encoding=."
        named = MemoryError if isinstance(error, MemoryError) else ValueError
        raise named(f"{self.source} cannot be read as {self.what}: {cause}") from error


class parsing:
    """Put it around a library's parser alone, to take that parser's errors for a damaged file.

    They are ``ValueError``, ``EOFError``, ``OSError`` without a file's name, and the ``kinds``.
    """

    def __init__(self, *kinds: type[Exception]) -> None:
        self.kinds: tuple[type[Exception], ...] = (ValueError, EOFError, OSError, *kinds)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, self.kinds) or getattr(error, "filename", None):
            return
        if "allow_pickle" in (cause := str(error) or type(error).__name__):
            raise ValueError(
                "it holds pickled objects, which can run code. Save numbers."
            ) from error
        raise ValueError(
            f"{cause.rstrip('.')}. It may be cut short, or in another format."
        ) from error
