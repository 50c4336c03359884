"""MSR Daily Activity 3D skeletons."""

import os
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction._core import Array
from skaction.datasets._folder import drop_lost_frames, find_files, make_bunch, reading

ACTIVITIES = (
    "drink", "eat", "read book", "call cellphone", "write on paper", "use laptop",
    "use vacuum cleaner", "cheer up", "sit still", "toss paper", "play game", "lie down on sofa",
    "walk", "play guitar", "stand up", "sit down",
)  # fmt: skip

# (activity, subject, take) of one recording that the set holds under two subjects.
_ORIGINAL, _COPY = (3, 9, 2), (3, 10, 2)


def load_msr_daily_activity(
    folder: str | os.PathLike[str], *, drop_duplicate: bool = False
) -> Bunch:
    """Load the skeletons of MSR Daily Activity 3D (Wang, Liu, Wu and Yuan, 2012).

    The set has 320 clips of 16 activities by 10 subjects. Odd subjects usually train. A clip found
    in both formats is read from the makers' one, which has more digits. Frames in which nobody is
    tracked are left out, and of two people the first is kept.

    ``a03_s09_e02`` and ``a03_s10_e02`` are one recording. So that it cannot be on both sides of a
    cross-subject split, the copy is given subject 9 too.

    Parameters
    ----------
    folder : path
        Holds ``a<activity>_s<subject>_e<take>_skeleton.txt`` files in the makers' format, or
        ``..._skeleton_proj.txt`` files with rows of ``frame joint x y z``, at any depth.
    drop_duplicate : bool, default=False
        Leave the copy out instead.

    Returns
    -------
    Bunch
        ``data`` (clips of shape (n_frames, 20, 3), in metres), ``target``, ``groups`` (subjects),
        ``target_names``, ``skeleton`` and ``fps``.

    See Also
    --------
    load_cad120 : Daily activities with their objects.
    skaction.io.load_folder : Load your own recordings in the same form.

    Examples
    --------
    >>> from skaction.datasets import load_msr_daily_activity
    >>> msr = load_msr_daily_activity("msr-daily-activity3d")  # doctest: +SKIP
    >>> len(msr.data), msr.data[0].shape[1:]  # doctest: +SKIP
    (320, (20, 3))
    """
    found = find_files(
        folder, r"a(\d+)_s(\d+)_e(\d+)_skeleton(_proj)?\.txt", "a01_s01_e01_skeleton.txt"
    )
    sources = {
        tuple(map(int, match.groups()[:3])): (_read_rows if match[4] else _read_original, path)
        for path, match in sorted(found, key=lambda item: item[1][4] is None)
    }
    duplicated = _ORIGINAL in sources and _COPY in sources
    keys = [key for key in sorted(sources) if not (drop_duplicate and duplicated and key == _COPY)]
    return make_bunch(
        [read(path) for read, path in map(sources.__getitem__, keys)],
        [activity - 1 for activity, _, _ in keys],
        [_ORIGINAL[1] if duplicated and key == _COPY else key[1] for key in keys],
        ACTIVITIES,
        skeleton="kinect_v1",
        fps=30,
    )


def _read_original(path: Path) -> Array:
    with reading(path, "an MSR Daily Activity skeleton file"):
        numbers = np.array(path.read_text(encoding="utf-8-sig").split(), dtype=float)
        frames, cursor = [], 2
        for _ in range(int(numbers[0])):
            n_rows = int(numbers[cursor])
            rows = numbers[cursor + 1 : cursor + 1 + 4 * n_rows].reshape(n_rows, 4)
            if n_rows:
                frames.append(rows[:40:2, :3].reshape(20, 3))  # world rows; screen rows alternate
            cursor += 1 + 4 * n_rows
        return drop_lost_frames(np.array(frames))


def _read_rows(path: Path) -> Array:
    with reading(path, "rows of frame, joint, x, y and z for 20 joints"):
        rows = np.loadtxt(path, encoding="utf-8-sig", ndmin=2)
        return drop_lost_frames(rows[:, 2:].reshape(-1, 20, 3))
