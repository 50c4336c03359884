"""The options that several subcommands share, and the library's parameters that they stand for."""

import re
from pathlib import Path

import click

#: The library's parameters in a message, and the options that stand for them here.
_AS_OPTIONS = {
    r"on_error='skip'": "--skip-unreadable",
    r"\b(from_)?fps=": "--fps",
    r"(?:columns=)?\{'([^']*)': (?:'([^']*)'|None)\}": r'--column "\1=\2"',
    r"(?:columns=)?\{(\d+): (?:'([^']*)'|None)\}": r"--column \1=\2",
    r"; columns=\{\} takes every column as a feature": "",
    r"\bcolumns=": "--column",
    r"\b(tier|skeleton|person|source)=(?=\S*\w)": r"--\1 ",
    r"\b(tier|skeleton|person|source)=": r"--\1",
}


def in_command_terms(message: str) -> str:
    """Return one of the library's messages as one line that names options."""
    for parameter, option in _AS_OPTIONS.items():
        message = re.sub(parameter, option, message)
    return " ".join(message.split())


def _new_names(
    context: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str | int, str | None] | None:
    """Turn ``OLD=NEW`` into the readers' ``columns``."""
    names: dict[str | int, str | None] = {}
    for old, sign, new in (pair.rpartition("=") for pair in pairs):
        if not sign or not old:
            raise click.BadParameter("write OLD=NEW, or OLD= to leave a column out.")
        names[int(old) if old.isdecimal() else old] = new or None
    return names or None


FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)

pattern = click.option(
    "--pattern",
    metavar="P",
    help='The paths below FOLDER, such as "{label}/{subject}_*.csv".  [default: "{label}/*"]',
)
skeleton = click.option(
    "--skeleton", metavar="NAME", help="The layout, such as coco, where files name no joints."
)
person = click.option("--person", metavar="ID", help="Whom to follow.  [default: the largest]")
skip_unreadable = click.option(
    "--skip-unreadable", is_flag=True, help="Leave out clips that cannot be read."
)
table = click.option(
    "--table",
    type=NEW_FILE,
    help="Write the results as .csv, ELAN's .eaf or Label Studio's .json.",
)
video = click.option(
    "--video", type=NEW_FILE, help="Write an .mp4 with skeleton, label, progress and count."
)
overwrite = click.option("--overwrite", is_flag=True, help="Replace files that exist.")
fps = click.option(
    "--fps",
    type=click.FloatRange(0, min_open=True),
    metavar="RATE",
    help="Frames a second, where files state no rate, or several.",
)
source = click.option(
    "--source", metavar="NAME", help="What wrote the files, such as vicon.  [default: guessed]"
)
columns = click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_new_names,
    metavar="OLD=NEW",
    help="Rename a column of the recordings, as in Zeit=time_ms. OLD= leaves it out.",
)
