"""Signal and noise along x and in time."""

import numpy as np
import pandas as pd
import pytest
from helpers import public
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from phreg import PHRegression, compare_curves
from phreg.regression.covariance.estimate import design_of
from phreg.regression.covariance.rows import RowNoise
from phreg.regression.working.rows import prepare
from phreg.smoothing.cells import Cells

T = np.arange(240)
YEAR = np.repeat(np.arange(30), 20)


def ar(rng, rho, n):
    return lfilter([1], [1, -rho], rng.normal(size=n + 200))[200:]


def claims(models, **options):
    return sum(model.fit(**options).monotonicity().verdict != "inconclusive" for model in models)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: PHRegression(ar(rng, 0.6, 240), T),
        lambda rng: PHRegression(ar(rng, 1, 240), T),
        lambda rng: PHRegression(ar(rng, 1, 240) + rng.normal(0, 2, 240), T),
        lambda rng: PHRegression(rng.normal(rng.normal(0, 0.6, 30)[YEAR]), YEAR),
        lambda rng: PHRegression(*np.repeat(rng.random((2, 60)), rng.integers(2, 9, 60), axis=1)),
        lambda rng: PHRegression(ar(rng, 0.95, 240), ar(rng, 0.95, 240), time=T),
        lambda rng: PHRegression(ar(rng, 1, 240), T + rng.normal(0, 5, 240), time=T),
    ],
    ids=["AR", "walk", "walk and white", "year effects", "copies", "two series", "trending x"],
)
def test_dependence_that_fools_the_independent_model_is_allowed_for(draw, rng):
    models = [draw(rng) for _ in range(24)]
    assert claims(models) <= 4
    assert claims(models, cov_type="robust") >= 12


@pytest.mark.parametrize(
    ("truth", "verdict", "peaks"),
    [
        (lambda t: 5.0 * (t > 120), "increasing", 0),
        (lambda t: 2 * np.exp(-((t - 120) ** 2) / 18), "non-monotone", 1),
        (lambda t: np.sin(2 * np.pi * (t - 3) / 12), "non-monotone", 20),
        (lambda t: np.exp(t / 40), "increasing", 0),
    ],
)
@pytest.mark.parametrize("rho", [0, 0.5])
def test_steps_spikes_seasons_and_growth_are_signal(truth, verdict, peaks, rho, rng):
    result = PHRegression(truth(T) + 0.08 * ar(rng, rho, 240), T).fit()
    assert (result.monotonicity().verdict, result.modality().n_peaks) == (verdict, peaks)


def test_a_steep_signal_on_uneven_x_is_not_serial(rng):
    x = rng.random(300)
    model = PHRegression(np.sin(20 * x) + rng.normal(0, 0.05, 300), x)
    assert (model.fit().cov_type, model.fit().modality().n_peaks) == ("robust", 3)
    assert model.fit(cov_type="serial").cov_type == "serial"


def test_replicates_are_the_yardstick_however_slow_the_signal(rng):
    x = np.repeat(T, 6)
    fits = [PHRegression(rng.normal(0.15 * ar(rng, 1, 240)[x]), x).fit() for _ in range(10)]
    assert sum(fit.cov_type == "robust" for fit in fits) >= 7


@pytest.mark.parametrize("n", [1500, 12_000])
def test_the_covariance_of_the_cells_matches_that_of_the_process(n, rng):
    prepared = prepare(PHRegression(ar(rng, 0.7, n), np.arange(n))._data)
    cells = Cells.of(prepared.rows, 300)
    size, covariance = (
        n // 30,
        design_of(prepared, RowNoise.of(prepared, cells), "auto").noise().model,
    )
    blocks = np.kron(np.eye(30), np.full(10, 0.1))
    exact = toeplitz(0.7 ** np.arange(size) / (1 - 0.7**2)).mean()
    assert np.diag(blocks @ covariance @ blocks.T).mean() == pytest.approx(exact, rel=0.3)


@pytest.mark.parametrize("n", [1000, 20_000])
def test_standard_errors_in_time_match_theory(n, rng):
    x, z = rng.random(n), ar(rng, 0.6, n)
    y = x + z + ar(rng, 0.6, n)
    result = PHRegression(y, np.c_[x, z], time=np.arange(n)).fit()
    assert result.bse.iloc[0] == pytest.approx(np.sqrt((1 + 0.6**2) / (1 - 0.6**2) / n), rel=0.2)


def test_the_summary_gives_the_other_reading_only_when_it_differs(rng):
    noise = ar(rng, 0.9, 240)
    assert "cov_type='robust'" in str(PHRegression(noise, T).fit().summary())
    assert "cov_type='robust'" not in str(PHRegression(noise + 3 * T, T).fit().summary())


