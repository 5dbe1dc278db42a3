"""The certified barcode, sharp intervals, bands, changes and what the summary and figure say."""

import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import gudhi_bars, public
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from test_pvalues import seeds, wavy

from phreg import PHRegression, datasets
from phreg.regression.display.panels import panels


def fit(truth, n=600, sd=0.2, seed=0, **options):
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    return PHRegression(rng.normal(truth(x), sd), x).fit(**options)


def wave(x):
    return np.sin(2 * np.pi * x)


@given(seeds, st.floats(-0.5, 0.6), st.floats(0.3, 1.5), st.sampled_from([0.01, 0.05, 0.3]))
def test_the_verdicts_can_be_read_off_the_certified_barcode(seed, start, length, alpha):
    result = wavy(seed).fit(alpha=alpha)
    region = start, max(start, 0) + length
    bars, negated = (np.asarray(result.barcode(region, s, certified=True)) for s in (False, True))
    signs = set(result.monotonicity(region).evidence["sign"])
    assert (bars[0, 0] >= 0, bars[0, 1] <= 0) == (1 in signs, -1 in signs)
    assert negated[0].tolist() == (-bars[0, ::-1]).tolist()
    further = np.vstack((bars[1:], negated[1:]))
    turns = result.modality(region)
    spanning = np.sum((further[:, 0] >= 0) & (further[:, 1] <= 0))
    assert spanning == max(turns.n_peaks + turns.n_valleys - 1, 0)


@pytest.mark.parametrize("seed", range(5))
def test_certified_bars_lie_within_the_true_ones(seed):
    grid = np.linspace(0, 1, 2001)
    true = np.array(gudhi_bars(np.gradient(grid + grid * np.sin(18 * grid) / 4, grid)))
    result = fit(lambda x: x + x * np.sin(18 * x) / 4, 20_000, 0.1, seed)
    bars = np.asarray(result.barcode(certified=True))
    assert len(bars) >= 3
    assert any(
        (true[match, 0] >= bars[:, 0]).all() and (true[match, 1] <= bars[:, 1]).all()
        for match in map(list, permutations(range(len(true)), len(bars)))
    )
    assert bars[0, 0] > 0.8 * true.max()


def test_on_a_line_the_first_bar_bounds_the_slope():
    barcode = fit(lambda x: 3 * x).barcode(certified=True)
    (bar,) = barcode.to_frame().itertuples()
    assert 2.8 < bar.birth < 3 < bar.death < 3.2
    assert bar.persistence == barcode.bottleneck([]) == 0
    assert barcode.panel().title.endswith("rises")


def test_intervals_and_bands_hold_the_truth():
    def skewed(x):
        return x / 0.25 * np.exp(1 - x / 0.25)

    held = []
    for seed in range(60):
        result = fit(skewed, 300, 0.15, seed)
        peak, band = result.modality().to_frame().iloc[0], result.curve()
        change, size = result.change(0.25, 0.9), skewed(0.9) - 1
        true = skewed(band["x"])
        assert peak.outer_lower <= peak.lower < peak.location < peak.upper <= peak.outer_upper
        held.append(
            [
                peak.lower <= 0.25 <= peak.upper,
                (band["lower"].le(true) & band["upper"].ge(true)).all(),
                change.lower <= size <= change.upper,
                peak.upper - peak.lower < (peak.outer_upper - peak.outer_lower) / 2,
            ]
        )
    assert np.mean(held, axis=0).min() >= 0.88


def test_the_band_holds_where_no_event_was_seen(rng):
    x = rng.random(400)
    band = PHRegression((rng.random(400) < 0.5) & (x > 0.6), x).fit().curve([0.1, 0.2])
    assert (band["upper"] > 0.02).all()


def test_real_turns_are_sharp(mcycle):
    demand = PHRegression.from_formula("Demand ~ Temperature", public("fpp2::elecdaily")).fit()
    (valley,) = demand.modality().to_frame().itertuples()
    assert 18 < valley.lower < 20.8 < 23.2 < valley.upper <= valley.lower + 5
    assert mcycle.modality().to_frame()["upper"].max() < 40


def test_a_valley_is_not_placed_in_a_thin_tail():
    for rng in map(np.random.default_rng, range(8)):
        x = rng.lognormal(np.log(26), 0.2, 20_000)
        event = rng.random(20_000) < expit(3 * np.log(x / 25) ** 2 - 2)
        assert (PHRegression(event, x).fit().modality().to_frame()["upper"] < 40).all()


@pytest.mark.parametrize(
    ("truth", "kind"),
    [
        (lambda x: np.tanh(6 * x - 2.4), "steepest"),
        (lambda x: -np.tanh(6 * x - 2.4), "steepest"),
        (lambda x: 20 * (x - 0.4) ** 3, "flattest"),
        (lambda x: -20 * (x - 0.4) ** 3 - x, "flattest"),
    ],
)
def test_inflections(truth, kind):
    result = fit(truth, 2000, 0.1)
    (point,) = result.inflections().itertuples()
    assert point.kind == kind
    assert 0.3 < point.lower < 0.4 < point.upper < 0.5
    assert list(result.inflections()) == list(result.modality().to_frame())


