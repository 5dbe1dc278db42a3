"""Crossings, breakpoints, constrained curves and a dose of zero."""

import numpy as np
import pandas as pd
import pytest
from helpers import public
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from test_invariance import MODELS, TABLE

from phreg import PHRegression, compare_curves, datasets
from phreg.regression.results import PHRegressionResults


def fit(truth, n=300, sd=0.1, seed=0, **options):
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    return PHRegression(truth(x) + rng.normal(0, sd, n), x).fit(**options)


def turns_of(table):
    steps = np.diff(table["estimate"])
    signs = np.sign(steps[np.abs(steps) > 1e-9])
    return ["peak" if sign > 0 else "valley" for sign in signs[:-1][np.diff(signs) != 0]]


@pytest.fixture(scope="module")
def ryegrass():
    return PHRegression.from_formula("rootl ~ log(conc)", datasets.load("ryegrass")).fit()


def test_a_crossing_inverts_the_curve_and_its_pointwise_limits():
    result = fit(lambda x: np.sin(np.pi * x))
    table = result.crossing(0.5)
    assert table["direction"].tolist() == ["up", "down"]
    assert pd.Series([1 / 6, 5 / 6]).between(table["lower"], table["upper"]).all()
    np.testing.assert_allclose(result.predict(table["location"]), 0.5, atol=1e-6)
    limits = result.get_prediction(table.loc[0, ["lower", "upper"]].astype(float)).conf_int()
    np.testing.assert_allclose([limits[0, 1], limits[1, 0]], 0.5, atol=2e-3)
    assert result.crossing(2).empty


def test_a_limit_beyond_the_data_is_open():
    row = fit(lambda x: np.minimum(3 * x, 1)).crossing(0.995).iloc[0]
    assert 0.25 < row["lower"] < 0.34
    assert row["upper"] == np.inf


def test_under_a_link_the_level_is_a_risk_or_a_ratio(rng):
    x = rng.uniform(-3, 3, 3000)
    result = PHRegression(rng.random(3000) < expit(x), x, family="binomial").fit()
    for row, place in ((result.crossing(0.8), np.log(4)), (result.crossing(2, -1), np.log(2) - 1)):
        assert row["lower"][0] < place < row["upper"][0] < place + 0.7
    for level, reference in ((1.2, None), (0, None), (-1, 0), (np.nan, 0)):
        with pytest.raises(ValueError, match=r"outside what|finite"):
            result.crossing(level, reference)


def test_a_zero_dose_is_the_control_and_places_come_as_doses(ryegrass):
    """drc's log-logistic model gives an ED50 of 3.06 (2.67 to 3.45) for these data."""
    data = datasets.load("ryegrass")
    control = ryegrass.predict({"conc": [0]})[0]
    assert control == pytest.approx(data.query("conc == 0")["rootl"].mean())
    row = ryegrass.crossing((control + 0.48) / 2).iloc[0]
    assert 2 < row["conc_lower"] < 2.67 < row["conc"] < 3.45 < row["conc_upper"] < 4.5
    assert row["conc"] == pytest.approx(np.exp(row["location"]))
    assert ryegrass.curve()["x"][0] == ryegrass.change([1], reference=-np.inf)["x"][0] - np.inf
    assert ryegrass.plot_fit().get_xticklabels()[0].get_text() == "0"


def test_a_control_shows_a_slope_but_no_bend():
    rng, dose = np.random.default_rng(1), np.repeat([0, 1, 2, 4, 8, 16], 8)
    data = pd.DataFrame({"dose": dose, "y": 5 * (dose > 0) + rng.normal(size=48), "g": [0, 1] * 24})
    result = PHRegression.from_formula("y ~ log10(dose)", data).fit()
    assert result.monotonicity().verdict == "increasing"
    assert result.convexity().verdict == "inconclusive"
    assert result.barcode(certified=True).to_frame()["birth"][0] == 0
    assert result.crossing(2.5).loc[0, ["dose_lower", "dose_upper"]].tolist() == [0, 1]
    assert compare_curves("y ~ log2(dose)", data, "g").test()["pvalue"].min() > 0.05