@pytest.fixture
def pair(rng):
    days = pd.date_range("2020", periods=240)
    data = pd.DataFrame({"y": ar(rng, 0.8, 240), "x": ar(rng, 0.8, 240), "t": T, "day": days})
    return data.sample(frac=1, random_state=0)


def test_any_form_of_time_gives_the_same_fit(pair):
    def band(data, **options):
        return PHRegression.from_formula("y ~ x", data, **options).fit().derivative()

    dated, expected = pair.set_index("day"), band(pair, time="t")
    labels = pd.Categorical(pair["t"].astype(str), T.astype(str), ordered=True)
    for found in (
        band(pair, time="day"),
        band(pair, time=labels),
        band(dated),
        band(dated.to_period("D")),
        PHRegression(dated["y"], dated["x"]).fit().derivative(),
        compare_curves("y ~ x", pair.assign(all=1), "all", time="day")[1].derivative(),
    ):
        pd.testing.assert_frame_equal(found, expected)
    assert not band(pair).equals(expected)


def test_a_dated_index_yields_to_what_the_user_asks_for(pair):
    dated = pair.set_index("day")
    assert PHRegression.from_formula("y ~ x", dated).fit(cov_type="robust").cov_type == "robust"
    assert PHRegression.from_formula("y ~ x", dated).fit("paper", bandwidth=1).nobs == 240
    clustered = PHRegression.from_formula("y ~ x", dated, groups=dated.index.month).fit()
    assert "8 clusters" in str(clustered.summary())


def test_bad_time_is_refused(pair):
    with pytest.raises(ValueError, match="'t' holds text"):
        PHRegression.from_formula("y ~ x", pair.astype({"t": str}), time="t")
    with pytest.raises(ValueError, match="cannot be combined with time"):
        PHRegression.from_formula("y ~ x", pair, time="t", groups="t")
    with pytest.raises(ValueError, match="at least 8 distinct"):
        PHRegression(pair["y"], pair["t"] % 5).fit(cov_type="serial")


def test_a_walks_heavy_steps_are_no_slope(rng):
    fits = [PHRegression(rng.standard_t(3, 300).cumsum(), np.arange(300)).fit() for _ in range(40)]
    assert sum(fit.monotonicity().pvalue <= 0.05 for fit in fits) <= 4


@pytest.mark.parametrize("n_times", [8, 10, 15])
def test_a_few_times_of_many_rows_show_their_shocks(n_times, rng):
    year = np.repeat(np.arange(n_times), 60)
    y, x = rng.normal(size=(2, n_times))[:, year] + rng.normal(size=(2, len(year)))
    result = PHRegression(y, x, time=year).fit()
    assert result.cov_type != "robust"
    assert result.monotonicity().verdict == "inconclusive"


def test_a_rounded_measurement_is_no_random_walk():
    """Prices jump at round weights. That is rough, but 54,000 rows still pin the curve down."""
    diamonds = public("ggplot2::diamonds")
    band = PHRegression.from_formula("price ~ carat", diamonds).fit().curve(at=1.2).iloc[0]
    assert band["lower"] < diamonds.query("1.17 < carat < 1.23")["price"].mean() < band["upper"]
    assert band["upper"] / band["lower"] < 1.4


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_steep_u_over_a_few_scores_is_no_serial_noise(rng, family):
    found = 0
    for _ in range(20):
        score = (7 * rng.random(20_000)).round()
        y = 1 * (rng.logistic(size=len(score)) < 8 * (score / 7 - 0.45) ** 2 - 1)
        found += PHRegression(y, score, family=family).fit().modality().n_valleys
    assert found >= 17


def test_a_rounded_measurement_and_a_dilution_series_are_no_series():
    cohort = public("survival::flchain")
    fit = PHRegression.from_formula("Surv(futime, death) ~ creatinine + age + sex", cohort).fit()
    assert (fit.cov_type, fit.modality().n_valleys) == ("robust", 1)
    assay = compare_curves("density ~ log(conc)", public("datasets::DNase"), by="Run")
    assert assay.test().loc["equal", "pvalue"] < 0.001


def test_a_summary_owns_up_to_any_share_of_serial_noise(rng):
    doubted = 0
    for _ in range(40):
        model = PHRegression(T[:20] / 8 + ar(rng, 0.3, 20), T[:20])
        auto, robust = (model.fit(cov_type=own) for own in ("auto", "robust"))
        if auto.monotonicity().pvalue != robust.monotonicity().pvalue:
            assert "Noise:      independent" not in str(auto.summary())
            doubted += auto.cov_type == "robust"
    assert doubted
