"""When to answer: commit at the first check whose confidence reaches a threshold."""

from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from skaction._core import Array, FittedModel, RecordingsLike, public
from skaction._learn import choose_threshold, first_or_last


@public("skaction.prototypes")
class Decision(NamedTuple):
    """What :func:`decide` says of each partial recording, as arrays.

    Attributes
    ----------
    commit : ndarray of bool
        Whether to answer now. If not, wait for more frames, or take ``label`` if there are no more.
    label, confidence : ndarray
        The answer, and its probability.
    n_frames : ndarray of int
        The frames that the answer is from: those until the commit, or else all so far.

    See Also
    --------
    decide : Returns it.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction.prototypes import Decision
    >>> decision = Decision(np.array([True, False]), np.array([3, 1]), [0.95, 0.4], [12, 30])
    >>> decision.label[decision.commit].tolist()
    [3]
    """

    commit: Array
    label: Array
    confidence: Array
    n_frames: Array


def decide(
    model: BaseEstimator,
    X: RecordingsLike,
    *,
    accuracy: float | None = None,
    delay_cost: float | None = None,
) -> Decision:
    """Say for each partial recording whether to commit to a label, or to wait.

    The confidence is checked after each of the classifier's ``head_lengths_``. The rule commits
    at the first check that reaches a threshold, and later frames never change that answer. The
    threshold is read from ``commit_curve_``, so another wish needs no other fit.

    Unless it warns, ``accuracy`` promises two things. No commit has less confidence than that.
    And of the final answers for as many new people as there were in training, at least that share
    is right, with about 90% confidence. A recording that ends uncommitted answers with its last
    ``label``. The promise needs people and conditions like those in training, and does not hold
    for each person or class.

    Parameters
    ----------
    model : fitted PrototypeKernelClassifier or CalibratedEarlyClassifier
        Or a search or a causal pipeline that ends in one.
    X : recordings or scenes
        What has been seen so far. Whole recordings show when the rule would have answered.
    accuracy : float, optional
        Answer as early as a lower bound on the held-out accuracy allows. If no threshold gets
        there, it warns, and waits only as long as waiting helped.
    delay_cost : float, optional
        Instead, minimise errors plus this cost for each frame waited: at 0.01, a hundred frames
        are as bad as a wrong answer.

    Returns
    -------
    Decision
        Arrays ``commit``, ``label``, ``confidence`` and ``n_frames``.

    See Also
    --------
    skaction.CalibratedEarlyClassifier : Lets any classifier decide.
    skaction.evaluation.remaining_interval : Says how long the action will still take.

    Examples
    --------
    >>> from skaction import PrototypeKernelClassifier
    >>> from skaction.datasets import make_gestures
    >>> from skaction.prototypes import decide
    >>> data = make_gestures(49, n_classes=3)
    >>> model = PrototypeKernelClassifier("kinect_v1").fit(data.data[1:], data.target[1:])
    >>> decide(model, [data.data[0][:2], data.data[0][:40]], accuracy=0.9).commit.tolist()
    [False, True]
    """
    view = FittedModel(model)
    final = view.calibrated()
    threshold = choose_threshold(final.commit_curve_, accuracy, delay_cost)
    n_frames, probabilities, confidence = final.predict_checks(view.transform(X))
    sure = confidence >= threshold
    at = first_or_last(sure), np.arange(sure.shape[1])
    labels = final.classes_[probabilities[at].argmax(axis=1)]
    return Decision(sure[at], labels, probabilities[at].max(axis=1), n_frames[at])
