"""The ``skaction`` command, a thin layer over the library's public names."""

from skaction.cli._app import main

__all__ = ["main"]
