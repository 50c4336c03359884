import pytest


@pytest.fixture(autouse=True)
def figures():
    """Draw without a screen, and close every figure afterwards."""
    pytest.importorskip("matplotlib").use("agg")
    import matplotlib.pyplot as plt

    yield
    plt.close("all")