def test_sizes_agree_with_predict_and_ignore_the_bandwidth():
    result, at = fit(wave), np.array([0.25, 0.5, 0.75])
    level = result.predict(at).to_numpy()
    assert result.curve(at)["estimate"].to_numpy() == pytest.approx(level)
    assert result.curve(at, 0.5)["estimate"].to_numpy() == pytest.approx(level - level[1])
    assert result.curve(0.5, 0.5).iloc[0].tolist() == [0.5, 0, 0, 0]
    assert result.change(0.25, 0.75).estimate == pytest.approx(level[2] - level[0])
    assert result.change(0.3, 0.3).pvalue == 1
    oversmoothed = fit(wave, bandwidth=5).change(0.25, 0.75)
    assert oversmoothed.lower == result.change(0.25, 0.75).lower < -2 < oversmoothed.upper


def test_under_a_link_changes_are_ratios(rng):
    x, days = rng.random(4000), rng.uniform(1, 5, 4000)
    result = PHRegression(rng.poisson(days * 2**x), x, family="poisson", exposure=days).fit(
        alpha=0.01
    )
    change, band = result.change(0.1, 0.6), result.curve([0.1, 0.6], reference=0.1)
    assert 1.2 < change.lower < 2**0.5 < change.upper < 1.7
    assert band["estimate"].tolist() == pytest.approx([1, change.estimate])
    assert result.curve(0.5)["estimate"][0] == pytest.approx(2**0.5, rel=0.05)
    assert "rate ratio" in change.statement


def test_plateaus():
    def hinge(x):
        return 4 * np.maximum(x - 0.6, 0)

    result = fit(hinge, 3000, 0.1)
    (plateau,) = result.plateaus(0.2).itertuples()
    assert plateau.lower < 0.05 < 0.55 < plateau.upper < 0.65
    assert result.plateaus(0.01).empty


def test_the_second_derivative_of_a_parabola_is_exact():
    bend = fit(lambda x: 3 * x**2, 150, 1e-9).derivative(order=2)
    assert bend["estimate"].to_numpy() == pytest.approx(6, abs=0.01)
    noisy = fit(lambda x: 3 * x**2).derivative(2)
    assert (noisy["lower"].le(6) & noisy["upper"].ge(6)).all()


def test_predictions_carry_the_covariates_error_as_least_squares_does(rng):
    data = pd.DataFrame({"x": rng.integers(4, size=3000) ** 3, "z": rng.normal(size=3000)})
    data["z"] += data["x"] / 10
    data["y"] = 9 * np.cos(data["x"]) + data["z"] + rng.normal(size=3000)
    result = PHRegression.from_formula("y ~ x + s(z, df=1)", data).fit()
    ols = smf.ols("y ~ C(x) + z", data)
    new = pd.DataFrame({"x": [0, 8, 27], "z": [0, 30, -4]}, list("abc"))
    ours, theirs = (r.get_prediction(new).summary_frame() for r in (result, ols.fit()))
    assert list(ours) == list(theirs)
    assert ours["mean"].equals(result.predict(new).rename("mean"))
    assert ours["mean_se"].to_numpy() == pytest.approx(theirs["mean_se"], rel=0.1)
    assert np.diff(ours.iloc[:, 4:]) == pytest.approx(np.diff(theirs.iloc[:, 4:]), rel=0.1)
    assert result.cov_params().loc["z", "z"] == pytest.approx(result.bse["z"] ** 2)


def test_a_new_row_of_skewed_noise_is_missed_as_often_on_each_side(rng):
    x, y = rng.random(6000), rng.exponential(size=6000)
    table = PHRegression(y[:3000], x[:3000]).fit().get_prediction(x[3000:]).summary_frame(0.2)
    misses = table["obs_ci_lower"].gt(y[3000:]).mean(), table["obs_ci_upper"].lt(y[3000:]).mean()
    assert misses == pytest.approx((0.1, 0.1), abs=0.035)


def test_points_without_data_are_refused(rng):
    x = np.r_[rng.random(200), 9 + rng.random(200)]
    result = PHRegression(rng.normal(x), x).fit()
    for ask, words in (
        (lambda: result.curve([0.5, 11]), "at = 11.0 lies beyond"),
        (lambda: result.curve(reference=5), "reference = 5.00 lies in a gap"),
        (lambda: result.change(0.5, np.nan), "b has a missing"),
        (lambda: result.change([0.4, 0.5], 0.6), "one value"),
        (lambda: result.plateaus(0), "positive"),
        (lambda: result.derivative(3), "order"),
    ):
        with pytest.raises(ValueError, match=words.replace("11.0", "11.0+")):
            ask()
    table = result.get_prediction([0.5, 5, 11, np.nan]).summary_frame()
    assert table.notna().sum(axis=1).tolist() == [6, 0, 0, 0]


