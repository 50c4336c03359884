"""Time load_folder on many small files, beside a bare loop over each library's own reader.

The target is at most 1.5 times the library that does the parsing. Times are CPU seconds.

    python examples/benchmarks/loading.py [--files 1000] [--formats npy csv]
"""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ezc3d
import numpy as np
import pandas as pd
from scipy.io import loadmat, savemat

from skaction.io import load_folder
from skaction.preprocessing import Skeleton

JOINTS = Skeleton.named("kinect_v1").joints
COLUMNS = [f"{joint}_{axis}" for joint in JOINTS for axis in "xyz"]


def save_wide(path: Path, frames: np.ndarray) -> None:
    table = pd.DataFrame(frames.reshape(len(frames), -1), columns=COLUMNS)
    table.set_index(pd.Index(table.index / 30, name="time")).to_csv(path, float_format="%.4f")


def save_spreadsheet(path: Path, frames: np.ndarray) -> None:
    save_wide(path, frames)
    path.write_text(path.read_text().replace(",", ";").replace(".", ","))


def save_long(path: Path, frames: np.ndarray) -> None:
    rows = pd.MultiIndex.from_product([range(len(frames)), JOINTS], names=["frame", "joint"])
    pd.DataFrame(frames.reshape(-1, 3), rows, list("xyz")).to_csv(path, float_format="%.4f")


def save_sensor(path: Path, frames: np.ndarray) -> None:
    table = pd.DataFrame(frames[:, 0].repeat(10, axis=0), columns=["acc_x", "acc_y", "acc_z"])
    table["label"] = np.where(table.index < len(table) // 2, "walk", "sit")
    table.set_index(pd.Index(table.index * 20, name="time_ms")).to_csv(path, float_format="%.4f")


def save_features(path: Path, frames: np.ndarray) -> None:
    table = pd.DataFrame(frames.reshape(len(frames), -1)).add_prefix("feature_")
    table.to_csv(path, index=False, float_format="%.4f")


def save_coco(path: Path, frames: np.ndarray) -> None:
    people = frames[:, :17].reshape(len(frames), -1).round(4).tolist()
    path.write_text(json.dumps([{"image_id": i, "keypoints": p} for i, p in enumerate(people)]))


def save_c3d(path: Path, frames: np.ndarray) -> None:
    content = ezc3d.c3d()
    content["parameters"]["POINT"]["RATE"]["value"] = [30]
    content["parameters"]["POINT"]["LABELS"]["value"] = JOINTS
    content["data"]["points"] = frames.T
    content.write(str(path))


def read_c3d(path: Path) -> np.ndarray:
    return ezc3d.c3d(str(path))["data"]["points"]


def read_coco(path: Path) -> np.ndarray:
    return np.array([person["keypoints"] for person in json.loads(path.read_bytes())])


LOADTXT = partial(np.loadtxt, delimiter=",", skiprows=1)
FORMATS: dict[str, tuple[str, Callable[..., object], dict[str, Callable[..., object]]]] = {
    "npy": ("npy", np.save, {"numpy.load": np.load}),
    "mat": ("mat", lambda path, frames: savemat(path, {"joints": frames}), {"loadmat": loadmat}),
    "csv": ("csv", save_wide, {"numpy.loadtxt": LOADTXT}),
    "csv-commas": (
        "csv",
        save_spreadsheet,
        {"pandas.read_csv": partial(pd.read_csv, sep=";", decimal=",")},
    ),
    "csv-long": ("csv", save_long, {"pandas.read_csv": pd.read_csv}),
    "csv-sensor": ("csv", save_sensor, {"pandas.read_csv": pd.read_csv}),
    "csv-features": ("csv", save_features, {"numpy.loadtxt": LOADTXT}),
    "coco": ("json", save_coco, {"json.loads": read_coco}),
    "c3d": ("c3d", save_c3d, {"ezc3d.c3d": read_c3d}),
}


def time_format(name: str, n_files: int, n_frames: int, repeats: int) -> None:
    suffix, save, peers = FORMATS[name]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"action{i % 10}", f"s{i % 7}_{i}.{suffix}") for i in range(n_files)]
        for path in paths[:10]:
            path.parent.mkdir()
        save(paths[0], np.random.default_rng(0).uniform(0.3, 1, (n_frames, len(JOINTS), 3)))
        for path in paths[1:]:
            shutil.copyfile(paths[0], path)

        def loop(read: Callable[..., object]) -> list[object]:
            return [read(path) for path in Path(folder).glob(f"*/*.{suffix}")]

        ours = partial(load_folder, folder, f"{{label}}/{{subject}}_*.{suffix}", verbose=0)
        jobs = {"load_folder": ours} | {peer: partial(loop, read) for peer, read in peers.items()}
        best = dict.fromkeys(jobs, np.inf)
        for _ in range(repeats):
            for job, work in jobs.items():
                start = time.process_time()
                work()
                best[job] = min(best[job], time.process_time() - start)
    seconds = best.pop("load_folder")
    for peer, theirs in best.items():
        print(f"| {name} | {seconds:.2f} | `{peer}` | {theirs:.2f} | {seconds / theirs:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--frames", type=int, default=30)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    arguments = parser.parse_args()
    print("| Files | `load_folder`, s | Library | Library, s | Ratio |\n|---|---|---|---|---|")
    for name in arguments.formats:
        time_format(name, arguments.files, arguments.frames, arguments.repeats)
