"""Each stated error rate, on enough seeded runs to see it break in either direction."""

import numpy as np
import pytest
from helpers import gudhi_bars, local_linear
from scipy.special import expit
from scipy.stats import linregress, norm

from phreg import DensityModes, PHRegression, TopologicalKDE

ALPHA = 0.2


@pytest.fixture(scope="module")
def flat():
    rng = np.random.default_rng(1)
    models = [PHRegression(rng.normal(size=300), rng.random(300)) for _ in range(200)]
    return [model.fit(alpha=ALPHA) for model in models]


@pytest.mark.parametrize("question", ["monotonicity", "convexity"])
def test_false_verdicts_come_at_about_alpha(flat, question):
    verdicts = [getattr(result, question)() for result in flat]
    assert 0.07 < np.mean([v.verdict != "inconclusive" for v in verdicts]) < 0.25
    assert all((v.evidence["pvalue"] <= ALPHA).all() for v in verdicts)


def test_the_band_misses_at_about_alpha(flat):
    bands = [result.derivative() for result in flat]
    assert 0.1 < np.mean([(band["lower"] * band["upper"] > 0).any() for band in bands]) < 0.28


def test_a_flat_curve_rarely_has_a_significant_bar_or_a_peak(flat):
    assert np.mean([r.barcode().to_frame()["significant"].any() for r in flat]) < ALPHA / 2
    assert np.mean([r.modality().n_peaks > 0 for r in flat]) < ALPHA / 2


def test_a_bar_is_significant_when_the_band_parts_its_ends(mcycle):
    band, bars = mcycle.derivative().set_index("x"), mcycle.barcode().to_frame()
    parted = band["lower"][bars["x_birth"]].to_numpy() > band["upper"][bars["x_death"]].to_numpy()
    assert bars["significant"].tolist() == parted.tolist()
    assert 0 < parted.sum() < len(parted)


def test_the_confidence_set_holds_the_true_barcode_and_not_a_flat_one(rng):
    for _ in range(10):
        x = rng.random(150)
        result = PHRegression(np.sin(6 * x) + rng.normal(0, 0.2, 150), x).fit(bandwidth=0.1)
        band, confidence = result.derivative(), result.conf_set()
        assert confidence.contains(gudhi_bars(local_linear(band["x"], x, np.sin(6 * x), 0.1)[1]))
        assert not confidence.contains([[0, 0]])
        assert confidence.radius == pytest.approx((band["upper"] - band["estimate"]).max())


def test_no_pvalue_beats_the_one_test_that_knows_the_curve_is_a_line(rng):
    x = rng.random(2000)
    y = 0.3 * x + rng.normal(size=2000)
    pvalue = PHRegression(y, x).fit().monotonicity().evidence["pvalue"].min()
    assert linregress(x, y).pvalue < pvalue < 0.05


def test_a_peak_is_as_doubtful_as_its_weaker_side(rng):
    x = rng.random(400)
    result = PHRegression(np.minimum(10 * x, 5.9 - 1.8 * x) + rng.normal(0, 0.9, 400), x).fit()
    falls = result.monotonicity().evidence.query("sign < 0")
    assert result.modality().to_frame()["pvalue"][0] >= falls["pvalue"].min() > 1e-6


def test_coefficient_intervals_are_t_intervals(rng):
    x, z = rng.random((2, 5000))
    result = PHRegression(0.1 * z + rng.normal(size=5000), np.c_[x, z]).fit(alpha=0.1)
    row = result.coefficients().iloc[0]
    assert (row["upper"] - row["estimate"]) / row["std_error"] == pytest.approx(1.645, rel=1e-3)
    assert row["pvalue"] == pytest.approx(2 * norm.sf(abs(row["statistic"])), rel=0.02)


def test_a_coefficients_error_reaches_the_verdict(rng):
    x = rng.random((40, 200))
    models = [PHRegression(rng.normal(size=200), np.c_[t, 8 * t + rng.normal(size=200)]) for t in x]
    assert sum(model.fit().monotonicity().verdict != "inconclusive" for model in models) <= 5


def test_only_modes_are_significant_bars_of_a_density(rng):
    sample = rng.random(3000)
    for result in (DensityModes(sample).fit(), TopologicalKDE(sample).fit()):
        bars = result.barcode().to_frame()
        assert bars["significant"].sum() == result.n_modes == 1 < len(bars)


def test_stray_bumps_of_a_kde_are_rarely_modes(rng):
    assert sum(TopologicalKDE(rng.random(400)).fit().n_modes > 1 for _ in range(100)) <= 9


def test_a_kde_modes_prominence_is_its_height_over_the_saddle(rng):
    result = TopologicalKDE(rng.normal(size=2000) + np.repeat([0, 4], [1200, 800])).fit()
    density = result.pdf(np.linspace(*result.locations[:, 0], 200))
    assert result.to_frame()["prominence"][1] == pytest.approx(
        density[-1] - density.min(), rel=0.05
    )


def test_one_wild_row_is_no_evidence(rng):
    def fit():
        y = rng.normal(size=200)
        y[rng.integers(3)] = 14
        return PHRegression(y, np.sort(rng.random(200))).fit(cov_type="robust")

    assert sum(fit().monotonicity().verdict != "inconclusive" for _ in range(40)) <= 4


def test_skew_that_grows_along_x_rarely_passes_for_a_fall(rng):
    log_sd = np.linspace(0.2, 1.8, 300)
    models = [PHRegression(rng.lognormal(-(log_sd**2) / 2, log_sd), log_sd) for _ in range(200)]
    assert sum(m.fit(cov_type="robust").monotonicity().pvalue <= 0.05 for m in models) <= 18


def test_both_density_models_find_a_shallow_dip(rng):
    samples = rng.normal(size=(10, 1000)) + np.repeat([0, 3.4], 500)
    for model in (DensityModes, TopologicalKDE):
        assert sum(model(sample).fit().n_modes == 2 for sample in samples) >= 8


def test_the_kde_loss_follows_its_formula_and_removes_stray_bumps(rng):
    results = [TopologicalKDE(rng.standard_t(5, 300)).fit() for _ in range(12)]
    tables = [result.compare().set_index("method")["n_bumps"] for result in results]
    assert sum(t.iloc[0] for t in tables) < sum(t["Sheather-Jones"] for t in tables)
    result = results[0]
    density = result.pdf(np.linspace(-15, 15, 6000))
    lifetimes = -np.diff(gudhi_bars(np.maximum(density / density.max(), 1e-9)))
    chosen = result.loss.iloc[(result.loss["bandwidth"] - result.bandwidth[0]).abs().argmin()]
    assert chosen["loss"] == pytest.approx((expit(lifetimes) - lifetimes).sum(), abs=0.02)
