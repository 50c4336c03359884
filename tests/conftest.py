import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Each worker has a core. Threads of BLAS or PyTorch would only spin, and take it from the next one.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "quick",
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Give each worker a long run of neighbouring tests, and share out the rest at the end.

    Neighbours use the same kernels and fixtures, which two workers would both compile and build.
    """
    from xdist.scheduler import WorkStealingScheduling

    return WorkStealingScheduling(config, log) if config.getvalue("dist") == "load" else None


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
