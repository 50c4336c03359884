"""Accuracy by the share of each clip that was observed."""

import click
import numpy as np
from sklearn.model_selection import PredefinedSplit

from skaction.cli._examples import Examples
from skaction.cli._fit import deal_folds, has_subjects, new_pipeline
from skaction.cli._inputs import with_progress
from skaction.evaluation import predict_early

_RATIOS = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0)
_N_FOLDS = 5


def show_accuracy(examples: Examples) -> None:
    """Cross-validate the classifier that ``fit`` makes, and print a row for each subject."""
    items = examples.items
    if examples.for_detector:
        raise ValueError("evaluate takes clips, with {label} in the pattern. fit scores detectors.")
    y = np.array([item.truth for item in items])
    if not 1 < len(set(y)) < len(y):
        raise ValueError("Accuracy needs at least two labels, and several clips of each.")
    right = np.empty((len(_RATIOS), len(y)), bool)
    splits = [*PredefinedSplit(deal_folds(items, _N_FOLDS)).split()]
    for train, test in with_progress(splits, "Evaluating"):
        model = new_pipeline(examples).fit([items[i].frames for i in train], y[train])
        labels = predict_early(model, [items[i].frames for i in test], ratios=_RATIOS)
        right[:, test] = labels == y[test]

    rows = {"all": right.mean(axis=1)}
    if has_subjects(items):
        click.echo(f"Accuracy on held-out subjects, for {len(y)} clips of {len(set(y))} actions")
        subjects = np.array([item.subject for item in items])
        for subject in sorted(set(subjects), key=lambda name: (len(name), name)):
            rows[f"subject {subject}"] = right[:, subjects == subject].mean(axis=1)
    else:
        click.echo(f"Accuracy on held-out files, for {len(y)} clips of {len(set(y))} actions")
        click.echo("New people may score lower. To test on them, put {subject} in the pattern.")
    width = max(map(len, [*rows, "observed"]))
    click.echo("observed".ljust(width) + "".join(f"{ratio:8.0%}" for ratio in _RATIOS))
    for name, scores in rows.items():
        click.echo(name.ljust(width) + "".join(f"{score:8.1%}" for score in scores))
