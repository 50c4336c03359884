import hashlib
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# numba's cache misses a change to a kernel that another file calls, so each state of the kernels'
# sources gets a cache of its own.
_sources = (
    path.read_bytes() for path in sorted(Path(__file__).parents[1].glob("skaction/**/*.py"))
)
_digest = hashlib.sha256(
    b"".join(
        text for text in _sources if b"numba" in text or b"@kernel" in text or b"@inline" in text
    )
)
os.environ.setdefault(
    "NUMBA_CACHE_DIR", str(Path(__file__).parents[1] / ".numba" / _digest.hexdigest()[:16])
)

settings.register_profile(
    "quick",
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_folder():
    """The folder below which the public data sets are unpacked."""
    if not os.environ.get("SKACTION_DATA"):
        pytest.skip("set SKACTION_DATA to a folder that holds the public data sets")
    return Path(os.environ["SKACTION_DATA"])


@pytest.fixture(scope="session")
def gestures():
    """A small generated set of four classes by four subjects."""
    from skaction.datasets import make_gestures

    return make_gestures(48, n_classes=4, n_subjects=4)
