"""Loading a folder of recordings."""

import mimetypes
import os
import warnings
from collections import Counter
from typing import Any

import numpy as np
from sklearn.utils import Bunch
from tqdm.auto import tqdm

from skaction._body import name_key
from skaction._core import as_object_array, check_choice, run_tasks, stop_flag
from skaction.io._joints import natural_key
from skaction.io._json import OPENPOSE_FRAME
from skaction.io._labels import find_spans
from skaction.io._pattern import Match, PathPattern, join_takes
from skaction.io._pose_model import find_model
from skaction.io._rates import at_one_rate, check_rates
from skaction.io._read import read_path
from skaction.io._recording import Options, Path, Recording
from skaction.io._sources import SOURCES
from skaction.io._video import VIDEOS

_MANY_FILES = 1000
_ALIKE = "Give every file the same joints or features, in one unit."


def load_folder(
    path: Path,
    pattern: str,
    fps: float | None = None,
    *,
    from_fps: float | None = None,
    on_error: str = "raise",
    n_jobs: int | None = None,
    verbose: int | None = None,
    **options: Any,
) -> Bunch:
    """Load the recordings below a folder, with labels and subjects from their paths.

    Parameters
    ----------
    path : path
        The folder.
    pattern : str
        The path of a recording below it, in any letter case, such as
        ``"{label}/{subject}_*.csv"``. ``*`` is any text in a name, and ``**/`` any folders.
        ``{subject:d}`` takes only digits, and ``{subject:w}`` only letters and digits. For
        OpenPose, the pattern describes each video's folder. Numbered ``.npy`` files of single
        MediaPipe frames are joined into takes.
    fps : float, optional
        The rate to bring all recordings to. Without it, mixed rates are refused. If no file
        states a rate, they are taken to have this one.
    from_fps : float, optional
        The rate of the files that state none.
    on_error : {"raise", "skip"}, default="raise"
        Whether unreadable files are all named in one error, or skipped with a warning.
    n_jobs : int, optional
        Files read at once. By default it is one, or all cores for videos through MediaPipe.
    verbose : int, optional
        Whether to show progress. By default it shows from 1,000 files on, or after two seconds.
    **options
        Passed to :func:`read_recording`, such as ``source``, ``skeleton``, ``columns``,
        ``background`` or, for videos, ``space``.

    Returns
    -------
    Bunch
        ``data``, ``target`` (indices into ``target_names``), ``groups`` (subjects, as integers if
        all are digits), ``filenames``, ``people``, ``skeleton``, ``names`` and ``fps``, each
        ``None`` where unknown. ``segments`` lists each recording's ``(label, start, end)`` in
        frames, where tables have a label column. ``fields`` has the text of every field of the
        pattern. ``skipped`` lists each file that was not loaded; a warning names those that could
        be recordings.

    See Also
    --------
    read_recording : Read one recording.
    skaction.preprocessing.resample : Bring one recording to another frame rate.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from skaction.io import load_folder
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name in ["wave_s1", "wave_s2", "bow_s2"]:
    ...         np.save(f"{folder}/{name}.npy", np.ones((40, 17, 2)))
    ...     clips = load_folder(folder, "{label}_s{subject}.npy", skeleton="coco")
    >>> clips.target_names[clips.target].tolist(), clips.groups.tolist()
    (['bow', 'wave', 'wave'], [2, 1, 2])
    """
    checked = Options(**options, verbose=None if verbose else verbose)
    check_choice(checked.source, "source", (None, *SOURCES))
    check_choice(on_error, "on_error", ("raise", "skip"))
    check_rates(fps, from_fps)
    described = PathPattern(os.fspath(pattern))
    matches, skipped = _find(os.path.expanduser(path), described)
    matches = matches if checked.source == "numpy" else join_takes(matches)

    suffixes = {match.path.rpartition(".")[2].lower() for match in matches}
    if checked.source == "video" or suffixes.intersection(VIDEOS):
        checked.model = find_model(checked.model)
        n_jobs = -1 if n_jobs is None and not callable(checked.model) else n_jobs
    checked.stop = None if n_jobs in (None, 1) else stop_flag()
    delay, faults = 2 if verbose is None and len(matches) < _MANY_FILES else 0, {}

    def read(match: Match) -> dict[str | None, Recording]:
        try:
            return read_path(match.path, checked, folder=match.folder, frames=match.frames)
        except (ValueError, OSError) as error:
            faults[match.path] = str(error)
            return {}
        finally:
            bar.update()

    with tqdm(None, "Loading", len(matches), unit="file", delay=delay, disable=verbose == 0) as bar:
        results = run_tasks(read, matches, n_jobs=n_jobs, stop=checked.stop)
    loaded = [match for match, people in zip(matches, results) for _ in people]
    recordings = [recording for people in results for recording in people.values()]
    if faults:
        listed = _some(sorted(faults.values()))
        report = f"{len(faults)} of {len(matches)} files cannot be read:{listed}"
        if on_error == "raise" or not loaded:
            raise ValueError(f"{report}\nMend them, or pass on_error='skip'.")
        warnings.warn(f"{report}\nThey are skipped.", stacklevel=2)

    filenames = [match.path for match in loaded]
    model = _conform(recordings, filenames)
    recordings, fps = at_one_rate(recordings, filenames, fps, from_fps)
    segments = find_spans([recording.labels for recording in recordings], checked.background)
    fields = {name: [match.fields[name] for match in loaded] for name in described.fields}
    labels = sorted(dict.fromkeys(fields.get("label", ())), key=natural_key)
    codes = {label: code for code, label in enumerate(labels)}
    subjects = fields.get("subject")
    numbered = subjects is not None and all(map(str.isdecimal, subjects))
    return Bunch(
        data=as_object_array(recording.data for recording in recordings),
        target=np.array([*map(codes.get, fields["label"])]) if labels else None,
        groups=subjects and np.array([*map(int, subjects)] if numbered else subjects),
        target_names=np.array(labels) if labels else None,
        segments=None if segments.count(None) == len(segments) else as_object_array(segments),
        skeleton=model.skeleton,
        fps=fps,
        filenames=np.array(filenames),
        people=None if checked.person is None else np.array([w for p in results for w in p]),
        names=model.names,
        fields={name: np.array(values) for name, values in fields.items()},
        skipped=sorted([*skipped, *faults]),
    )


