import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import reading
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from phreg import PHRegression
from phreg.regression.noise.autoregression import Autoregression
from phreg.regression.noise.serial import _block_sums


def claims(results):
    return sum(result.monotonicity().verdict != "inconclusive" for result in results)


def ar1(rng, rho, n):
    return lfilter([1], [1, -rho], rng.normal(size=n + 100))[100:]


@pytest.fixture
def study(rng):
    x, site = rng.random(600), rng.choice(["a", "b", "c"], 600)
    age = np.sin(6 * x) + rng.normal(0, 0.5, 600)
    y = 2 * age + (site == "b") + rng.normal(0, 0.5, 600)
    return pd.DataFrame({"x": x, "age": age, "site": site, "y": y})


def test_covariates_match_least_squares_and_remove_a_false_shape(study):
    result = PHRegression.from_formula("y ~ x + age + C(site)", study).fit()
    reference = smf.ols("y ~ bs(x, df=10) + age + C(site)", study).fit()
    assert set(result.params.index) == {"age", "C(site)[T.b]", "C(site)[T.c]"}
    se = reference.bse[result.params.index]
    assert (abs(result.params - reference.params[se.index]) < 0.8 * se).all()
    assert result.bse.to_numpy() == pytest.approx(se, rel=0.15)
    assert result.monotonicity().verdict == "inconclusive"
    assert PHRegression.from_formula("y ~ x", study).fit().monotonicity().verdict == "non-monotone"
    assert result.resid.std() == pytest.approx(0.5, rel=0.1)
    assert result.predict(study.tail(3)).tolist() == pytest.approx(
        result.fittedvalues.tail(3).tolist()
    )
    with pytest.raises(ValueError, match="level 'd'"):
        result.predict(study.assign(site="d"))


def test_s_marks_the_curve_wherever_it_stands(study):
    first = PHRegression.from_formula("y ~ x + age + site", study).fit()
    last = PHRegression.from_formula("y ~ site + age + s(x) - 1", study).fit()
    assert last.params.to_dict() == pytest.approx(first.params.to_dict())


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("x * site", "compare_curves"),
        ("x + x:age", "compare_curves"),
        ("x + I(x**2)", "collinear"),
        ("x + double", "'double' is collinear"),
        ("x + wave", "'wave' is collinear"),
        ("x + late", "'late' is collinear"),
        ("x + age + I(2 * age)", "collinear with each other"),
        ("x + one", "'one' is constant"),
        ("s(x) + s(age)", "Only one term"),
    ],
)
def test_covariates_that_cannot_be_told_from_the_curve(study, terms, message):
    x = study["x"]
    data = study.assign(double=2 * x, wave=np.sin(6 * x), late=x > 0.43, one=1)
    with pytest.raises(ValueError, match=message):
        PHRegression.from_formula(f"y ~ {terms}", data).fit()


def test_proportions_with_their_trials(rng):
    x, trials = np.linspace(0, 1, 30), rng.integers(20, 200, 30)
    data = pd.DataFrame(
        {"x": x, "n": trials, "p": rng.binomial(trials, 0.1 + 2 * x * (1 - x)) / trials}
    )
    result = PHRegression.from_formula("p ~ x", data, weights="n").fit()
    assert result.modality().n_peaks == 1
    assert reading(PHRegression(data["p"], x, weights=trials / 1e6).fit()) == reading(result)


def test_weights_unrelated_to_precision_give_no_false_claims(rng):
    models = [
        PHRegression(rng.normal(size=300), rng.random(300), weights=rng.lognormal(size=300))
        for _ in range(30)
    ]
    assert claims(model.fit() for model in models) <= 4


def test_zero_weights_drop_rows_and_negative_ones_are_refused(hill):
    weights = np.r_[np.zeros(20), np.ones(180)]
    result = PHRegression.from_formula("y ~ x", hill, weights=weights).fit()
    expected = PHRegression.from_formula("y ~ x", hill[20:]).fit()
    assert result.nobs == 180
    assert np.asarray(result.barcode()) == pytest.approx(np.asarray(expected.barcode()))
    with pytest.raises(ValueError, match="negative weight"):
        PHRegression.from_formula("y ~ x", hill, weights=-weights)


