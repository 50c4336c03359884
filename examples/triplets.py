"""Seek the middle action of three joined clips, as the soft-DTW paper does, forwards and reversed.

The outer classes are left out of the prototypes. The outer clips are revealed in thirds and the
middle one in tenths. The right answer is "none" in the first clip, and the middle label from then
on. Odd subjects of UTD-MHAD train; without a folder it runs on generated gestures.
"""

import argparse
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Bunch

from skaction import ActionStream, NearestPrototypeClassifier, Segment, datasets
from skaction.alignment import align, pairwise_costs
from skaction.evaluation import end_frame_error, frame_scores
from skaction.preprocessing import PerFrame, PoseFeatures

METRICS = ("obe_dtw", "obe_soft_dtw", "oe_dtw", "oe_soft_dtw", "segmental_dtw", "otam")
THIRDS, TENTHS = np.arange(1, 4) / 3, np.arange(1, 11) / 10
HEADER = ["1/3", "2/3", "3/3", *(f"{ratio:.0%}" for ratio in TENTHS), "1/3", "2/3", "3/3"]


class Answer(NamedTuple):
    """A label, the frames that it has covered so far, and when it is expected to end."""

    label: Any = None
    start: int = 0
    end: int = 0
    expected_end: float = 0.0


def find_cuts(segments: list[Segment]) -> list[int]:
    return [
        start + int(np.ceil(ratio * (end - start) - 1e-9))
        for (_, start, end, *_), ratios in zip(segments, (THIRDS, TENTHS, THIRDS))
        for ratio in ratios
    ]


def decode(model: Pipeline, recording: np.ndarray, cuts: list[int]) -> list[Answer]:
    """Answer with the action under way, or else the last final segment."""
    stream, last, answers = ActionStream(model), Answer(), []
    for cut in cuts:
        state = stream.extend(recording[stream.n_frames : cut])
        for label, start, end, *_ in state.finished:
            last = Answer(label, start, end, end)
        if state.span is None:
            answers.append(last)
        else:
            answers.append(Answer(state.label, *state.span, state.span[1] + state.remaining_frames))
    return answers


def match(model: Pipeline, metric: str, recording: np.ndarray, cuts: list[int]) -> list[Answer]:
    """Answer with the nearest prototype, which the action is taken to last as long as."""
    nearest, frames = model[-1], model[:-1].transform([recording])[0]
    prototypes, seen = nearest.prototypes_, [frames[:cut] for cut in cuts]
    options = {"metric": metric, "gamma": nearest.gamma_}
    if metric == "segmental_dtw":
        options["min_length"] = min(map(len, prototypes)) // 2
    # A metric frees the ends of its reference. With a free start, that must be the observed frames.
    if metric.startswith("oe_"):
        costs = pairwise_costs(seen, prototypes, **options)
    else:
        costs = pairwise_costs(prototypes, seen, **options).T
    answers = []
    for observed, index in zip(seen, costs.argmin(axis=1)):
        start, end = 0, len(observed)
        if not metric.startswith("oe_"):
            start, end = align(prototypes[index], observed, **options)[2:4]
        label, length = nearest.prototype_labels_[index], len(prototypes[index])
        answers.append(Answer(label, start, end, start + length))
    return answers


def measure(middle: Segment, cut: int, answer: Answer) -> dict[str, float]:
    if cut <= middle.start:
        return {"accuracy": answer.label is None}
    label, start, end, *_ = middle
    found = [answer[:3]] if answer.end > answer.start else []
    right = answer.label == label
    error = end_frame_error(([True], [end - start]), ([right], [answer.expected_end - start]))
    frames = frame_scores([(label, start, min(end, cut))], found)._asdict()
    return {"accuracy": right, **{f"frame {k}": v for k, v in frames.items()}, "end error": error}


def run(data: Bunch, n_pairs: int, n_triplets: int, n_baseline: int) -> None:
    scores: dict[str, dict[str, dict[int, list[float]]]] = defaultdict(
        lambda: defaultdict(lambda: defaultdict(list))
    )
    odd, classes = data.groups % 2 == 1, np.random.default_rng(0).permutation(data.target.max() + 1)
    for pair in range(n_pairs):
        outer = classes.take([2 * pair, 2 * pair + 1], mode="wrap")
        train = odd & ~np.isin(data.target, outer)
        pose = PoseFeatures(skeleton=data.skeleton)
        model, reduced = (
            make_pipeline(*steps, NearestPrototypeClassifier()).fit(
                data.data[train], data.target[train]
            )
            # The metrics align every prefix afresh, so they get fewer features, to save time.
            for steps in ([pose], [pose, PerFrame(PCA(24))])
        )
        triplets = datasets.make_triplets(
            data.data[~odd],
            data.target[~odd],
            n_triplets=n_triplets,
            outer=outer,
            random_state=pair,
        )
        for index, (frames, segments) in enumerate(zip(triplets.streams, triplets.stream_segments)):
            cuts = find_cuts(segments)
            answers = {"decoder": decode(model, frames, cuts)}
            if index < n_baseline:
                answers |= {metric: match(reduced, metric, frames, cuts) for metric in METRICS}
            for method, own in answers.items():
                for column, (cut, answer) in enumerate(zip(cuts, own)):
                    for name, value in measure(segments[1], cut, answer).items():
                        scores[name][method][column].append(value)
    for name, methods in scores.items():
        print(f"\n{name + ', %':22}", *(f"{each:>5}" for each in HEADER))
        for method, columns in methods.items():
            means = [
                f"{100 * np.mean(columns[k]):5.1f}" if k in columns else " " * 5 for k in range(16)
            ]
            print(f"{f'{method} ({len(columns[15])})':22}", *means)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="holds UTD-MHAD")
    parser.add_argument("--baselines", type=int, default=4, help="triplets a pair of outer classes")
    arguments = parser.parse_args()
    if arguments.folder:
        data, sizes = datasets.load_utd_mhad(arguments.folder), (13, 50, arguments.baselines)
    else:
        data, sizes = datasets.make_gestures(48), (1, 4, min(arguments.baselines, 2))
    print("Forwards")
    run(data, *sizes)
    print("\nReversed")
    for index, clip in enumerate(data.data):
        data.data[index] = clip[::-1]
    run(data, *sizes)


if __name__ == "__main__":
    main()
