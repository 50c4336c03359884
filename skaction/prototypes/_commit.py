"""When to answer: commit at the first check whose confidence reaches a threshold."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from skaction._core import Array, FittedModel, check_number, count_frames, is_causal

#: Even steps in the log odds, and last a threshold that nothing reaches.
THRESHOLDS = np.append(1 / (1 + np.exp(-np.linspace(-4, 8, 121))), np.inf)


class Decision(NamedTuple):
    """What :func:`decide` says of each partial recording, as arrays."""

    #: Whether to answer now. If not, wait for more frames, or take ``label`` if there are no more.
    commit: Array
    #: The answer and its confidence, after ``n_frames``: where the rule committed, else all so far.
    label: Array
    confidence: Array
    n_frames: Array


def decide(
    model: Any, X: Any, *, accuracy: float | None = None, delay_cost: float | None = None
) -> Decision:
    """Say for each partial recording whether to commit to a label, or to wait.

    The confidence is checked after each of the classifier's ``head_lengths_``. The rule commits
    at the first check that reaches a threshold, and later frames never change that answer. The
    threshold is read from ``commit_curve_``, so another wish needs no other fit.

    Parameters
    ----------
    model : fitted PrototypeKernelClassifier, or a causal pipeline or a search that ends in one
    X : recordings
        What has been seen so far. Whole recordings show when the rule would have answered.
    accuracy : float, optional
        Answer as early as possible, while this share of held-out answers is right. If no threshold
        gets there, it warns and takes the most accurate one.
    delay_cost : float, optional
        Instead, minimise errors plus this cost for each frame waited: at 0.01, a hundred frames
        are as bad as a wrong answer.

    Returns
    -------
    Decision
        Arrays ``commit``, ``label``, ``confidence`` and ``n_frames``.

    Examples
    --------
    >>> from skaction import PrototypeKernelClassifier
    >>> from skaction.datasets import make_gestures
    >>> from skaction.prototypes import decide
    >>> data = make_gestures(49, n_classes=3)
    >>> model = PrototypeKernelClassifier("kinect_v1").fit(data.data[1:], data.target[1:])
    >>> decide(model, [data.data[0][:2], data.data[0][:40]], accuracy=0.95).commit.tolist()
    [False, True]
    """
    view = FittedModel(model)
    transformers, final = view.transformers, view.final
    if not hasattr(final, "commit_curve_"):
        raise TypeError(
            f"{type(final).__name__} has no calibrated confidence to decide by. End the model in "
            "PrototypeKernelClassifier."
        )
    threshold = _threshold(final.commit_curve_, accuracy, delay_cost)
    for name, transformer in transformers:
        if not is_causal(transformer):
            raise ValueError(
                f"The step {name!r} reads later frames, so earlier checks would see the future. "
                "Use only causal transformers."
            )
        X = transformer.transform(X)
    observed = count_frames(final._check_queries(X))
    checks = np.append(final.head_lengths_, np.iinfo(np.intp).max)[:, None]
    lengths = np.minimum(checks, observed)
    probabilities = final.predict_prefixes(X, lengths, method="predict_proba")
    sure = (probabilities.max(axis=2) >= threshold) & (checks <= observed)
    at = _first_or_last(sure), np.arange(len(observed))
    labels = final.classes_[probabilities[at].argmax(axis=1)]
    return Decision(sure[at], labels, probabilities[at].max(axis=1), lengths[at])


def commit_curve(probabilities: Array, codes: Array, lengths: Array) -> dict[str, Array]:
    """Return what each threshold achieves on held-out recordings; empty arrays if there are none.

    ``probabilities`` is (n_checks, n_recordings, n_classes), after ``lengths`` frames.
    """
    confidence, right = probabilities.max(axis=2), probabilities.argmax(axis=2) == codes
    thresholds = THRESHOLDS if len(codes) else THRESHOLDS[:0]
    answers = [(_first_or_last(confidence >= t), np.arange(len(codes))) for t in thresholds]
    return {
        "threshold": thresholds.copy(),
        "accuracy": np.array([right[at].mean() for at in answers]),
        "mean_frames": np.array([lengths[at].mean() for at in answers]),
    }


def _first_or_last(sure: Array) -> Array:
    return np.where(sure.any(axis=0), sure.argmax(axis=0), len(sure) - 1)


def _threshold(curve: dict[str, Array], accuracy: Any, delay_cost: Any) -> float:
    if (accuracy is None) == (delay_cost is None):
        raise ValueError("Give either accuracy, such as 0.9, or delay_cost, such as 0.005.")
    reached = curve["accuracy"]
    if not len(reached):
        raise ValueError(
            "No training recording could be held out, so no threshold is known. Fit on at least "
            "two different recordings of a class, from two groups if groups are given."
        )
    if accuracy is None:
        costs = check_number(delay_cost, "delay_cost", low=0) * curve["mean_frames"] - reached
        return curve["threshold"][costs.argmin()]
    if check_number(accuracy, "accuracy", low=0, high=1) > reached.max():
        warnings.warn(
            f"accuracy={accuracy} is out of reach: held-out training recordings gave at most "
            f"{reached.max():.3f}, which is aimed for instead.",
            stacklevel=3,
        )
    return curve["threshold"][np.argmax(reached >= min(accuracy, reached.max()))]
