"""What a user of the kernel classifier would pick instead, and how both are scored."""

from collections.abc import Callable

import numpy as np
from clip_sets import memory, splits
from sklearn.base import BaseEstimator
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from skaction import PrefixClassifier
from skaction.evaluation import predict_early
from skaction.preprocessing import FillGaps, PoseFeatures, Skeleton

RATIOS = (0.2, 0.4, 0.6, 1.0)


def lean_minirocket(skeleton: Skeleton | None) -> Pipeline:
    """Return aeon's MiniRocket, set up for speed and trained on four prefixes of each clip."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    ridge = RidgeClassifierCV(alphas=np.logspace(-3, 3, 6))
    inner = make_pipeline(MiniRocket(random_state=0), StandardScaler(with_mean=False), ridge)
    features = [] if skeleton is None else [FillGaps(), PoseFeatures(skeleton)]
    early = PrefixClassifier(inner, ratios=RATIOS, n_frames=48, channels_first=True)
    return make_pipeline(*features, early)


def right_answers(
    make_model: Callable[[Skeleton | None], BaseEstimator], folder: str, name: str, test: bool
) -> np.ndarray:
    """Tell at each ratio which held-out clips are named rightly."""
    right = []
    for split in splits(folder, name, test=test):
        model = make_model(split.skeleton).fit(split.X, split.y)
        right.append(predict_early(model, split.queries, ratios=RATIOS) == split.truth)
    return np.hstack(right)


@memory.cache(ignore=["folder"])
def rivals_answers(folder: str, name: str, test: bool) -> np.ndarray:
    return right_answers(lean_minirocket, folder, name, test)
