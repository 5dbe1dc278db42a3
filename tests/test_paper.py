"""Against the figures printed in Kumar and Dhar, section 6."""

import numpy as np
import pytest

from phreg import PHRegression, datasets


def cars(**options):
    return PHRegression.from_formula("dist ~ speed", datasets.load("cars")).fit("paper", **options)


def test_cars():
    assert cars().bandwidth == pytest.approx(15.5, abs=0.02)
    assert np.asarray(cars(bandwidth=15.5).barcode()) == pytest.approx(np.array([[0.414, 0.398]]))
    assert cars().monotonicity().verdict == "increasing"
    assert (cars().conf_set().z, cars().conf_set().radius) == (0.001, 0.005)


def test_cars_as_the_text_describes_them():
    bars = np.asarray(cars(truncate=True, thicken=True).barcode())
    assert bars == pytest.approx(np.array([[0.414, 0.236]]), abs=0.003)


def test_motorcycle():
    data = datasets.load("mcycle").sample(frac=1, random_state=0)
    result = PHRegression.from_formula("accel ~ times", data).fit(
        "paper", bandwidth=2.5, epsilon=0.1
    )
    valley, peak = result.barcode((15, 25)), result.barcode((25, 35))
    assert np.asarray(valley) == pytest.approx(np.array([[12.8, -10], [-8, -9.8]]))
    assert np.asarray(peak) == pytest.approx(np.array([[13, -3]]))
    assert valley.to_frame()["significant"].all()
    assert not peak.to_frame()["significant"].any()
    assert result.convexity((15, 25)).verdict == "neither"
    assert result.modality((25, 35)).n_peaks == 0
    assert "nominal" in str(result.summary())


@pytest.mark.parametrize("kernel", ["gaussian", "cauchy"])
def test_modality_and_convexity_rules(kernel, rng):
    x = rng.uniform(-1, 1, 400)
    noise = rng.normal(0, 0.01, 400)
    options = {"kernel": kernel, "bandwidth": 0.3, "epsilon": 0.005}
    y = 2 * np.exp(-50 * (np.abs(x) - 0.5) ** 2) + noise
    peaks = PHRegression(y, x).fit("paper", **options).modality().to_frame().query("kind == 'peak'")
    assert peaks["location"].to_numpy() == pytest.approx([-0.5, 0.5], abs=0.08)
    bowl = PHRegression(x**2 + 10 * noise, x).fit("paper", **options)
    assert bowl.convexity((-0.4, 0.4)).verdict == "convex"
    assert (
        PHRegression(noise - np.exp(x), x).fit("paper", kernel=kernel).monotonicity().verdict
        == "decreasing"
    )


def test_a_bar_is_significant_beyond_five_root_two_z():
    for epsilon in (0.001, 0.003):
        result = cars(bandwidth=15.5, epsilon=epsilon)
        bar = result.barcode().to_frame().iloc[0]
        assert (
            bar["significant"] == (bar["persistence"] > 5 * 2**0.5 * epsilon) == (epsilon < 0.002)
        )


def test_constant_response():
    model = PHRegression(np.full(30, 0.1), np.arange(30))
    assert model.fit("paper", bandwidth=3).monotonicity().verdict == "inconclusive"
