"""
How early is an action recognised?
==================================

Each classifier is trained on whole recordings, and tested on the beginnings of other people's.
Plain DTW stretches a beginning over a whole prototype, so it fails until most has been seen. An
open end fixes that.
"""

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from skaction import NearestPrototypeClassifier, PrototypeKernelClassifier
from skaction.datasets import make_gestures
from skaction.plotting import ObservationCurveDisplay
from skaction.preprocessing import PoseFeatures

data = make_gestures(96, n_classes=8, n_subjects=4, noise=0.03)
features = PoseFeatures(data.skeleton)
models = {
    "Kernel classifier": PrototypeKernelClassifier(data.skeleton),
    "Nearest, open end": make_pipeline(features, NearestPrototypeClassifier()),
    "Nearest, plain DTW": make_pipeline(features, NearestPrototypeClassifier(metric="dtw")),
}

_, ax = plt.subplots(figsize=(6, 4), layout="constrained")
for name, model in models.items():
    ObservationCurveDisplay.from_estimator(
        model, data.data, data.target, groups=data.groups, name=name, ax=ax
    )
plt.show()