def test_the_papers_method_has_no_sizes():
    result = PHRegression.from_formula("dist ~ speed", datasets.load("cars")).fit("paper")
    certified, change = lambda: result.barcode(certified=True), lambda: result.change(9, 20)
    for ask in (result.curve, result.inflections, result.get_prediction, certified, change):
        with pytest.raises(ValueError, match="default method"):
            ask()


@given(seeds)
def test_the_stretches_that_a_summary_shows_do_not_overlap(seed):
    result = wavy(seed).fit(alpha=0.2)
    ends = np.ravel([leg[1:3] for leg in result._fit.legs()])
    assert (np.diff(ends) >= 0).all()
    signs = np.array([leg.sign for leg in result._fit.legs()])
    assert np.count_nonzero(np.diff(signs)) == len(result.modality().to_frame())


def test_the_summary_opens_with_the_findings(mcycle):
    opening, valley = mcycle.summary().parts[0], mcycle.modality().to_frame().iloc[0]
    assert opening.startswith("The mean of accel falls, then rises, then falls with times")
    numbers = re.search(r"valley at (\S+) \(95% CI (\S+) to (\S+)\)", opening).groups()
    assert np.array(numbers, float) == pytest.approx(valley.iloc[1:4].astype(float), abs=0.1)
    assert "is not shown to rise or fall" in fit(np.zeros_like).summary().parts[0]


def test_thin_tails_do_not_set_the_axes(rng):
    x = rng.lognormal(size=2000)
    panel = panels(PHRegression(np.log(x) + rng.standard_t(2, 2000), x).fit()._fit)["fit"]
    assert max(layer.x.max() for layer in panel.layers) <= np.quantile(x, 0.996)
    assert np.ptp(panel.y_limits) < 35
    assert "(10 points off the axis)" in panel.x_label
    assert "points off the axis" in panel.y_label
    assert [layer.mark for layer in panel.layers[:3]] == ["points", "band", "line"]


def test_a_change_is_never_its_own_limit(rng):
    x = rng.random(4000)
    result = PHRegression(-np.abs(x - 0.5) + rng.normal(0, 0.02, 4000), x).fit(bandwidth=0.1)
    change = result.change(0.25, 0.5)
    assert change.lower < change.estimate < 0.25 - 0.03 < change.upper


def test_a_peak_that_the_drawn_curve_smooths_away_is_located_and_given_no_size(rng):
    x = np.r_[rng.uniform(0, 0.06, 150), rng.uniform(0, 10, 450)]
    y = np.minimum(200 * x, 4) + 30 * np.exp(-x / 4) + rng.normal(0, 3, 600)
    result = PHRegression(y, x).fit(bandwidth=1)
    peak = result.modality().to_frame().iloc[0]
    assert peak["lower"] < 0.02 < peak["upper"]
    assert result.summary().parts[0].count("to the peak") == 0


def test_a_covariate_leaves_the_band_of_rare_events_its_reach(rng):
    x, z = rng.random((2, 1500))
    y = (rng.random(1500) < 0.02) & (x > 0.3)
    plain, adjusted = (PHRegression(y, own).fit().curve(0.05) for own in (x, np.c_[x, z]))
    assert adjusted["upper"][0] == pytest.approx(plain["upper"][0], rel=0.3)


def test_no_interval_outruns_an_inconclusive_headline():
    x = np.linspace(0, 1, 200)
    results = (
        PHRegression(np.random.default_rng(seed).normal(0.5 * x), x).fit() for seed in range(40)
    )
    told = []
    for result in results:
        sentence = result.summary().parts[0]
        if result.monotonicity().verdict == "inconclusive":
            told.append("CI" not in sentence)
            assert told[-1] == (result.change(x[10], x[189]).pvalue <= 0.05)
    assert any(told)


def test_skew_about_doubles_a_margin():
    """One stunted tree must not put a spike in the band."""
    trees = public("nlme::Spruce").query("plot == 3")
    band = PHRegression.from_formula("logSize ~ days", trees, groups="Tree").fit(alpha=0.01).curve()
    assert (band["estimate"] - band["lower"] < 2.5 * (band["upper"] - band["estimate"])).all()


def test_many_limits_are_those_of_a_few(rng):
    x = rng.random(300)
    result = PHRegression(rng.normal(np.sin(6 * x), 0.1 + x), x).fit()
    new = np.r_[np.nan, 2, rng.uniform(0.1, 0.9, 6000)]
    few, many = (result.get_prediction(own).summary_frame().to_numpy() for own in (new[:40], new))
    assert many[:40] == pytest.approx(few, abs=1e-5, nan_ok=True)
