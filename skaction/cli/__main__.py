"""``python -m skaction.cli``, for where the command is not on the path."""

from skaction.cli._app import main

if __name__ == "__main__":
    raise SystemExit(main())
