"""The points that both prototype classifiers lose to a tracker's faults and to a new setting.

    python examples/benchmarks/conditions.py [DATA_FOLDER]

Odd subjects of UTD-MHAD train, on clean clips, and even subjects test. Without a folder it runs on
generated gestures.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
from measure import print_cells, print_header
from scipy.spatial.transform import Rotation
from sklearn.pipeline import make_pipeline

from skaction import NearestPrototypeClassifier, PrototypeKernelClassifier
from skaction.datasets import load_utd_mhad, make_gestures
from skaction.evaluation import predict_early
from skaction.preprocessing import FillGaps, PoseFeatures, Skeleton, resample

Change = Callable[[np.ndarray], np.ndarray]
RATIOS = (1.0, 0.4)


def changes(skeleton: Skeleton, metre: float = 1.0) -> dict[str, Change]:
    """Return each change of a test clip, which is (n_frames, n_joints, 2 or 3) with y up."""
    rng, joints = np.random.default_rng(0), skeleton.joints
    other = {"left": "right", "right": "left"}
    twins = [joints.index("_".join(other.get(w, w) for w in name.split("_"))) for name in joints]
    legs = [any(part in name for part in ("hip", "knee", "ankle", "foot")) for name in joints]

    def mapped(x: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        return x @ matrix[: x.shape[2], : x.shape[2]].T

    def turned(axis: str, degrees: float) -> Change:
        return lambda x: mapped(x, Rotation.from_euler(axis, degrees, degrees=True).as_matrix())

    def lost_aside(x: np.ndarray, lost: Any) -> np.ndarray:
        return np.where(
            np.asarray(lost)[..., None], np.nan, x + 0.8 * metre * np.eye(x.shape[2])[0]
        )

    def runs(x: np.ndarray) -> np.ndarray:
        lost = np.empty(x.shape[:2], bool)
        for t, draw in enumerate(rng.random(lost.shape)):
            lost[t] = draw < (np.where(lost[t - 1], 5 / 6, 1 / 24) if t else 0.2)
        return lost

    def jumps(x: np.ndarray) -> np.ndarray:
        offsets = rng.normal(0, 0.5 * metre / np.sqrt(x.shape[2]), x.shape)
        return x + offsets * (rng.random((*x.shape[:2], 1)) < 0.02)

    return {
        "Seen from the waist up, standing aside": lambda x: lost_aside(x, legs),
        "Each joint lost a fifth of the time, standing aside": lambda x: lost_aside(x, runs(x)),
        "Sides swapped in a tenth of the frames": lambda x: np.where(
            rng.random((len(x), 1, 1)) < 0.1, x[:, twins], x
        ),
        "2% of the joint positions jump by about 0.5 m": jumps,
        "The first frame is all zeros": lambda x: np.concatenate([0 * x[:1], x[1:]]),
        "The body half as large": lambda x: x / 2,
        "Half speed": lambda x: resample(x, from_fps=1, fps=2),
        "Double speed": lambda x: x[::2],
        "The camera rolled by 20°": turned("z", 20),
        "The camera looks down by 30°": turned("x", 30),
        "Portrait against landscape: x times 3.16": lambda x: mapped(x, np.diag([3.16, 1, 1])),
    }


def models(skeleton: Skeleton) -> dict[str, Any]:
    return {
        "Kernel": make_pipeline(FillGaps(), PrototypeKernelClassifier(skeleton)),
        "Nearest": make_pipeline(FillGaps(), PoseFeatures(skeleton), NearestPrototypeClassifier()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="holds UTD-MHAD")
    folder = parser.parse_args().folder
    data = load_utd_mhad(folder) if folder else make_gestures(96)
    odd, columns = data.groups % 2 == 1, {}
    for name, model in models(data.skeleton).items():
        for n_dims in (3, 2):
            model.fit([x[..., :n_dims] for x in data.data[odd]], data.target[odd])
            scores = {}
            for what, change in ({"Clean": np.asarray} | changes(data.skeleton)).items():
                # A camera looks down before it flattens; all else happens to what it gives.
                clips = [
                    change(x)[..., :n_dims] if "down" in what else change(x[..., :n_dims])
                    for x in data.data[~odd]
                ]
                labels = predict_early(model, clips, ratios=RATIOS)
                scores[what] = 100 * (labels == data.target[~odd]).mean(axis=1)
            columns[f"{name}, {n_dims}-D"] = scores
    print("Accuracy on clean clips, then the points lost: whole clips (40% observed)")
    print_header("Test clips", *columns)
    for what in scores:
        cells = [s[what] if what == "Clean" else s["Clean"] - s[what] for s in columns.values()]
        print_cells(what, *(f"{whole:.1f} ({early:.1f})" for whole, early in cells))


if __name__ == "__main__":
    main()
