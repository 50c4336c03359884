"""Save one of everything in the current format: ``python -m tests.saved.make``.

Run it after raising the format number or adding an estimator. Existing files are never replaced:
every later version must open them. Use the oldest NumPy that the project supports.
"""

import lzma
import pickle
from pathlib import Path

from skaction import Chi2SVC
from tests.saved.cases import MODELS, STREAMS

folder = Path(__file__).parent / f"format-{Chi2SVC().__getstate__()['format']}"
folder.mkdir(exist_ok=True)
for name, (make, replay) in (MODELS | STREAMS).items():
    if not (path := folder / f"{name}.pickle.xz").exists():
        saved = pickle.dumps(make(), protocol=4)
        answers = replay(*pickle.loads(saved))
        path.write_bytes(lzma.compress(pickle.dumps((saved, answers), protocol=4)))
