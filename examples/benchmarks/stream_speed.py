"""Time ActionStream and spot on one thread, against UTD-MHAD's training clips.

Without a folder it runs on generated gestures. Peers that are not installed are left out.
"""

import argparse
import pickle
from collections.abc import Callable
from importlib.util import find_spec
from time import perf_counter, process_time
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from skaction import ActionStream, NearestPrototypeClassifier, PrototypeKernelClassifier, datasets
from skaction.preprocessing import PoseFeatures
from skaction.streaming import spot

# A peer's time is linear in the prototypes, so it is timed on one in this many, and scaled.
PEER_STRIDE = 24


def dtaidistance(prototype: np.ndarray, frames: np.ndarray) -> Any:
    from dtaidistance.subsequence.dtw import subsequence_alignment

    return subsequence_alignment(prototype, frames, use_c=True).matching_function()


def tslearn(prototype: np.ndarray, frames: np.ndarray) -> Any:
    from tslearn.metrics import subsequence_cost_matrix

    return subsequence_cost_matrix(prototype, frames)


def dtw(prototype: np.ndarray, frames: np.ndarray) -> Any:
    from dtw import dtw

    options = {"open_begin": True, "open_end": True, "distance_only": True}
    return dtw(prototype, frames, step_pattern="asymmetric", **options)


def dtwalign(prototype: np.ndarray, frames: np.ndarray) -> Any:
    from dtwalign import dtw_from_distance_matrix

    options = {"open_begin": True, "open_end": True, "dist_only": True}
    return dtw_from_distance_matrix(cdist(prototype, frames), step_pattern="asymmetric", **options)


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    start = perf_counter()
    function(*arguments)
    return perf_counter() - start


def time_updates(name: str, stream: ActionStream, frames: np.ndarray) -> None:
    times = [None] * len(frames) if stream.fps is None else np.arange(len(frames)) / stream.fps
    for _ in range(2):  # the first round warms up
        stream.reset()
        taken = [seconds(stream.update, frame, time) for frame, time in zip(frames, times)]
    median, worst = 1000 * np.percentile(taken, [50, 99])
    print(f"update, {name}: median {median:.2f} ms, 99th percentile {worst:.2f} ms", flush=True)


def time_spot(model: Any, recording: np.ndarray) -> None:
    spot(model, recording)
    ours = min(seconds(spot, model, recording) for _ in range(3))
    print(f"spot: {ours:.3f} s for {len(recording)} frames")
    frames, prototypes = model[0].transform([recording])[0], model[-1].prototypes_
    some = prototypes[::PEER_STRIDE]
    scale = sum(map(len, prototypes)) / sum(map(len, some))
    for peer in dtaidistance, tslearn, dtw, dtwalign:
        if find_spec(peer.__name__):
            peer(some[0], frames[:100])
            theirs = scale * sum(min(seconds(peer, x, frames) for _ in range(3)) for x in some)
            print(f"  {peer.__name__}: {theirs:.2f} s, {theirs / ours:.0f} times as long")


def time_long_run(model: Any, recording: np.ndarray, n_frames: int) -> None:
    """Play a recording over and over, and compare the first rounds with the last."""
    stream, rounds = ActionStream(model), []
    while stream.n_frames < n_frames or len(rounds) < 4:
        start = process_time()
        found = stream.extend(recording).finished
        taken = 1e6 * (process_time() - start) / len(recording)
        rounds.append((taken, [segment.label for segment in found]))
        if len(rounds) == 2:
            size = len(pickle.dumps(stream))
    taken, tenth = [each[0] for each in rounds], max(len(rounds) // 10, 1)
    print(
        f"{stream.n_frames:,} frames: {np.median(taken[:tenth]):.0f} µs a frame at first, "
        f"{np.median(taken[-tenth:]):.0f} at last; {size:,} bytes of state, then "
        f"{len(pickle.dumps(stream)):,}; {len(rounds[1][1])} segments, then {len(rounds[-1][1])}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="holds UTD-MHAD")
    parts = ["update", "spot", "long"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    folder = arguments.folder
    data = datasets.load_utd_mhad(folder) if folder else datasets.make_gestures(48)
    odd = data.groups % 2 == 1
    X, y = data.data[odd], data.target[odd]
    recording = datasets.make_streams(data.data[~odd], data.target[~odd], n_actions=30).streams[0]

    def fit(X: Any, y: Any) -> Any:
        return make_pipeline(PoseFeatures(data.skeleton), NearestPrototypeClassifier()).fit(X, y)

    model = fit(X, y)
    ActionStream(model)
    print(f"learning from {len(X)} prototypes: {seconds(ActionStream, fit(X, y)):.2f} s")
    if "update" in arguments.parts:
        time_updates(f"{len(X)} prototypes", ActionStream(model), recording)
        time_updates("with times", ActionStream(model, fps=data.fps), recording)
        time_updates("a tenth of them", ActionStream(fit(X[::10], y[::10])), recording)
        time_updates("ten times", ActionStream(fit(X.repeat(10), y.repeat(10))), recording)
        kernel = PrototypeKernelClassifier(data.skeleton).fit(X, y)
        time_updates("PrototypeKernelClassifier", ActionStream(kernel), recording)
    if "spot" in arguments.parts:
        time_spot(model, recording)
    if "long" in arguments.parts:
        time_long_run(model, recording, 1_000_000 if folder else 10_000)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
