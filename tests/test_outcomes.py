"""Links, families, survival and absorbed factors, against statsmodels."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import assert_agrees, reading, same_design
from scipy.special import expit

from phreg import PHRegression, compare_curves


@pytest.fixture
def cohort(rng):
    n = 3000
    age, smoker, years = rng.normal(size=n), rng.random(n) < 0.3, rng.uniform(1, 5, n)
    x, firm = 0.6 * age + 0.5 * smoker + rng.normal(size=n), rng.integers(150, size=n)
    eta = 0.3 * x**2 + 0.7 * age + 0.5 * smoker - 1.5
    start, life = rng.integers(4, size=n), np.ceil(rng.exponential(9 * np.exp(-eta)))
    return pd.DataFrame(
        {"x": x, "age": age, "smoker": smoker * 1.0, "years": years, "firm": firm}
        | {"ill": rng.random(n) < expit(eta), "visits": rng.poisson(years * np.exp(eta))}
        | {"start": start, "stop": start + np.minimum(life, 40), "died": life <= 40}
        | {"y": eta + firm / 50 + rng.normal(size=n)}
    )


def fit(formula, data, **options):
    return PHRegression.from_formula(formula, data, **options).fit()


def test_binomial_matches_glm(cohort):
    model = PHRegression.from_formula("ill ~ x + s(age, df=1) + smoker", cohort, family="binomial")
    reference = sm.GLM(cohort["ill"], same_design(model), sm.families.Binomial()).fit()
    result = model.fit()
    assert_agrees(result, reference)
    assert list(result.modality().to_frame()["kind"]) == ["valley"]
    assert np.abs(result.predict(cohort) - reference.fittedvalues).mean() < 0.03
    assert f"{np.exp(result.params['age']):.4g}" in str(result.summary())
    assert result.plot_fit().get_ylabel().startswith("odds ratio")


def test_poisson_matches_glm_and_predicts_with_the_exposure(cohort):
    options = {"family": "poisson", "exposure": "years"}
    model = PHRegression.from_formula("visits ~ x + s(age, df=1) + smoker", cohort, **options)
    glm = sm.GLM(
        cohort["visits"], same_design(model), sm.families.Poisson(), exposure=cohort["years"]
    )
    result = model.fit()
    assert_agrees(result, glm.fit())
    assert result.predict(cohort).to_numpy() == pytest.approx(result.fittedvalues)
    rates = result.predict(cohort.drop(columns="years"))
    assert (rates * cohort["years"]).to_numpy() == pytest.approx(result.fittedvalues)


@pytest.mark.parametrize("late", [False, True])
def test_cox_matches_phreg_of_statsmodels_with_ties(cohort, late):
    response = "Surv(start, stop, died)" if late else "Surv(stop - start, event=died)"
    model = PHRegression.from_formula(f"{response} ~ x + s(age, df=1) + smoker", cohort)
    # statsmodels has a row at risk at its entry itself, where R and phreg do not.
    times = cohort["stop"] - cohort["start"] * (not late)
    entry = cohort["start"] + 0.5 if late else None
    reference = sm.PHReg(times, same_design(model)[:, :-1], cohort["died"] * 1, entry, ties="efron")
    result = model.fit()
    assert_agrees(result, reference.fit(method="bfgs", maxiter=300))
    assert abs(result.resid.mean()) < 0.05


def test_events_may_be_coded_as_in_r_and_times_be_durations(cohort):
    other = cohort.assign(died=cohort["died"] + 1, stop=pd.to_timedelta(cohort["stop"], "D"))
    first, second = (fit("Surv(stop, died) ~ x + age", data) for data in (cohort, other))
    pd.testing.assert_frame_equal(first.derivative(), second.derivative())


def test_an_entry_that_follows_x_gives_no_false_slope(rng):
    def draw():
        x = rng.uniform(40, 70, 600)
        death = 10 * np.log(np.exp(x / 10) + rng.exponential(2000, 600))
        return fit(
            "Surv(x, stop, died) ~ x", {"x": x, "stop": death.clip(0, x + 8), "died": death < x + 8}
        )

    assert sum(draw().monotonicity().verdict != "inconclusive" for _ in range(40)) <= 5


@pytest.mark.parametrize("dead", [[1, 4, 9, 13, 18, 20], [0, 0, 0, 20, 20, 20]])
def test_six_doses_agree_with_their_rows(dead):
    dose, dead = np.arange(6), np.array(dead)
    totals = PHRegression(dead / 20, dose, weights=np.full(6, 20), family="binomial").fit()
    rows = PHRegression((np.arange(20) < dead[:, None]).ravel(), dose.repeat(20), family="binomial")
    assert totals.monotonicity().verdict == "increasing"
    assert reading(totals) == reading(rows.fit())
    pd.testing.assert_frame_equal(
        totals.derivative(), rows.fit().derivative(), rtol=0.1 if dead[1] == 0 else 1e-3
    )
    assert totals.predict(dose).to_numpy() == pytest.approx(dead / 20, abs=0.3)


def test_counts_agree_with_their_totals(cohort):
    rows = cohort.assign(x=(4 * cohort["x"]).round(), visits=cohort["ill"] * 1)
    rows["visits"] = np.random.default_rng(1).poisson(rows["years"] * np.exp(rows["x"] ** 2 / 90))
    totals = rows.groupby(["x", "smoker"], as_index=False)[["visits", "years"]].sum()
    each, summed = (
        fit("visits ~ x + smoker", d, family="poisson", exposure="years") for d in (rows, totals)
    )
    assert reading(each)[:3] == reading(summed)[:3]
    pd.testing.assert_frame_equal(each.coefficients(), summed.coefficients(), rtol=0.1, atol=0.01)


@pytest.mark.parametrize("n", [40, 1000])
def test_overdispersion_is_allowed_for(n, rng):
    def draw():
        x, z = rng.normal(size=(2, n))
        return PHRegression(
            rng.poisson(rng.gamma(2, 10 * np.exp(z / 2))), np.c_[x, z], family="poisson"
        ).fit()

    results = [draw() for _ in range(30)]
    assert sum(result.monotonicity().verdict != "inconclusive" for result in results) <= 4
    assert sum(abs(r.params.iloc[0] - 0.5) > 2.1 * r.bse.iloc[0] for r in results) <= 6
    assert "dispersion" in str(results[0].summary())


@pytest.mark.parametrize(
    ("truth", "slope"),
    [
        (lambda age, z: np.exp(0.7 * age + 0.5 * z), lambda m, age: 0.7 * m),
        (lambda age, z: 0.3 * age**2 + age + z, lambda m, age: 0.6 * age + 1),
    ],
)
def test_covariates_bend_where_they_must_and_report_average_slopes(truth, slope, rng):
    verdicts, errors = [], []
    for _ in range(12):
        age, z, e, noise = rng.normal(size=(4, 3000))
        data = pd.DataFrame({"x": 0.6 * age + e, "age": age, "z": z, "y": truth(age, z) + noise})
        result = fit("y ~ x + age + z", data)
        verdicts += reading(result)[:2]
        errors.append((result.params["age"] - slope(truth(age, z), age).mean()) / result.bse["age"])
    assert verdicts.count("inconclusive") >= 21
    assert 0.4 < np.sqrt(np.mean(np.square(errors))) < 1.7
    assert "Splines adjust for age" in " ".join(str(result.summary()).split())
    assert np.std(result.predict(data) - truth(age, z)) < 0.15


@pytest.mark.parametrize(
    ("response", "options"),
    [("y", {}), ("y", {"groups": "firm"}), ("visits", {"family": "poisson", "exposure": "years"})],
)
def test_absorbing_matches_dummies(cohort, response, options):
    data = cohort.assign(firm=cohort["firm"] % 40)
    absorbed = fit(f"{response} ~ x + age", data, absorb=["start", "firm"], **options)
    dummies = fit(f"{response} ~ x + age + C(start) + C(firm)", data, **options)
    assert absorbed.params["age"] == pytest.approx(dummies.params["age"], rel=1e-3)
    assert absorbed.bse["age"] == pytest.approx(dummies.bse["age"], rel=0.05)
    assert (absorbed.predict(data) - dummies.fittedvalues).abs().median() < 0.05
    assert reading(absorbed)[:3] == reading(dummies)[:3]


def test_an_x_that_differs_mostly_between_levels_gives_no_false_slope(rng):
    firm = np.repeat(np.arange(200), 4)

    def draw():
        x = rng.random(200)[firm] + rng.normal(0, 0.04, 800)
        return PHRegression(rng.normal(size=200)[firm] + rng.normal(size=800), x, absorb=firm).fit()

    assert sum(draw().monotonicity().verdict != "inconclusive" for _ in range(40)) <= 5


def test_a_factor_of_many_levels_is_absorbed(cohort):
    result = fit("y ~ x + age + C(firm)", cohort)
    assert list(result.params.index) == ["age"]
    assert "firm (150)" in str(result.summary())
    pd.testing.assert_series_equal(
        result.predict(cohort), fit("y ~ x + age", cohort, absorb="firm").fittedvalues
    )
    with pytest.raises(ValueError, match="level 999"):
        result.predict(cohort.assign(firm=999))


def test_groups_take_every_option(cohort):
    options = {"family": "poisson", "exposure": "years", "absorb": "start", "groups": "firm"}
    comparison = compare_curves("visits ~ x + age", cohort, "smoker", **options)
    alone = PHRegression.from_formula("visits ~ x + age", cohort.query("smoker == 1"), **options)
    pd.testing.assert_frame_equal(comparison[1].derivative(), alone.fit(alpha=0.025).derivative())
    assert comparison.plot().axes[0].get_yscale() == "log"


def test_a_binary_response_is_plotted_as_binned_means(cohort):
    x, y = fit("ill ~ x", cohort).plot_fit().collections[1].get_offsets().T
    assert 10 <= len(x) <= 30
    assert y.mean() == pytest.approx(cohort["ill"].mean(), abs=0.01)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("visits ~ x", {"family": "binomial"}, "'visits' is outside 0 to 1"),
        ("y ~ x", {"family": "poisson"}, "'y' is negative"),
        ("ill ~ x", {"family": "gamma"}, "family must be one of"),
        ("visits ~ x", {"exposure": "years"}, "family='poisson'"),
        ("visits ~ x", {"family": "poisson", "exposure": "start"}, "'start' is not a positive"),
        ("I(0 * visits) ~ x", {"family": "poisson"}, "has no events"),
        ("Surv(age, died) ~ x", {}, "'age' is a negative time"),
        ("Surv(stop, start, died) ~ x", {}, "'start' is not after 'stop'"),
        ("Surv(stop, visits) ~ x", {}, "'visits' is not an event"),
        ("Surv(stop, stop < 0) ~ x", {}, "has no events"),
        ("Surv(stop) ~ x", {}, r"Write Surv\(time, event\)"),
        ("Surv(stop, died) ~ x", {"family": "poisson"}, "Leave family out"),
        (
            "ill ~ x + age + I(ill * years)",
            {"family": "binomial"},
            r"'I\(ill \* years\)' separates",
        ),
        ("visits ~ x + I(visits < 1)", {"family": "poisson"}, "visits < 1.* separates"),
        ("Surv(stop, died) ~ x + age + I(died * 1)", {}, "died.* separates"),
        ("y ~ x + I(firm % 3)", {"absorb": "firm"}, "collinear with the absorbed 'firm'"),
        ("y ~ firm", {"absorb": "firm"}, "'firm' is collinear with the absorbed"),
        ("y ~ x", {"absorb": "frim"}, "no column 'frim'"),
    ],
)
def test_what_cannot_be_fitted_is_named(cohort, formula, options, message):
    with pytest.raises(ValueError, match=message):
        fit(formula, cohort, **options)


def test_two_factors_may_both_be_large(rng):
    x, (a, b) = rng.random(30_000), rng.integers(2600, size=(2, 30_000))
    y = x + rng.normal(size=2600)[a] + rng.normal(size=2600)[b] + rng.normal(0, 0.1, 30_000)
    change = PHRegression(y, x, absorb=np.c_[a, b]).fit().change(0.25, 0.75)
    assert change.estimate == pytest.approx(0.5, abs=0.02)


def test_two_instant_deaths_at_the_edge_do_not_bend_the_hazard(rng):
    age = np.r_[rng.integers(50, 96, 3000), 100, 101]
    days = np.r_[rng.exponential(np.exp(-0.1 * (age[:-2] - 50))), 1e-5, 1e-4]
    data = {"age": age, "days": days.clip(max=0.5), "died": days < 0.5}
    result = PHRegression.from_formula("Surv(days, died) ~ age", data).fit()
    assert np.log(result.change(60, 101).estimate) == pytest.approx(4.1, abs=0.5)


@pytest.fixture
def panel(rng):
    """Forty states over 25 years. Prices rise everywhere, and each state's noise is a walk."""
    state, year = np.divmod(np.arange(1000), 25)
    price, noise = rng.normal(size=(2, 40, 25)).cumsum(axis=2).reshape(2, -1)
    price += year
    return pd.DataFrame({"state": state, "year": year, "price": price, "y": noise - price / 2})