def test_a_kink_is_where_least_squares_puts_it():
    rng, x = np.random.default_rng(3), np.repeat(np.arange(12.0), 6)
    y = 2 * np.maximum(x - 4.4, 0) - x + rng.normal(0, 0.5, 72)
    found = PHRegression(y, x).fit().breakpoint()

    def fitted(place):
        return np.linalg.lstsq(np.c_[x**0, x, np.maximum(x - place, 0)], y)

    best = min(np.linspace(1, 10, 901), key=lambda place: fitted(place)[1][0])
    assert found.location == pytest.approx(best, abs=0.05)
    assert found.slopes == pytest.approx(np.cumsum(fitted(best)[0][1:]), abs=0.03)
    assert found.lower < 4.4 < found.upper < 5
    assert found.verdict == "threshold"


def test_the_niles_flow_drops_after_1898():
    """Cobb (1978) puts the change there."""
    found = PHRegression.from_formula("flow ~ year", datasets.load("nile")).fit().breakpoint("jump")
    assert 1898 < found.location < 1899
    assert found.to_frame().loc[0, "step_lower"] < -250 < found.to_frame().loc[0, "step_upper"]


@pytest.mark.parametrize(
    ("truth", "verdict"),
    [
        (lambda x: x, "inconclusive"),
        (lambda x: np.log(x + 0.05), "smooth"),
        (lambda x: 4 * (x - 0.4) ** 2, "smooth"),
        (lambda x: 6 * np.abs(x - 0.5) + 0.15 * np.sin(20 * x), "misfit"),
    ],
)
def test_other_curves_are_no_thresholds(truth, verdict):
    assert fit(truth).breakpoint().verdict == verdict


@pytest.mark.parametrize(
    ("truth", "asked", "right"),
    [(lambda x: 2.0 * (x > 0.4), "kink", "jump"), (lambda x: 6 * np.abs(x - 0.3), "jump", "kink")],
)
def test_a_break_of_the_other_kind_is_not_called_smooth(truth, asked, right):
    found = fit(truth).breakpoint(asked)
    assert found.verdict == "misfit"
    assert f"Ask for kind={right!r}" in found.statement


def test_lines_seldom_get_a_breakpoint():
    results = [fit(lambda x: 3 * x, 40, seed=seed) for seed in range(100)]
    for kind in ("kink", "jump"):
        assert sum(own.breakpoint(kind).pvalue <= 0.05 for own in results) <= 9


@pytest.mark.filterwarnings("ignore:The data contradict")
@pytest.mark.parametrize(("shape", "order"), [("increasing", 1), ("convex", 2)])
def test_a_constrained_curve_is_the_closest_of_its_shape(shape, order):
    from phreg.regression.features.constrained import _weights

    result = fit(lambda x: np.sin(7 * x) + 2 * x**2)
    x = result._fit.intervals.nodes
    y, weight = result.predict(x).to_numpy(), _weights(result._fit, x)
    signs = np.diff(np.eye(len(x)), axis=0)
    signs = np.diff(signs / np.diff(x)[:, None], axis=0) if order == 2 else signs
    bounds = {"type": "ineq", "fun": lambda v: signs @ v, "jac": lambda _: signs}
    best = minimize(lambda v: weight @ (v - y) ** 2, y, constraints=bounds, tol=1e-10).x
    np.testing.assert_allclose(result.constrained(shape, x)["estimate"], best, atol=1e-3)


@given(st.integers(0, 10**6))
@settings(max_examples=25)
def test_the_shown_curve_has_exactly_the_proved_turns(seed):
    waves, dip = 2 + seed % 15, 0.4 * (seed % 3)
    result = fit(lambda x: np.sin(waves * x) / 2 - dip * (abs(x - 0.6) < 0.02), 300, 0.3, seed)
    assert turns_of(result.constrained()) == result.modality().to_frame()["kind"].tolist()


def test_a_turn_that_a_wide_kernel_smooths_away_is_still_shown():
    result = fit(lambda x: 3 * x - np.exp(-(((x - 0.5) / 0.03) ** 2)), 1000, bandwidth=0.5)
    assert turns_of(result.curve()) == []
    assert turns_of(result.constrained()) == ["peak", "valley"]


