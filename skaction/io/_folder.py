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
from skaction._core import Array, as_object_array, check_choice, check_number
from skaction.io._clock import is_even
from skaction.io._joints import natural_key
from skaction.io._pattern import Match, PathPattern
from skaction.io._read import check_options, read_path
from skaction.io._recording import Recording
from skaction.preprocessing import resample

#: Rates this close are one rate: 29.97 and 30, or a webcam's from day to day.
_SAME_RATE = 0.02
_MANY_FILES = 1000
_OPENPOSE_FRAME = re.compile(r"_[0-9]{12}_keypoints\.json$")


def load_folder(
    path: str | os.PathLike[str],
    pattern: str,
    fps: float | None = None,
    *,
    from_fps: float | None = None,
    on_error: str = "raise",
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
        OpenPose, the pattern describes each video's folder.
    fps : float, optional
        The rate to bring all recordings to. Without it, mixed rates are refused. If no file
        states a rate, they are taken to have this one.
    from_fps : float, optional
        The rate of the files that state none.
    on_error : {"raise", "skip"}, default="raise"
        Whether unreadable files are all named in one error, or skipped with a warning.
    verbose : int, optional
        Whether to show progress. By default it shows from 1,000 files on, or after two seconds.
    **options
        Passed to :func:`read_recording`.

    Returns
    -------
    Bunch
        ``data``, ``target`` (indices into ``target_names``), ``groups`` (subjects, as integers if
        all are digits), ``filenames``, ``skeleton``, ``names`` and ``fps``, each ``None`` where
        unknown. ``fields`` has the text of every field of the pattern. ``skipped`` lists each file
        that was not loaded; a warning names those that could be recordings.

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
    checked = check_options(**options)
    check_choice(on_error, "on_error", ("raise", "skip"))
    for name, rate in {"fps": fps, "from_fps": from_fps}.items():
        if rate is not None:
            check_number(rate, name, low=0, above=True)
    described = PathPattern(os.fspath(pattern))
    matches, skipped = _find(os.path.expanduser(path), described)

    loaded, recordings, faults = [], [], []
    delay = 2 if verbose is None and len(matches) < _MANY_FILES else 0
    with tqdm(matches, "Loading", unit="file", delay=delay, disable=verbose == 0) as progress:
        for match in progress:
            try:
                recordings.append(read_path(match.path, checked, folder=match.folder))
                loaded.append(match)
            except (ValueError, OSError) as error:
                faults.append(str(error))
                skipped.append(match.path)
    if faults:
        report = f"{len(faults)} of {len(matches)} files cannot be read:{_some(faults)}"
        if on_error == "raise" or not loaded:
            raise ValueError(f"{report}\nMend them, or pass on_error='skip'.")
        warnings.warn(f"{report}\nThey are skipped.", stacklevel=2)

    filenames = [match.path for match in loaded]
    model = _conform(recordings, filenames)
    data, fps = _at_one_rate(recordings, filenames, fps, from_fps)
    fields = {name: [match.fields[name] for match in loaded] for name in described.fields}
    target, target_names = _encode(fields["label"]) if "label" in fields else (None, None)
    subjects = fields.get("subject")
    numbered = subjects is not None and all(map(str.isdecimal, subjects))
    return Bunch(
        data=as_object_array(data),
        target=target,
        groups=subjects and np.array([*map(int, subjects)] if numbered else subjects),
        target_names=target_names,
        skeleton=model.skeleton,
        fps=fps,
        filenames=np.array(filenames),
        names=model.names,
        fields={name: np.array(values) for name, values in fields.items()},
        skipped=sorted(skipped),
    )


def _find(root: str, pattern: PathPattern) -> tuple[list[Match], list[str]]:
    if not os.path.isdir(root):
        raise FileNotFoundError(f"{root} is not a folder. Use read_recording for a single file.")
    matches, others, hidden = pattern.find(root)
    if not matches:
        held = _some([os.path.relpath(other, root) for other in others]) or " nothing."
        raise FileNotFoundError(
            f"No file below {root} matches {pattern.pattern!r}. It holds:{held}"
        )
    if _OPENPOSE_FRAME.search(matches[0].path):
        raise ValueError(
            f"{matches[0].path} is a single frame of OpenPose. End the pattern at the folder that "
            "holds a video's frames."
        )
    media = ("video", "image", "audio")
    if strays := [
        name for name in others if not str(mimetypes.guess_type(name)[0]).startswith(media)
    ]:
        warnings.warn(
            f"{len(strays)} files do not match {pattern.pattern!r} and are skipped:{_some(strays)}",
            stacklevel=3,
        )
    return matches, others + hidden


def _some(items: list[str], limit: int = 10) -> str:
    more = [f"and {len(items) - limit} more"] if len(items) > limit else []
    return "".join(f"\n  {item}" for item in items[:limit] + more)


def _encode(labels: list[str]) -> tuple[Array, Array]:
    names = sorted(dict.fromkeys(labels), key=natural_key)
    index = {name: position for position, name in enumerate(names)}
    return np.array([index[label] for label in labels]), np.array(names)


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
                raise ValueError(
                    f"Only one of {filename} and {example} has {list(odd)[:5]}. Give every file "
                    "the same joints or features."
                )
            data = data[:, np.argsort(found, kind="stable")[np.argsort(np.argsort(wanted))]]
        if data.ndim == 2 and data.shape[1] == np.prod(shape):
            data = data.reshape(len(data), *shape)
        if data.shape[1:] != shape:
            raise ValueError(
                f"{filename} has frames of shape {data.shape[1:]}, but {example} has {shape}. "
                "Give every file the same joints or features."
            )
        if unit and recording.unit not in (None, unit):
            raise ValueError(
                f"{filename} is in {recording.unit}, but {example} is in {unit}. Export them in "
                "one unit."
            )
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
    if len(known) < len(rates):
        raise ValueError(
            f"{next(name for name in rates if name not in known)} states no frame rate, but "
            f"{next(iter(known))} does. Give the rate of such files with from_fps=."
        )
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
        if (asked and rate != fps) or (times is not None and not is_even(times, rate)):
            clock = np.arange(len(frames)) / rate if times is None else times
            try:
                frames = resample(frames, times=clock, fps=fps)
            except (ValueError, MemoryError) as error:
                raise type(error)(f"{filename}: {error}") from error
        data.append(frames)
    return data, float(fps)
