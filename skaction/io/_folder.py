"""Loading a folder of recordings."""

import mimetypes
import os
import re
import statistics
import warnings
from collections import Counter
from typing import Any

import numpy as np
from sklearn.utils import Bunch
from tqdm.auto import tqdm

from skaction._body import name_key
from skaction._core import Array, as_object_array, check_choice, check_number, run_tasks, stop_flag
from skaction.io._joints import natural_key
from skaction.io._mediapipe import find_model
from skaction.io._pattern import Match, PathPattern
from skaction.io._read import read_path
from skaction.io._recording import Options, Path, Recording, naming
from skaction.io._video import VIDEOS
from skaction.preprocessing import resample

#: Rates this close are one rate: 29.97 and 30, or a webcam's from day to day.
_SAME_RATE = 0.02
_MANY_FILES = 1000
_ALIKE = "Give every file the same joints or features, in one unit."
_OPENPOSE_FRAME = re.compile(r"_[0-9]{12}_keypoints\.json$")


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
    pattern : str
        The path of a recording below it, in any letter case, such as
        ``"{label}/{subject}_*.csv"``. ``*`` is any text in a name, and ``**/`` any folders.
        ``{subject:d}`` takes only digits, and ``{subject:w}`` only letters and digits. For
        OpenPose, the pattern describes each video's folder.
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
        Passed to :func:`read_recording`.

    Returns
    -------
    Bunch
        ``data``, ``target`` (indices into ``target_names``), ``groups`` (subjects, as integers if
        all are digits), ``filenames``, ``people``, ``skeleton``, ``names`` and ``fps``, each
        ``None`` where unknown. ``fields`` has the text of every field of the pattern. ``skipped``
        lists each file that was not loaded; a warning names those that could be recordings.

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
    check_choice(on_error, "on_error", ("raise", "skip"))
    for name, rate in {"fps": fps, "from_fps": from_fps}.items():
        if rate is not None:
            check_number(rate, name, low=0, above=True)
    described = PathPattern(os.fspath(pattern))
    matches, skipped = _find(os.path.expanduser(path), described)

    if any(match.path.rpartition(".")[2].lower() in VIDEOS for match in matches):
        checked.model = find_model(checked.model)
        n_jobs = -1 if n_jobs is None and not callable(checked.model) else n_jobs
    checked.stop = None if n_jobs in (None, 1) else stop_flag()
    delay, faults = 2 if verbose is None and len(matches) < _MANY_FILES else 0, {}

    def read(match: Match) -> dict[str | None, Recording]:
        try:
            return read_path(match.path, checked, folder=match.folder)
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
    data, fps = _at_one_rate(recordings, filenames, fps, from_fps)
    fields = {name: [match.fields[name] for match in loaded] for name in described.fields}
    labels = sorted(dict.fromkeys(fields.get("label", ())), key=natural_key)
    codes = {label: code for code, label in enumerate(labels)}
    subjects = fields.get("subject")
    numbered = subjects is not None and all(map(str.isdecimal, subjects))
    return Bunch(
        data=as_object_array(data),
        target=np.array([*map(codes.get, fields["label"])]) if labels else None,
        groups=subjects and np.array([*map(int, subjects)] if numbered else subjects),
        target_names=np.array(labels) if labels else None,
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
    if _OPENPOSE_FRAME.search(matches[0].path):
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


def _at_one_rate(
    recordings: list[Recording], filenames: list[str], fps: float | None, from_fps: float | None
) -> tuple[list[Array], float | None]:
    # A single frame has any rate.
    rates = {n: r.fps or from_fps for n, r in zip(filenames, recordings) if len(r.data) > 1}
    known = {name: rate for name, rate in rates.items() if rate is not None}
    if not known:
        return [recording.data for recording in recordings], fps and float(fps)
    for name in (name for name in rates if name not in known):
        raise ValueError(f"{name} states no frame rate, but {min(known)} does. Pass from_fps=.")
    asked = fps is not None
    if fps is None:
        slow, fast = min(known, key=known.__getitem__), max(known, key=known.__getitem__)
        if known[fast] > known[slow] * (1 + _SAME_RATE):
            raise ValueError(
                f"The frame rates are mixed: {slow} has {known[slow]:.4g} fps, and {fast} has "
                f"{known[fast]:.4g}. Pass fps= to bring all files to one rate."
            )
        fps = statistics.median_low(known.values())
    data = []
    for recording, filename in zip(recordings, filenames):
        frames, times, rate = recording.data, recording.times, known.get(filename, fps)
        uneven = times is not None and abs((times[1:] - times[:-1]) * rate - 1).max(initial=0) > 0.5
        if uneven or (asked and rate != fps):
            clock = np.arange(len(frames)) / rate if times is None else times
            with naming(filename, f"{fps:g} frames a second"):
                frames = resample(frames, times=clock, fps=fps)
        data.append(frames)
    return data, float(fps)