def test_a_shape_is_predicted_and_drawn_and_said_to_be_contradicted():
    result = fit(lambda x: np.sin(np.pi * x))
    table = result.constrained("unimodal")
    np.testing.assert_allclose(result.predict(table["x"], shape="unimodal"), table["estimate"])
    with pytest.warns(UserWarning, match="'decreasing': a rise is shown"):
        line = result.plot_fit(shape="decreasing", points=False).lines[0]
    assert np.diff(line.get_ydata()).max() <= 1e-12
    with pytest.raises(ValueError, match="shape must be one of"):
        result.constrained("sigmoid")


def test_too_few_doses_for_a_breakpoint_are_refused():
    with pytest.raises(ValueError, match="needs 5 distinct"):
        PHRegression(np.arange(12.0), np.repeat([1, 2, 3, 4], 3)).fit().breakpoint()


@pytest.mark.parametrize("name", [name for name in MODELS if "paper" not in name])
def test_every_model_and_design_has_them(name):
    result = MODELS[name](TABLE)
    if not isinstance(result, PHRegressionResults):
        return
    curve = result.curve()
    assert turns_of(result.constrained()) == result.modality().to_frame()["kind"].tolist()
    level = curve["estimate"].quantile(0.6)
    found = result.crossing(level)
    assert found["location"].between(found["lower"], found["upper"]).all()
    assert len(found)
    for kind in ("kink", "jump"):
        own = result.breakpoint(kind)
        assert own.lower <= own.location <= own.upper


def test_a_risk_is_drawn_between_zero_and_one():
    data = public("MASS::birthwt")
    for family in ("gaussian", "binomial"):
        result = PHRegression.from_formula("low ~ lwt", data, family=family).fit()
        ax = result.plot_fit(scale="response", points=False)
        band = ax.collections[0].get_paths()[0].vertices[:, 1]
        assert 0 <= band.min() < 0.05 < 0.6 < band.max() <= 1
        np.testing.assert_allclose(ax.lines[0].get_ydata(), result.predict(ax.lines[0].get_xdata()))


def test_the_drawn_curve_is_calm_on_real_tables():
    stars = PHRegression.from_formula("log.light ~ log.Te", public("robustbase::starsCYG")).fit()
    assert turns_of(stars.curve()) == ["valley"]
    trees = PHRegression.from_formula("Volume ~ Girth", public("datasets::trees")).fit().curve()
    assert (trees["upper"] - trees["lower"]).max() < 35
    place = (trees["estimate"] - trees["lower"]) / (trees["upper"] - trees["lower"])
    assert place.between(0.4, 0.6).all()


def test_a_legend_keeps_clear_of_the_title_in_a_grid():
    import matplotlib.pyplot as plt

    result = PHRegression.from_formula("accel ~ times", datasets.load("mcycle")).fit()
    figure, axes = plt.subplots(2, 3, figsize=(9, 6), layout="constrained")
    ax = result.plot_fit(axes[0, 1])
    figure.canvas.draw()
    assert not ax.get_legend().get_window_extent().overlaps(ax._left_title.get_window_extent())


@pytest.mark.parametrize(
    "term", ["log(`conc (mM)`)", "log10(Q('conc (mM)') / 1000)", "np.log2(`conc (mM)` * 1e3)"]
)
def test_a_zero_dose_is_the_control_whatever_its_name_and_unit(term):
    table = datasets.load("ryegrass")
    plain = PHRegression.from_formula("rootl ~ log(conc)", table).fit()
    table = table.rename(columns={"conc": "conc (mM)"})
    result = PHRegression.from_formula(f"rootl ~ {term}", table).fit()
    assert result.crossing(4)["conc (mM)"][0] == pytest.approx(plain.crossing(4)["conc"][0])
    assert result.predict(table).to_numpy() == pytest.approx(plain.fittedvalues.to_numpy())
    ticks = (own.plot_fit().get_xticklabels() for own in (plain, result))
    assert len({tuple(label.get_text() for label in own) for own in ticks}) == 1


def test_a_comparison_draws_its_controls():
    comparison = compare_curves("DryMatter ~ log(Dose)", public("drc::S.alba"), by="Herbicide")
    curves, gap = ([own for own in p.layers if own.mark == "dots"] for p in comparison._panels()[0])
    assert len(curves) == 2
    assert gap[0].y == pytest.approx(curves[1].y - curves[0].y)