def test_clusters_stop_false_claims(rng):
    cluster = np.repeat(np.arange(30), 10)
    samples = [
        (rng.normal(size=30)[cluster] + rng.normal(size=300), rng.random(30)[cluster])
        for _ in range(40)
    ]
    assert claims(PHRegression(y, x, groups=cluster).fit() for y, x in samples) <= 5
    assert claims(PHRegression(y, x).fit(cov_type="robust") for y, x in samples) >= 30


def test_clusters_keep_a_real_peak_whatever_their_labels(hill, rng):
    hill["cow"] = rng.choice(list("abcdefghijklmnop"), 200)
    result = PHRegression.from_formula("y ~ x", hill, groups="cow").fit()
    shuffled = PHRegression.from_formula("y ~ x", hill[::-1], groups="cow").fit()
    assert result.modality().n_peaks == 1
    assert "16 clusters" in str(result.summary())
    pd.testing.assert_frame_equal(result.derivative(), shuffled.derivative())


def test_serial_noise_is_detected_and_stops_false_claims(rng):
    models = [PHRegression(ar1(rng, 0.6, 300), np.arange(300)) for _ in range(40)]
    results = [model.fit() for model in models]
    assert {result.cov_type for result in results} == {"serial"}
    assert "serially correlated" in str(results[0].summary())
    assert claims(results) <= 6
    assert claims(model.fit(cov_type="robust") for model in models) >= 30


def test_signal_does_not_pass_for_correlation(rng):
    x = rng.random(300)
    model = PHRegression(np.sin(20 * x) + rng.normal(0, 0.05, 300), x)
    assert (model.fit().cov_type, model.fit().modality().n_peaks) == ("robust", 3)
    assert model.fit(cov_type="serial").monotonicity().verdict == "non-monotone"


@pytest.mark.parametrize(
    ("truth", "verdict"),
    [
        (lambda t: 5.0 * (t > 120), "increasing"),
        (lambda t: 2 * np.exp(-((t - 120) ** 2) / 18), "non-monotone"),
        (lambda t: np.sin(2 * np.pi * t / 12), "non-monotone"),
    ],
)
def test_steps_spikes_and_seasons_survive_in_a_time_series(truth, verdict, rng):
    t = np.arange(240)
    assert (
        PHRegression(truth(t) + rng.normal(0, 0.1, 240), t).fit().monotonicity().verdict == verdict
    )


def test_subject_effects_with_staggered_visits(rng):
    subject = np.repeat(np.arange(50), 3)
    age = rng.uniform(20, 60, 50)[subject] + np.tile([0, 2, 4], 50)
    data = {
        "age": age,
        "id": subject,
        "y": age + 10 * rng.normal(size=50)[subject] + rng.normal(size=150),
    }
    assert (
        PHRegression.from_formula("y ~ age + C(id)", data).fit().monotonicity().verdict
        == "increasing"
    )


def test_slow_noise_under_white_noise_keeps_its_long_run_variance(rng):
    series = 0.5 * ar1(rng, 0.9, 20_000) + rng.normal(size=20_000)
    autocovariance = Autoregression.fit(series - series.mean(), 1).autocovariance()
    assert 2 * autocovariance.sum() - autocovariance[0] == pytest.approx(26, rel=0.25)


def test_autoregression_recovers_its_coefficients(rng):
    series = lfilter([1], [1, -0.5, -0.3], rng.normal(size=20_000))
    model = Autoregression.fit(series - series.mean(), 1)
    assert model.coefficients[:2] == pytest.approx([0.5, 0.3], abs=0.03)
    assert model.autocovariance()[0] == pytest.approx(series.var(), rel=0.02)


def test_block_sums_match_the_full_matrix():
    autocovariance, edges = 0.7 ** np.arange(12), np.array([0, 1, 5, 12])
    member = np.repeat(np.eye(3), np.diff(edges), axis=0)
    assert _block_sums(autocovariance, edges) == pytest.approx(
        member.T @ toeplitz(autocovariance) @ member
    )


@pytest.mark.parametrize(
    ("formula", "options"),
    [("y ~ x + age", {}), ("y ~ x", {"weights": "x"}), ("y ~ x", {"groups": "site"})],
)
def test_the_paper_method_refuses_designs(study, formula, options):
    with pytest.raises(ValueError, match="method='paper' covers y ~ x"):
        PHRegression.from_formula(formula, study, **options).fit("paper")
