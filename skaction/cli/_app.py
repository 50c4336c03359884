"""The subcommands and their options. Each imports its work late, so that ``--help`` is quick."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from skaction.cli import _options

_BAD_INPUT = (ValueError, OSError, ImportError, MemoryError)


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="skaction")
@click.pass_context
def command(context: click.Context) -> None:
    """Learn actions from recordings or videos, and then name, find and count them.

    \b
    Example:
      skaction fit videos --repeated --out gym.skops
      skaction predict gym.skops new.mp4 --table found.csv --video found.mp4
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


@command.command()
@click.argument("folder", type=_options.FOLDER, required=False)
@_options.pattern
@_options.fps
@_options.source
@_options.columns
@_options.skeleton
@_options.skip_unreadable
def evaluate(folder: Path | None, pattern: str | None, **reading: Any) -> None:
    """Show how early clips are named right.

    Each file in FOLDER is a clip of one action. Each subject is tested by a model that has not seen
    them. Without FOLDER, it runs on generated gestures.

    \b
    Example:
      skaction evaluate clips --pattern "{label}/{subject}_*.csv"
    """
    from skaction.cli import _evaluate, _examples, _inputs

    if folder is None:
        _evaluate.show_accuracy(_examples.generated_clips())
    else:
        _evaluate.show_accuracy(_examples.from_folder(folder, pattern, _inputs.Reading(**reading)))


@command.command()
@click.argument("folder", type=_options.FOLDER)
@click.option(
    "--out", type=_options.NEW_FILE, required=True, metavar="MODEL", help="Where to save it."
)
@_options.pattern
@click.option(
    "--segments",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    metavar="FILE",
    help="When each action starts and ends, in seconds: a table, or a file of ELAN, BORIS or "
    "Label Studio. It may be repeated, or be a folder of .eaf files.",
)
@click.option("--tier", multiple=True, metavar="NAME", help="ELAN's tier, or BORIS's subject.")
@click.option(
    "--background",
    multiple=True,
    metavar="LABEL",
    help="In the tables' own column of labels, one that means no action, such as 0.",
)
@click.option("--repeated", is_flag=True, help="Each file is a set of repetitions of its label.")
@_options.fps
@_options.source
@_options.columns
@_options.skeleton
@_options.skip_unreadable
@_options.overwrite
def fit(
    folder: Path,
    out: Path,
    pattern: str | None,
    segments: tuple[Path, ...],
    tier: tuple[str, ...],
    repeated: bool,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Learn from the files in FOLDER, and save a model.

    From clips of one action each, it makes a classifier. With --segments, it makes a detector of
    actions in long recordings, and with --repeated a counter. It prints a score on held-out data.

    \b
    Examples:
      skaction fit clips --pattern "{label}/{subject}_*.csv" --out clips.skops
      skaction fit takes --segments labels.csv --out detector.skops
      skaction fit videos --repeated --out counter.skops
    """
    if segments and repeated:
        raise click.UsageError("Give --segments or --repeated, but not both.")
    if tier and not segments:
        raise click.UsageError("--tier needs --segments.")
    from skaction.cli import _annotated, _examples, _files, _fit, _inputs

    _files.check_new(out, overwrite, inputs=segments)
    how = _inputs.Reading(**reading)
    if segments:
        examples = _annotated.from_segments(folder, pattern, segments, tier or None, how)
    else:
        examples = _examples.from_folder(folder, pattern, how)
    _fit.fit_and_save(_examples.as_repetitions(examples) if repeated else examples, out)


@command.command()
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@_options.table
@_options.video
@_options.fps
@_options.source
@_options.columns
@_options.person
@_options.overwrite
def predict(
    model: Path,
    inputs: tuple[str, ...],
    table: Path | None,
    video: Path | None,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Name, find or count actions with a saved MODEL.

    An INPUT is a recording's file, a video, or a camera's number. A camera is shown live until you
    press q or Ctrl-C.

    \b
    Examples:
      skaction predict detector.skops monday.csv tuesday.csv --table found.csv
      skaction predict counter.skops squats.mp4 --video counted.mp4
      skaction predict counter.skops 0
    """
    from skaction.cli import _files

    outputs = _files.Outputs(table, video).checked(inputs, overwrite, model)
    from skaction.cli import _inputs, _model, _predict

    _predict.predict(_model.load(model), inputs, _inputs.Reading(**reading), outputs)


@command.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@_options.table
@_options.video
@click.option("--angles", is_flag=True, help="Also show the range of the joint that moves most.")
@_options.fps
@_options.source
@_options.columns
@_options.skeleton
@_options.person
@_options.overwrite
def count(
    inputs: tuple[str, ...],
    table: Path | None,
    video: Path | None,
    angles: bool,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Count repetitions, with no model.

    An INPUT is a recording's file or a video, of one repeated movement.

    \b
    Example:
      skaction count squats.mp4 --table repetitions.csv
    """
    from skaction.cli import _files

    outputs = _files.Outputs(table, video).checked(inputs, overwrite)
    from skaction.cli import _count, _inputs

    _count.count(inputs, _inputs.Reading(**reading), outputs, angles)


@command.command("warm-up")
def warm_up() -> None:
    """Compile now, so that later commands start quickly.

    It is needed at most once after each installation.

    \b
    Example:
      skaction warm-up
    """
    from importlib import import_module

    click.echo("Compiling. This takes a while, but only once.")
    import_module("skaction").warm_up()
    click.echo("Done.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the ``skaction`` command.

    Parameters
    ----------
    arguments : list of str, optional
        What follows ``skaction`` on a command line. By default, this program's own.

    Returns
    -------
    int
        The exit status: 0, or 1 for bad input, 2 for a wrong command line, and 130 for Ctrl-C.

    See Also
    --------
    skaction.io.load_folder : Reads the folders that the command takes.

    Examples
    --------
    >>> from skaction.cli import main
    >>> main(["count", "absent.csv"])
    1
    """
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("Warning", str(message))
        try:
            return command.main(arguments, "skaction", standalone_mode=False) or 0
        except click.ClickException as error:
            _say("Error", error.format_message())
            return error.exit_code
        except click.Abort:
            return 130
        except _BAD_INPUT as error:
            if isinstance(error, OSError) and error.filename:
                _say("Error", f"{error.filename}: {error.strerror}.")
            else:
                _say("Error", str(error))
            return 1


def _say(kind: str, message: str) -> None:
    click.echo(f"{kind}: {_options.in_command_terms(message)}", err=True)
