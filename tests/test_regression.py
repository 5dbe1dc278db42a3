import pickle
import tracemalloc

import numpy as np
import pytest
from helpers import gudhi_bars, local_linear, reading
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from phreg import PHRegression, datasets

seeds = st.integers(0, 10**6)


def awkward_x(rng):
    n = rng.choice([8, 15, 60, 400, 3000])
    x = rng.lognormal(0, rng.choice([0.2, 1]), n)
    x = x.round(1) if rng.random() < 0.3 else x
    return np.r_[x, 0.05, 0.5, 50 if rng.random() < 0.3 else 2]


def test_motorcycle_valley(mcycle):
    assert mcycle.monotonicity().verdict == "non-monotone"
    assert mcycle.monotonicity((None, 21)).verdict == "decreasing"
    assert mcycle.convexity((16, 27)).verdict == "convex"
    valley = mcycle.modality().to_frame().iloc[0]
    assert valley["kind"] == "valley"
    assert valley["lower"] < 20 < valley["location"] < 22 < valley["upper"]


def test_slope_and_fit_match_brute_force():
    data = datasets.load("mcycle").query("times < 45")  # the kernel widens in the thin tail
    mcycle = PHRegression(data["accel"], data["times"]).fit(bandwidth=2)
    band = mcycle.derivative()
    arguments = data["times"], data["accel"], mcycle.bandwidth
    assert band["estimate"].to_numpy() == pytest.approx(local_linear(band["x"], *arguments)[1])
    assert mcycle.fittedvalues.to_numpy() == pytest.approx(
        local_linear(data["times"], *arguments)[0]
    )
    assert (mcycle.fittedvalues + mcycle.resid).to_numpy() == pytest.approx(data["accel"])


@pytest.mark.parametrize("bandwidth", [None, 0.004])
def test_cells_keep_a_large_sample_close_to_brute_force(bandwidth, rng):
    x = rng.random(20_000)
    y = np.sin(6 * x) + rng.normal(0, 0.3, len(x))
    result = PHRegression(y, x).fit(bandwidth=bandwidth)
    band = result.derivative().iloc[5:-5:8]
    exact = local_linear(band["x"], x, y, result.bandwidth)[1]
    assert (np.abs(band["estimate"] - exact) < 0.15 * (band["upper"] - band["estimate"])).all()
    assert reading(result) == reading(PHRegression(y, x).fit())


@pytest.mark.parametrize("negate", [False, True])
def test_barcode_matches_gudhi_and_is_located(mcycle, negate):
    band = mcycle.derivative().query("10 <= x <= 50").set_index("x")["estimate"] * (1 - 2 * negate)
    bars = mcycle.barcode((10, 50), negate=negate)
    assert sorted(map(tuple, np.asarray(bars))) == gudhi_bars(band.to_numpy())
    table = bars.to_frame()
    assert band[table["x_birth"]].tolist() == table["birth"].tolist()
    assert band[table["x_death"]].tolist() == table["death"].tolist()


@given(seeds)
def test_noise_free_monotone_data_never_fall(seed):
    rng = np.random.default_rng(seed)
    x = awkward_x(rng)
    y = sum(
        rng.exponential() * np.clip((x - rng.choice(x)) * 10 ** rng.uniform(0, 3), 0, 1)
        for _ in range(3)
    )
    result = PHRegression(y, x).fit()
    assert result.monotonicity().verdict in ("increasing", "inconclusive")
    assert result.derivative()["estimate"].min() > -1e-7


@given(seeds)
def test_noise_free_convex_data_never_bend_down(seed):
    rng = np.random.default_rng(seed)
    x = awkward_x(rng)
    y = rng.normal() * x + sum(rng.exponential() * np.abs(x - rng.choice(x)) for _ in range(2))
    result = PHRegression(y, x).fit()
    assert result.convexity().verdict in ("convex", "inconclusive")
    assert np.diff(result.derivative()["estimate"]).min() > -1e-7


@pytest.mark.parametrize("n", [12, 100, 5000])
@pytest.mark.parametrize(
    ("truth", "monotonicity", "convexity"),
    [
        (lambda x: 0 * x + 0.1, "inconclusive", "inconclusive"),
        (lambda x: 1e6 + 0.1 * x, "increasing", "inconclusive"),
        (lambda x: np.exp(-3 * x), "decreasing", "convex"),
        (lambda x: x * (1 - x), "non-monotone", "concave"),
    ],
)
def test_noise_free_shapes_are_found_and_round_off_is_not(n, truth, monotonicity, convexity):
    x = np.linspace(0, 1, n)
    assert reading(PHRegression(truth(x), x + 2000).fit())[:2] == (monotonicity, convexity)


def test_noise_sorted_within_ties_rarely_gives_a_claim(rng):
    x = np.repeat(np.arange(10), 10)
    fits = [PHRegression(np.sort(rng.normal(size=(10, 10))).ravel(), x).fit() for _ in range(100)]
    assert sum(fit.monotonicity().verdict != "inconclusive" for fit in fits) <= 10


