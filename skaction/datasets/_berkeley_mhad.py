"""Berkeley MHAD skeletons."""

import os

from sklearn.utils import Bunch

from skaction._core import check_number, run_tasks
from skaction.datasets._folder import find_numbered, make_bunch
from skaction.io import read_recording
from skaction.preprocessing import resample

ACTIONS = (
    "jump in place", "jumping jacks", "bend", "punch", "wave two hands", "wave one hand", "clap",
    "throw", "sit down and stand up", "sit down", "stand up",
)  # fmt: skip


def load_berkeley_mhad(
    folder: str | os.PathLike[str], *, fps: float = 30, verbose: int = 0
) -> Bunch:
    """Load the skeletons of Berkeley MHAD (Ofli, Chaudhry, Kurillo, Vidal and Bajcsy, 2013).

    The set has 11 actions by 12 subjects, five times each. The first seven subjects usually train.
    This loader was checked on generated files only.

    Parameters
    ----------
    folder : path
        Holds the ``skl_s<subject>_a<action>_r<repetition>.bvh`` files, at any depth.
    fps : float, default=30
        The rate to bring the clips to. They were captured at 480 frames a second.
    verbose : int, default=0
        Whether to show progress.

    Returns
    -------
    Bunch
        ``data`` (clips of shape (n_frames, n_joints, 3), in the files' unit), ``target``,
        ``groups`` (subjects), ``target_names``, ``skeleton`` and ``fps``.

    See Also
    --------
    load_utd_mhad : Another set of whole-body actions.

    Examples
    --------
    >>> from skaction.datasets import load_berkeley_mhad
    >>> mhad = load_berkeley_mhad("berkeley-mhad")  # doctest: +SKIP
    >>> train = mhad.groups <= 7  # doctest: +SKIP
    """
    check_number(fps, "fps", low=0, above=True)
    paths = find_numbered(folder, r"skl_s(\d+)_a(\d+)_r(\d+)\.bvh", "skl_s01_a01_r01.bvh")
    keys = list(paths)

    def read(key: tuple[int, ...]) -> Bunch:
        if not 1 <= key[1] <= len(ACTIONS):
            raise ValueError(f"{paths[key]} names action {key[1]}, but the set has 1 to 11.")
        clip = read_recording(paths[key])
        return Bunch(data=resample(clip.data, from_fps=clip.fps, fps=fps), skeleton=clip.skeleton)

    clips = run_tasks(read, keys, verbose=verbose, description="Loading")
    for key, clip in zip(keys, clips):
        if clip.skeleton != clips[0].skeleton:
            raise ValueError(f"{paths[key]} has other joints than {paths[keys[0]]}. Remove one.")
    return make_bunch(
        [clip.data for clip in clips],
        [action - 1 for _, action, _ in keys],
        [subject for subject, _, _ in keys],
        ACTIONS,
        skeleton=clips[0].skeleton,
        fps=fps,
    )
