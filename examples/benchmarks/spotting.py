"""Measure what streams find, with defaults, odd subjects training and even ones testing.

Without a folder it runs on generated gestures.
"""

import argparse
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from skaction import ActionStream, NearestPrototypeClassifier, PrototypeKernelClassifier, datasets
from skaction.evaluation import detection_delay, frame_scores, segment_f1
from skaction.preprocessing import PoseFeatures
from skaction.streaming import spot

LOADERS = {
    "utd-mhad": datasets.load_utd_mhad,
    "utkinect": datasets.load_utkinect,
    "msrc12": partial(datasets.load_msrc12, untrimmed=True),
    "msr-daily": datasets.load_msr_daily_activity,
}
# Where every clip or frame would take long.
MAX_CLIPS, MAX_TIMED_STREAMS = 450, 10


def fit(data: Bunch, kernel: bool, without: Any = ()) -> Any:
    model = make_pipeline(PoseFeatures(skeleton=data.skeleton), NearestPrototypeClassifier())
    if kernel:
        model = PrototypeKernelClassifier(skeleton=data.skeleton)
    train = (data.groups % 2 == 1) & ~np.isin(data.target, without)
    return model.fit(data.data[train], data.target[train])


def joined_clips(data: Bunch) -> Bunch:
    even = np.flatnonzero(data.groups % 2 == 0)
    even = even[:: -(-len(even) // MAX_CLIPS)]
    return datasets.make_streams(data.data[even], data.target[even], groups=data.groups[even])


def between_actions(data: Bunch) -> list[np.ndarray]:
    """Return the unlabelled stretches of the training subjects' streams."""
    return [
        data.streams[i][before.end : after.start]
        for i in np.flatnonzero(data.stream_groups % 2 == 1)
        for before, after in zip(data.stream_segments[i], data.stream_segments[i][1:])
        if after.start > before.end
    ]


def report(name: str, data: Bunch, kernel: bool, thresholds: list[float]) -> None:
    model = fit(data, kernel)
    source = data if "streams" in data else joined_clips(data)
    even = np.flatnonzero(source.stream_groups % 2 == 0)
    streams, truth = source.streams[even], [source.stream_segments[i] for i in even]
    found = [spot(model, frames) for frames in streams]
    print(f"{name}: {len(streams)} streams, threshold {ActionStream(model).threshold_:.2f}")
    print(f"  segment F1 {segment_f1(truth, found):.1%}; frames:", end=" ")
    print(*(f"{k} {v:.1%}" for k, v in frame_scores(truth, found)._asdict().items()), sep=", ")
    if name == "msrc12":
        errors = [
            (sum(s.label == true[0].label for s in own) - len(true), len(own) - len(true))
            for true, own in zip(truth, found)
        ]
        of_label, of_any = (np.abs(errors) <= 1).mean(axis=0)
        print(f"  count within one: {of_label:.1%} of the file's gesture, {of_any:.1%} of any")

    some = slice(None, None, -(-len(streams) // MAX_TIMED_STREAMS))
    reported = []
    for frames in streams[some]:
        stream = ActionStream(model)
        reported.append([stream.update(frame).label for frame in frames])
    delays = detection_delay(truth[some], reported, average=False)
    print(f"  delay {np.nanmedian(delays):.0f} frames, for {np.isfinite(delays).mean():.0%} named")

    # Each minute holds a stream's first pose, with a sensor's jitter of a centimetre.
    rng, n_frames = np.random.default_rng(0), round(60 * data.fps)
    minutes = [x[0] + rng.normal(0, 0.01, (n_frames, *x.shape[1:])) for x in streams[some]]
    print(
        f"  segments in {len(minutes)} still minutes: {sum(len(spot(model, x)) for x in minutes)}"
    )
    if name == "utkinect":
        idle = between_actions(data)
        found = [spot(model, frames, background=idle) for frames in streams]
        print(f"  segment F1 with background= {segment_f1(truth, found):.1%}")
    report_unknown(data, kernel)
    for threshold in thresholds:
        found = [spot(model, frames, threshold=threshold) for frames in streams]
        print(f"  threshold={threshold}: segment F1 {segment_f1(truth, found):.1%}")
        report_unknown(data, kernel, threshold)


def report_unknown(data: Bunch, kernel: bool, threshold: float | None = None) -> None:
    """Leave each third of the classes out in turn, and see which of their clips raise a segment."""
    joined, raised, truth, found = joined_clips(data), [], [], []
    for unknown in np.array_split(np.random.default_rng(0).permutation(data.target.max() + 1), 3):
        model, hits = fit(data, kernel, without=unknown), []
        for frames, segments in zip(joined.streams, joined.stream_segments):
            found.append(spot(model, frames, threshold=threshold))
            truth.append([s for s in segments if s.label not in unknown])
            middles = [(s.start + s.end) / 2 for s in found[-1]]
            hits += [
                any(s.start <= t < s.end for t in middles) for s in segments if s.label in unknown
            ]
        raised.append(np.mean(hits))
    thirds = ", ".join(f"{share:.1%}" for share in raised)
    print(f"  unknown clips that raise a segment: {np.mean(raised):.1%} ({thirds})")
    print(f"  segment F1 among them: {segment_f1(truth, found):.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="holds the public data sets")
    parser.add_argument("--sets", nargs="+", choices=LOADERS, default=list(LOADERS))
    parser.add_argument("--kernel", action="store_true", help="use PrototypeKernelClassifier")
    parser.add_argument("--thresholds", nargs="+", type=float, default=[], help="also try these")
    arguments = parser.parse_args()
    if not arguments.folder:
        report(
            "generated",
            datasets.make_gestures(72, n_classes=9),
            arguments.kernel,
            arguments.thresholds,
        )
    for name in arguments.sets if arguments.folder else ():
        report(name, LOADERS[name](arguments.folder), arguments.kernel, arguments.thresholds)


if __name__ == "__main__":
    main()
