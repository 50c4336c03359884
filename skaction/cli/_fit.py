"""Fitting a model, and scoring it on what it has not seen."""

import sys
from collections import Counter
from pathlib import Path

import click
import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from skaction.cli._examples import Example, Examples
from skaction.cli._model import Model, save
from skaction.detection import ActionDetector
from skaction.preprocessing import FillGaps
from skaction.prototypes import PrototypeKernelClassifier

#: One part in so many is held out for the score.
_N_PARTS = 3


def new_pipeline(examples: Examples) -> Pipeline:
    """Return the estimator for these examples. With a skeleton, it mends lost joints itself."""
    skeleton, verbose = examples.layout.skeleton, int(sys.stderr.isatty())
    kind = ActionDetector if examples.for_detector else PrototypeKernelClassifier
    return make_pipeline(*[] if skeleton else [FillGaps()], kind(skeleton, verbose=verbose))


def deal_folds(items: list[Example], n_folds: int) -> list[int]:
    """Give each example a fold, keeping subjects whole and spreading each label over the folds."""
    groups = [item.subject if has_subjects(items) else item.name for item in items]
    first_labels = [str(item.spans[0][0]) if item.spans else "" for item in items]
    in_order = dict.fromkeys(group for _, group in sorted(zip(first_labels, groups)))
    folds = {group: rank % n_folds for rank, group in enumerate(in_order)}
    return [folds[group] for group in groups]


def has_subjects(items: list[Example]) -> bool:
    """Tell whether one person can be tested on what others did."""
    return len({item.subject for item in items}) > 1


def fit_and_save(examples: Examples, path: Path) -> None:
    """Fit on all examples and save, then fit on a part of them and score on the rest."""
    counts = _labels(examples.items)
    if not counts:
        raise ValueError("No action is labelled in any of the recordings.")
    listed = ", ".join(f"{count} x {label}" for label, count in sorted(counts.items()))
    click.echo(f"Learning from {len(examples.items)} files: {listed}")
    save(Model(_fitted(examples, examples.items), examples.fps, examples.layout), path)
    click.echo(f"Saved a {'detector' if examples.for_detector else 'classifier'} as {path}")
    click.echo(_held_out_score(examples))


def _labels(items: list[Example]) -> Counter[str]:
    return Counter(str(label) for item in items for label, _, _ in item.spans)


def _fitted(examples: Examples, items: list[Example]) -> Pipeline:
    pipeline = new_pipeline(examples)
    subjects = np.array([item.subject for item in items]) if has_subjects(items) else None
    groups = {f"{pipeline.steps[-1][0]}__groups": subjects}
    return pipeline.fit([item.frames for item in items], [item.truth for item in items], **groups)


def _held_out_score(examples: Examples) -> str:
    for what, train, test in _splits(examples.items):
        if _labels(test) and _labels(train).keys() == _labels(examples.items).keys():
            X, y = [item.frames for item in test], [item.truth for item in test]
            score, n_actions = _fitted(examples, train).score(X, y), _labels(test).total()
            measure = "Segment F1" if examples.for_detector else "Accuracy"
            return f"{measure} on held-out {what}: {score:.1%} ({n_actions} actions)"
    return "No held-out score: there are too few examples of some action to spare one."


def _splits(items: list[Example]) -> list[tuple[str, list[Example], list[Example]]]:
    """List ways to hold examples out, the one that says most about new recordings first."""
    splits = []
    ways = [("subjects", items)] if has_subjects(items) else []
    for what, grouped in [*ways, ("files", [item._replace(subject=None) for item in items])]:
        folds = deal_folds(grouped, _N_PARTS)
        for fold in reversed(range(_N_PARTS)):
            train = [item for item, own in zip(items, folds) if own != fold]
            splits.append((what, train, [item for item, own in zip(items, folds) if own == fold]))
    parts = [*map(_cut_off_end, items)]
    ends = [end for _, end in parts if end is not None]
    return [*splits, ("ends of the same files", [start for start, _ in parts], ends)]


def _cut_off_end(item: Example) -> tuple[Example, Example | None]:
    """Split a recording before its last actions, where it has enough of them."""
    spans = sorted(item.spans, key=lambda span: span[1])
    if not (n_late := len(spans) // _N_PARTS):
        return item, None
    early, late = spans[:-n_late], spans[-n_late:]
    cut = min((early[-1][2] + late[0][1]) // 2, late[0][1])
    early = [(label, start, min(end, cut)) for label, start, end in early if start < cut]
    late = [(label, start - cut, end - cut) for label, start, end in late]
    first = item._replace(frames=item.frames[:cut], truth=early)
    return first, item._replace(frames=item.frames[cut:], truth=late)
