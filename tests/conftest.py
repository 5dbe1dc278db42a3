import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from phreg import PHRegression, datasets

matplotlib.use("Agg")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def mcycle():
    return PHRegression.from_formula("accel ~ times", datasets.load("mcycle")).fit()


@pytest.fixture
def hill(rng):
    """A clear peak at x = 5."""
    x = rng.uniform(1, 9, 200)
    return pd.DataFrame({"x": x, "y": -((x - 5) ** 2) / 4 + rng.normal(0, 0.5, 200)})
