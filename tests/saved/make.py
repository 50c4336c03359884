"""Save one of each estimator in the current format: ``python -m tests.saved.make``.

Run it after raising the format number or adding an estimator. Existing files are never replaced:
every later version must open them. Use the oldest NumPy that the project supports.
"""

import pickle
from pathlib import Path

import numpy as np

from skaction import ActionStream
from skaction._base import FORMAT
from tests.estimators import CASES, fitted, waves

folder = Path(__file__).parent / f"format-{FORMAT}"
folder.mkdir(exist_ok=True)
for name, (_, data, method) in CASES.items():
    if not (path := folder / f"{name}.pickle").exists():
        model, X = fitted(name), data()[0][:1]
        path.write_bytes(pickle.dumps((model, method, X, getattr(model, method)(X)), protocol=4))

if not (path := folder / "stream.pickle").exists():
    frames = np.concatenate(waves()[0][:3])
    stream = ActionStream(fitted("nearest"))
    stream.extend(frames[:8])
    midway = pickle.loads(pickle.dumps(stream))
    segments = stream.extend(frames[8:]).finished + stream.finish()
    path.write_bytes(pickle.dumps((midway, frames[8:], segments), protocol=4))
