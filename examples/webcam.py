"""Learn actions from a folder of videos, then label and count them live.

    pip install ".[pose]"
    python examples/webcam.py --videos FOLDER --save counter.pickle
    python examples/webcam.py --load counter.pickle --source 0    # a camera, or a video; q quits

Videos are named ``FOLDER/<label>/<anything>``, and each holds one action or repetitions of one.
Without arguments, it learns and counts generated gestures.
"""

import argparse
import json
import pickle
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np

from skaction import ActionDetector, ActionStream
from skaction.datasets import make_gestures
from skaction.io import PoseEstimator, load_folder, read_frames
from skaction.preprocessing import Skeleton
from skaction.streaming import find_repetitions

FPS = 30
#: A single action may look like two repetitions, as a swing there and back does.
FEWEST_REPETITIONS = 3
GREEN, WHITE = (80, 220, 80), (255, 255, 255)


def train(recordings: Sequence[np.ndarray], labels: Sequence[str], skeleton: Skeleton) -> Any:
    segments, examples = [], Counter()
    for recording, label in zip(recordings, labels):
        spans = find_repetitions(recording)
        repeated = len(spans) >= FEWEST_REPETITIONS
        segments.append([(label, start, end) for start, end in spans] if repeated else label)
        examples[label] += len(spans) if repeated else 1
    print(f"Learning from {describe(examples)}")
    return ActionDetector(skeleton).fit(recordings, segments)


def describe(counts: Counter) -> str:
    return ", ".join(f"{count} x {label}" for label, count in sorted(counts.items())) or "nothing"


def draw(image: np.ndarray, pose: Any, skeleton: Skeleton, state: Any, counts: Counter) -> Any:
    """Return the image in OpenCV's colours, with the skeleton, label, progress and counts."""
    import cv2

    zoom = 480 / min(image.shape[:2])
    picture = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2BGR), None, fx=zoom, fy=zoom)
    if pose is not None:
        bones = 480 * skeleton.positions(pose[None])[0, skeleton.tree(), :2]
        bones = bones[np.isfinite(bones).all(axis=(1, 2))].astype(np.int32)
        cv2.polylines(picture, list(bones), False, GREEN, 2, cv2.LINE_AA)
    picture[:70] //= 3
    label = "" if state.label is None else str(state.label)
    for text, baseline in [(label, 26), (describe(counts), 62)]:
        cv2.putText(picture, text, (10, baseline), cv2.FONT_HERSHEY_SIMPLEX, 0.7, WHITE, 2)
    picture[34:40, : int(state.progress * picture.shape[1])] = GREEN
    return picture


def watch(detector: Any, args: argparse.Namespace) -> None:
    import cv2

    estimator, stream = PoseEstimator(args.model), ActionStream(detector, fps=FPS)
    counts, segments, log, spent = Counter(), [], [], []
    try:
        for image, time in read_frames(int(args.source) if args.source.isdigit() else args.source):
            before = process_time()
            pose = estimator(image, time)
            between = process_time()
            state = stream.update(pose, time)
            spent.append((between - before, process_time() - between))

            segments += state.finished
            counts.update(segment.label for segment in state.finished)
            if args.log:
                log.append({"time": time, "pose": pose, "label": state.label})
            picture = draw(image, pose, estimator.skeleton, state, counts)
            if not args.no_window:
                cv2.imshow("skaction", picture)
                if cv2.waitKey(1) == ord("q"):
                    break
    except KeyboardInterrupt:
        pass
    finally:
        estimator.close()
    segments += stream.finish()
    print(f"Counted {describe(Counter(segment.label for segment in segments))}")
    pose_ms, stream_ms = 1000 * np.median(spent, axis=0)
    print(f"A frame takes {pose_ms:.2f} ms in the pose estimator and {stream_ms:.2f} in the stream")
    if args.log:
        content = {"frames": log, "segments": [segment[:3] for segment in segments]}
        args.log.write_text(json.dumps(content, default=lambda array: array.tolist()))


def count_generated_gestures() -> None:
    """Learn from recordings of repeated gestures by three subjects, and count those of a fourth."""
    data = make_gestures(48, n_classes=3, n_subjects=4)
    takes = {
        (subject, str(label)): data.data[(data.groups == subject) & (data.target == code)]
        for subject in np.unique(data.groups)
        for code, label in enumerate(data.target_names)
    }
    known = [key for key in takes if key[0] != data.groups.max()]
    recordings = [np.concatenate(takes[key]) for key in known]
    detector = train(recordings, [label for _, label in known], data.skeleton)
    for key in sorted(takes.keys() - known):
        stream = ActionStream(detector)
        found = [s for frame in np.concatenate(takes[key]) for s in stream.update(frame).finished]
        counts = Counter(segment.label for segment in found + stream.finish())
        print(f"In {len(takes[key])} x {key[1]} by a stranger, counted {describe(counts)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument("--videos", type=Path, help="the folder to learn from")
    origin.add_argument("--load", type=Path, help="a detector that you saved")
    parser.add_argument("--save", type=Path, help="where to keep the detector")
    parser.add_argument("--source", help="a camera's number or a video; 0 unless it only saves")
    parser.add_argument("--model", help="MediaPipe's .task file")
    parser.add_argument("--no-window", action="store_true")
    parser.add_argument("--log", type=Path, help="a JSON file for every pose, label and segment")
    args = parser.parse_args()
    if args.videos:
        clips = load_folder(args.videos, "{label}/*", FPS, model=args.model, on_error="skip")
        detector = train(clips.data, clips.fields["label"].tolist(), clips.skeleton)
    elif args.load:
        detector = pickle.loads(args.load.read_bytes())
    elif args.source or args.save:
        parser.error("give --videos or --load")
    else:
        return count_generated_gestures()
    if args.save:
        args.save.write_bytes(pickle.dumps(detector))
    if args.source or not args.save:
        args.source = args.source or "0"
        watch(detector, args)


if __name__ == "__main__":
    main()