def test_geometric_doses_are_followed_in_one_piece(rng):
    dose = np.repeat([0, 0.01, 0.1, 1, 10, 100], 5)
    y = 10 / (1 + dose) + rng.normal(0, 0.1, 30)
    result = PHRegression(y, dose).fit()
    assert result.resid.groupby(dose).mean().abs().max() < 0.3
    assert result.predict(np.linspace(0, 100, 500)).between(-0.2, 10.2).all()
    assert len(result.plot_fit().lines) == 1


def test_visits_at_set_times_are_not_gaps(rng):
    x = np.repeat([0.5, 1, 2, 4, 8, 12, 24], 12) + rng.normal(0, 0.02, 84)
    result = PHRegression(x * np.exp(-x / 4) + rng.normal(0, 0.1, 84), x).fit()
    assert result.predict([6, 18]).tolist() == pytest.approx([1.34, 0.2], abs=0.15)


def test_the_chosen_bandwidth_is_near_the_best(rng):
    x = rng.random(150)
    truth = np.sin(12 * x)
    y = truth + rng.normal(0, 0.3, 150)
    errors = [np.std(local_linear(x, x, y, h)[0] - truth) for h in np.geomspace(0.01, 0.2, 12)]
    assert np.std(PHRegression(y, x).fit().fittedvalues - truth) < 1.3 * min(errors)


def test_two_peaks_lie_in_their_intervals(rng):
    x = rng.random(500)
    modality = PHRegression(-np.cos(4 * np.pi * x) + rng.normal(0, 0.4, 500), x).fit().modality()
    turns = modality.to_frame()
    assert (modality.n_peaks, modality.n_valleys) == (2, 1)
    assert ((turns["lower"] < [0.25, 0.5, 0.75]) & (turns["upper"] > [0.25, 0.5, 0.75])).all()
    assert turns["location"].to_numpy() == pytest.approx([0.25, 0.5, 0.75], abs=0.03)
    assert (turns["pvalue"] > 0).all()


def test_nothing_is_said_about_empty_ground(rng):
    x = np.r_[rng.uniform(0, 1, 100), rng.uniform(3, 4, 100), 1e6]
    result = PHRegression(np.minimum(x, 5) + rng.normal(0, 0.1, 201), x).fit()
    grid = result.derivative()["x"]
    assert result.monotonicity().verdict == "increasing"
    assert (grid.between(0, 1) | grid.between(3, 4)).all()
    assert result.derivative()["estimate"].median() == pytest.approx(1, abs=0.1)
    assert np.isnan(result.predict([2])[0])
    with pytest.raises(ValueError, match="holds no data"):
        result.monotonicity((1.5, 2.5))


def test_a_peak_is_not_placed_in_a_gap(hill):
    x = hill["x"] + 30 * (hill["x"] > 5)
    location = PHRegression(hill["y"], x).fit().modality().to_frame()["location"][0]
    assert (x - location).abs().min() < 0.2


def test_panels_draw_on_the_callers_axes(mcycle):
    top, bottom = Figure().subplots(2)
    assert mcycle.plot_derivative(top).lines[1].get_ydata() == pytest.approx(
        mcycle.derivative()["estimate"]
    )
    outline = top.collections[0].get_paths()[0].vertices[:, 1]
    assert set(outline) == {*mcycle.derivative()["lower"], *mcycle.derivative()["upper"]}
    assert len(mcycle.plot_barcode(bottom).patches) == len(mcycle.barcode(certified=True))
    assert len(mcycle.barcode().plot().patches) == len(mcycle.barcode())


def test_hoeffding_radius_follows_its_formula(rng):
    x = rng.random(80)
    result = PHRegression(rng.random(80) < x, x).fit(cov_type="robust", bandwidth=0.2)
    grid = result.derivative()["x"]
    weights = np.array([local_linear(grid, x, unit, 0.2)[1] for unit in np.eye(80)])
    z = np.linalg.norm(weights, axis=0).max() * np.sqrt(np.log(2 * len(grid) / 0.05) / 2)
    confidence = result.conf_set(method="hoeffding", bounds=(0, 1))
    assert confidence.radius == pytest.approx(z)
    assert confidence.contains([[1, 1]])
    assert not confidence.contains([[100, 0]])
    with pytest.raises(ValueError, match="bounds"):
        result.conf_set(method="hoeffding", bounds=(0, 0.5))


def test_a_formula_with_a_local_function_can_be_pickled(hill):
    def local_function(x):
        return x + 1

    result = PHRegression.from_formula("y ~ center(local_function(x))", hill).fit()
    predicted = pickle.loads(pickle.dumps(result)).predict(hill.head())
    assert predicted.tolist() == pytest.approx(result.fittedvalues.head().tolist())


@pytest.mark.parametrize("method", ["multiscale", "paper"])
def test_memory_is_far_below_n_squared(method, rng):
    x = rng.random(100_000)
    model = PHRegression(x + rng.normal(size=len(x)), x)
    tracemalloc.start()
    fitted = model.fit(method).fittedvalues
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(fitted) == len(x)
    assert peak < 60e6


def test_x_that_differ_only_by_round_off(rng):
    x = np.r_[rng.normal(0, 1e-13, 100), rng.uniform(-5000, 5000, 400)]
    result = PHRegression(x / 1000 + rng.normal(size=500), x).fit()
    assert result.monotonicity().verdict == "increasing"
    assert result.predict([0])[0] == pytest.approx(0, abs=0.3)
