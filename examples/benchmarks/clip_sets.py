"""Every set of clips, split for validation within its training side, or for the test.

Streams give their labelled spans as clips. A set without a split of its own trains on odd subjects,
or on alternate recordings if it names no subjects.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from field import load_field
from joblib import Memory
from sklearn.utils import Bunch

from skaction import datasets
from skaction.preprocessing import Skeleton, from_keypoints

#: Keeps what does not change from run to run. Delete its folder after changing a loader or a rival.
memory = Memory(Path(tempfile.gettempdir()) / "skaction-benchmarks", verbose=0)
#: Validation is quick because it uses a sample, and only the folds that it needs for that.
MOST_TRAINED, MOST_VALIDATED, N_FOLDS = 600, 300, 3


class Split(NamedTuple):
    skeleton: Skeleton | None
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    queries: np.ndarray
    truth: np.ndarray


def load_uea(folder: str, name: str) -> Bunch:
    from aeon.datasets import load_from_ts_file

    paths = (next(Path(folder).rglob(f"{name}_{part}.ts")) for part in ("TRAIN", "TEST"))
    (X, y), (queries, truth) = (load_from_ts_file(str(path)) for path in paths)
    clips = np.fromiter(np.concatenate([X, queries]).transpose(0, 2, 1), object)
    is_test = np.arange(len(clips)) >= len(y)
    return Bunch(data=clips, target=np.append(y, truth), is_test=is_test, skeleton=None)


def load_jhmdb(folder: str) -> Bunch:
    saved = np.load(next(Path(folder).rglob("jhmdb.npz")))
    clips = np.split(from_keypoints(saved["image"]), saved["lengths"].cumsum()[:-1])
    data = Bunch(data=np.fromiter(clips, object), target=saved["labels"], fold=saved["fold"])
    data.update(groups=data.fold, skeleton=Skeleton.named("mediapipe"))
    return data


def load_nw_ucla(folder: str) -> Bunch:
    """Its test is a new camera, so validation holds out a camera too."""
    data = datasets.load_nw_ucla(folder)
    data.groups = data.views
    return data


def load_field_clips(folder: str, name: str, skeleton: str | None = None) -> Bunch:
    found = load_field(folder, name)
    owners, clips, labels = np.arange(len(found.data)), found.data, found.get("labels")
    if found.segments:
        spans = [(i, *span) for i, own in enumerate(found.segments) for span in own]
        owners, labels = (np.array([span[k] for span in spans]) for k in (0, 1))
        clips = np.fromiter((found.data[i][start:end] for i, _, start, end in spans), object)
    groups = np.unique(found.get("groups", range(len(found.data))), return_inverse=True)[1]
    data = Bunch(data=clips, target=labels, groups=groups[owners] + 1)
    data.skeleton = Skeleton.named(skeleton) if skeleton else found.skeleton
    if "test" in found:
        data.is_test = found.test[owners]
    return data


LOADERS: dict[str, Callable[[str], Bunch]] = {
    "UTD-MHAD": datasets.load_utd_mhad,
    "MSR-Daily": datasets.load_msr_daily_activity,
    "UTKinect": datasets.load_utkinect,
    "MSRC-12": datasets.load_msrc12,
    "NW-UCLA": load_nw_ucla,
    "Penn": datasets.load_penn_action,
    "JHMDB": load_jhmdb,
    "SBU": datasets.load_sbu,
    "SHREC21": datasets.load_shrec21,
    "Tennis": partial(load_field_clips, name="tennis"),
    "UI-PRMD": partial(load_field_clips, name="ui-prmd"),
    "WLASL": partial(load_field_clips, name="wlasl100", skeleton="mediapipe_hands"),
    "RepCount": partial(load_field_clips, name="repcount", skeleton="mediapipe"),
    "Rats": partial(load_field_clips, name="rats"),
    "Wearable": partial(datasets.load_utd_mhad, sensor="inertial"),
    "NATOPS": partial(load_uea, name="NATOPS"),
    "Handwriting": partial(load_uea, name="Handwriting"),
    "HAPT": datasets.load_hapt,
    "Arm-gestures": partial(load_field_clips, name="arm-gestures"),
    "Salads": partial(load_field_clips, name="salads"),
    "Barbell": partial(load_field_clips, name="barbell"),
    "GTEA": partial(load_field_clips, name="gtea"),
}
#: Its features were learnt on its training side, which therefore validates nothing.
TEST_ONLY = ("GTEA",)


@memory.cache(ignore=["folder"])
def load(folder: str, name: str) -> Bunch:
    data = LOADERS[name](folder)
    kept = ("data", "target", "skeleton", "groups", "is_test", "fold")
    return Bunch(**{key: data[key] for key in kept if key in data})


def splits(folder: str, name: str, *, test: bool) -> list[Split]:
    """Return the splits of the test, or else folds within the first one's training side."""
    data = load(folder, name)
    groups = data.get("groups", np.arange(len(data.target)))
    if "fold" in data:
        tested = [data.fold == fold for fold in np.unique(data.fold)]
    else:
        tested = [data.is_test if "is_test" in data else groups % 2 == 0]
    sides = [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in tested]
    if not test:
        sides = _validation(sides[0][0], groups)
    X, y = data.data, data.target
    return [Split(data.skeleton, X[a], y[a], groups[a], X[b], y[b]) for a, b in sides]


def _validation(training: np.ndarray, groups: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Hold out whole groups, or stretches of time where there is only one group."""
    rng, units = np.random.default_rng(0), np.unique(groups[training], return_inverse=True)[1]
    if units.max():
        folds = rng.permutation(units.max() + 1)[units] % N_FOLDS
    else:
        folds = np.arange(len(training)) * N_FOLDS // len(training)
    sides: list[tuple[np.ndarray, np.ndarray]] = []
    for fold in np.unique(folds):
        if sum(len(held_out) for _, held_out in sides) < MOST_VALIDATED:
            trained = rng.permutation(training[folds != fold])[:MOST_TRAINED]
            held_out = rng.permutation(training[folds == fold])[:MOST_VALIDATED]
            sides.append((np.sort(trained), np.sort(held_out)))
    return sides
