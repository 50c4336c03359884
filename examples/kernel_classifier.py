"""Recognise actions early, and decide when to answer.

    python examples/kernel_classifier.py [DATA_FOLDER]

With a folder that holds UTD-MHAD it uses that set, and otherwise generated gestures.
"""

import argparse

import numpy as np

from skaction import PrototypeKernelClassifier
from skaction.datasets import load_utd_mhad, make_gestures
from skaction.evaluation import forecast, predict_early, truncate
from skaction.prototypes import decide

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?")
folder = parser.parse_args().folder
data = load_utd_mhad(folder) if folder else make_gestures(120)

odd = data.groups % 2 == 1
model = PrototypeKernelClassifier(data.skeleton, n_jobs=-1).fit(data.data[odd], data.target[odd])
clips, truth = data.data[~odd], data.target[~odd]

ratios = (0.1, 0.2, 0.4, 0.6, 1.0)
for ratio, labels in zip(ratios, predict_early(model, clips, ratios=ratios)):
    print(f"{ratio:4.0%} observed: {np.mean(labels == truth):.0%} right")

guess = forecast(model, truncate(clips[:1], 0.5))
print(
    f"Half of the first clip: {data.target_names[guess.label[0]]} ({guess.confidence[0]:.0%} "
    f"sure), {guess.remaining_frames[0]:.0f} frames to go, of {len(clips[0]) // 2} in truth"
)

for wanted in (0.7, 0.9):
    decision = decide(model, clips, accuracy=wanted)
    seen = np.mean(decision.n_frames / [len(clip) for clip in clips])
    print(f"Wanting {wanted:.0%}: {np.mean(decision.label == truth):.0%} right after {seen:.0%}")
