"""Pooled fits, against Rubin's rules applied to the tables' own fits."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import reading
from scipy import stats

from phreg import PHRegression, Survey, compare_curves


def tables(*names, n=400, number=6):
    rng = np.random.default_rng(2)
    x, z = rng.integers(7, size=n) * 1.0, rng.normal(size=n)
    eta = (x - 3) ** 2 / 3 + z
    data = pd.DataFrame(
        {"x": x, "u": x + rng.uniform(size=n), "z": z, "y": eta + rng.normal(size=n)}
    )
    data = data.assign(ill=1 * (eta + rng.logistic(size=n) > 1), days=rng.exponential(np.exp(-eta)))
    data = data.assign(side=rng.choice(["a", "b"], n), site=rng.integers(12, size=n))
    seen = rng.random(n) < 0.8
    return [
        data.assign(**{k: data[k].where(seen, rng.choice(data[k], n)) for k in names})
        for _ in range(number)
    ]


def fit(data, formula="y ~ x + s(z, df=1)", **options):
    return PHRegression.from_formula(formula, data, **options).fit()


def rubin(estimates, variances):
    between = (1 + 1 / len(estimates)) * np.var(estimates, ddof=1)
    return np.mean(estimates), np.mean(variances) + between, between


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("ill ~ u + s(z, df=1)", {"family": "binomial"}),
        ("Surv(days, ill) ~ u + s(z, df=1)", {}),
        ("y ~ u + s(z, df=1)", {"survey": Survey(psu="site")}),
    ],
)
def test_coefficients_follow_rubin_and_barnard(formula, options):
    imputed = tables("z", "u")
    each, pooled = [fit(t, formula, **options) for t in imputed], fit(imputed, formula, **options)
    beta, total, between = rubin([r.params["z"] for r in each], [r.bse["z"] ** 2 for r in each])
    assert pooled.params["z"] == pytest.approx(beta, rel=1e-3)
    assert pooled.bse["z"] == pytest.approx(np.sqrt(total), rel=1e-3)
    share = between / total
    df = 1 / (share**2 / 5 + ("survey" in options) / (11 * 12 / 14 * (1 - share)))
    margin = pooled.conf_int().loc["z", "upper"] - pooled.params["z"]
    assert margin == pytest.approx(stats.t.isf(0.025, df) * np.sqrt(total), rel=1e-2)
    printed = re.search(r"at\s+most\s+(\d+)%\s+for\s+a\s+coefficient", str(pooled.summary()))
    assert int(printed[1]) == pytest.approx(100 * share, abs=0.7)


def test_the_cells_and_their_joint_covariance_follow_rubin():
    imputed = tables("z", "y")
    each, pooled = [fit(own)._fit for own in imputed], fit(imputed)._fit
    contrast = np.array([[1.0, 0, 0, 0, 0, 0, 0]])

    def at_z_of_two(own):
        errors, effects = own.covariance, own.coefficients.effects
        z = np.array([[2.0]])
        loads = (
            contrast @ errors.shared
            - (effects.columns(z) - errors.effect_centre) @ errors.effect_root
        )
        value = own.mean + own.cells.y[0] + effects.of(z)[0]
        return value, errors.noise.model[0] + np.sum(loads**2)

    value, total, _ = rubin(*zip(*map(at_z_of_two, each), strict=True))
    assert at_z_of_two(pooled) == pytest.approx((value, total), rel=1e-3)


@pytest.mark.parametrize("formula", ["y ~ u + z + side", "Surv(days, ill) ~ u + z"])
def test_copies_of_one_table_give_its_own_answer(formula):
    data = tables()[0]
    alone, pooled = fit(data, formula, absorb="site"), fit([data] * 3, formula, absorb="site")
    assert reading(pooled) == reading(alone)
    pd.testing.assert_series_equal(pooled.predict(data), alone.predict(data), atol=0.01, rtol=1e-3)
    pd.testing.assert_series_equal(pooled.bse, alone.bse, rtol=1e-2)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_tables_that_disagree_prove_nothing(family):
    data = tables()[0].assign(ill=lambda d: 1 * (d["z"] + d["u"] > 3.5))
    mirrored = data.assign(u=7 - data["u"])
    assert fit(data, "ill ~ u", family=family).monotonicity().verdict == "increasing"
    assert fit([data, data, mirrored], "ill ~ u", family=family).monotonicity().pvalue > 0.2


def test_imputed_groups_levels_and_dates_are_pooled():
    imputed = [
        own.assign(day=pd.Timestamp("2020") + pd.to_timedelta(own["u"] * 50 + k, "D"))
        for k, own in enumerate(tables("side", "site", "u"))
    ]
    both = compare_curves("y ~ day + center(z)", imputed, "side", absorb="site", cov_type="robust")
    assert both.to_frame()["n_valleys"].tolist() == [1, 1]
    assert both.test()["pvalue"].min() > 0.05
    assert len(both.plot().axes) == 2
    assert both["a"].get_prediction(imputed[0][:3]).conf_int().shape == (3, 2)


def test_the_parts_of_a_long_table_and_shuffled_rows_are_matched():
    imputed = tables("z", number=2)
    expected = fit(imputed).curve()
    for other in (imputed[1].set_axis(range(400, 800)), imputed[1][::-1]):
        pd.testing.assert_frame_equal(fit([imputed[0], other]).curve(), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: [t], "at least 2"),
        (lambda t: [t, t[1:]], "table 2 has 399 rows"),
        (lambda t: [t, t, t.drop(columns="u")], "table 3 differs .* 'u'"),
        (lambda t: [t[1:], t[:-1]], "other rows"),
        (lambda t: [t, t.replace({"side": {"b": "c"}})], "other levels"),
    ],
)
def test_tables_that_are_not_imputations_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        fit(change(tables()[0]), "y ~ x + side")
