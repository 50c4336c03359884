"""What a user of the kernel classifier would pick instead, and how both are scored."""

from collections.abc import Callable

import numpy as np
from clip_sets import Split, memory, splits
from sklearn.base import BaseEstimator
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from skaction import PrefixClassifier
from skaction.evaluation import predict_early
from skaction.preprocessing import FillGaps, PoseFeatures, Skeleton

RATIOS = (0.2, 0.4, 0.6, 1.0)
#: Choosing the ridge penalty takes cubic time, so on more clips than this it is not chosen.
MOST_SEARCHED = 1300


def lean_minirocket(skeleton: Skeleton | None, n_clips: int = 0) -> Pipeline:
    """Return aeon's MiniRocket, set up for speed and trained on four prefixes of each clip."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    ridge = RidgeClassifierCV(alphas=np.logspace(-3, 3, 6))
    if n_clips > MOST_SEARCHED:
        ridge = RidgeClassifier(alpha=1e3, copy_X=False)
    inner = make_pipeline(MiniRocket(random_state=0), StandardScaler(with_mean=False), ridge)
    features = [] if skeleton is None else [FillGaps(), PoseFeatures(skeleton)]
    early = PrefixClassifier(inner, ratios=RATIOS, n_frames=48, channels_first=True)
    return make_pipeline(*features, early)


def right_answers(
    make_model: Callable[[Split], BaseEstimator], folder: str, name: str, test: bool
) -> np.ndarray:
    """Tell at each ratio which held-out clips are named rightly."""
    right = []
    for split in splits(folder, name, test=test):
        model = make_model(split).fit(split.X, split.y)
        right.append(predict_early(model, split.queries, ratios=RATIOS) == split.truth)
    return np.hstack(right)


@memory.cache(ignore=["folder"])
def rivals_answers(folder: str, name: str, test: bool) -> np.ndarray:
    return right_answers(lambda own: lean_minirocket(own.skeleton, len(own.X)), folder, name, test)