def _find(root: str, pattern: PathPattern) -> tuple[list[Match], list[str]]:
    if not os.path.isdir(root):
        raise FileNotFoundError(f"{root} is not a folder. Use read_recording for a single file.")
    matches, others, hidden = pattern.find(root)
    if not matches:
        held = _some([os.path.relpath(other, root) for other in others]) or " nothing."
        raise FileNotFoundError(f"No file in {root} matches {pattern.pattern!r}. It holds:{held}")
    if OPENPOSE_FRAME.search(matches[0].path):
        raise ValueError(f"{matches[0].path} is a single frame of OpenPose. Match its folder.")
    media = ("video", "image", "audio")
    if strays := [n for n in others if not str(mimetypes.guess_type(n)[0]).startswith(media)]:
        report = f"{len(strays)} files do not match {pattern.pattern!r} and are skipped:"
        warnings.warn(report + _some(strays), stacklevel=3)
    return matches, others + hidden


def _some(items: list[str], limit: int = 10) -> str:
    more = [f"and {len(items) - limit} more"] if len(items) > limit else []
    return "".join(f"\n  {item}" for item in items[:limit] + more)


def _conform(recordings: list[Recording], filenames: list[str]) -> Recording:
    """Put every recording's joints or features in the usual order, and return a usual one."""
    forms = [(r.data.shape[1:], r.names, r.unit) for r in recordings]
    counts = Counter(forms)
    usual = max(counts, key=lambda form: (form[1] is not None, counts[form]))
    model = recordings[forms.index(usual)]
    if len(counts) == 1:
        return model
    (shape, names, unit), example = usual, filenames[forms.index(usual)]
    wanted = [name_key(name) for name in names or ()]
    for index, (recording, filename) in enumerate(zip(recordings, filenames)):
        data = recording.data
        if recording.names and names and recording.names != names:
            found = [name_key(name) for name in recording.names]
            if odd := Counter(wanted) - Counter(found) or Counter(found) - Counter(wanted):
                raise ValueError(f"Only one of {filename} and {example} has {[*odd][:5]}. {_ALIKE}")
            data = data[:, np.argsort(found, kind="stable")[np.argsort(np.argsort(wanted))]]
        if data.ndim == 2 and data.shape[1] == np.prod(shape):
            data = data.reshape(len(data), *shape)
        if (own := data.shape[1:]) != shape:
            raise ValueError(f"{filename} has frames of shape {own}, {example} {shape}. {_ALIKE}")
        if unit and recording.unit not in (None, unit):
            raise ValueError(f"{filename} is in {recording.unit}, {example} in {unit}. {_ALIKE}")
        recordings[index] = recording._replace(data=data)
    return model