def test_two_absorbed_factors_have_the_clustered_errors_of_least_squares(panel):
    result = fit("y ~ price", panel, absorb=["state", "year"], groups="state")
    line = sm.OLS.from_formula("y ~ price + C(state) + C(year)", panel)
    se = line.fit(cov_type="cluster", cov_kwds={"groups": panel["state"]}).bse["price"]
    change = result.change(5, 20)
    assert change.upper - change.lower == pytest.approx(2 * 1.96 * 15 * se, rel=0.25)


def test_a_panel_with_time_clusters_by_its_absorbed_units(panel):
    options = {"absorb": ["state", "year"]}
    timed, clustered = (
        fit("y ~ price", panel, **options, **own) for own in ({"time": "year"}, {"groups": "state"})
    )
    pd.testing.assert_frame_equal(timed.curve(), clustered.curve())
    alone = PHRegression.from_formula("y ~ price", panel, **options, time="year")
    assert alone.fit(cov_type="robust").cov_type == "robust"


def test_groups_of_a_panel_with_time_are_compared_by_its_units(panel):
    panel["west"] = panel["state"] % 2
    timed, clustered = (
        compare_curves("y ~ price", panel, "west", absorb=["state", "year"], **own).test()
        for own in ({"time": "year"}, {"groups": "state"})
    )
    pd.testing.assert_frame_equal(timed, clustered)


def test_totals_and_their_rows_open_with_the_same_sentence(rng):
    yards = np.r_[rng.integers(20, 55, 3000), 55:75]
    kicks = pd.DataFrame({"yards": yards, "made": rng.random(3020) < 1.4 - yards / 55})
    totals = kicks.groupby("yards")["made"].agg(made="mean", n="size").reset_index()
    spans = [
        re.search(r"From \S+ to \S+", result.summary().parts[0])[0]
        for result in (
            fit("made ~ yards", kicks, family="binomial"),
            fit("made ~ yards", totals, family="binomial", weights="n"),
        )
    ]
    assert spans[0] == spans[1]


def test_new_rows_may_have_no_exposure_but_not_less(rng):
    table = pd.DataFrame({"x": rng.random(100), "y": rng.poisson(3, 100), "days": 2.0})
    result = PHRegression.from_formula("y ~ x", table, family="poisson", exposure="days").fit()
    assert result.predict({"x": 0.5, "days": 0})[0] == 0
    with pytest.raises(ValueError, match="'days' is a negative exposure"):
        result.get_prediction({"x": 0.5, "days": -5})
