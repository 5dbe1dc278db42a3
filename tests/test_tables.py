"""Tables as people have them give the clean result, or an error that names the cause."""

import io
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

from phreg import DensityModes, PHRegression, compare_curves, datasets

CASES = pd.read_csv(Path(__file__).parents[1] / "r_bridge/tests/testthat/formulas.csv")


@pytest.fixture
def data(rng):
    table = pd.DataFrame(rng.normal(size=(300, 2)), columns=["z", "w"])
    table = table.assign(x=rng.uniform(1, 3, 300), g=list("abc") * 100)
    return table.assign(y=table["z"] - (table["x"] - 2) ** 2 + rng.normal(0, 0.2, 300))


def fit(formula, data, **design):
    return PHRegression.from_formula(formula, data, **design).fit()


@pytest.mark.parametrize("case", list(CASES.itertuples()), ids=CASES["formula"])
def test_the_rules_that_r_shares(case, data):
    if pd.notna(case.error):
        with pytest.raises(ValueError, match=case.error):
            fit(case.formula, data)
    else:
        result = fit(case.formula, data)
        assert f"y ~ {case.curve}," in repr(result)
        assert len(result.params) == case.coefficients


@pytest.mark.parametrize("term", ["g", "C(g)", "g:z"])
def test_arrow_text_is_text(term, data):
    arrow = data.convert_dtypes(dtype_backend="pyarrow")
    result, plain = fit(f"y ~ x + {term}", arrow), fit(f"y ~ x + {term}", data)
    pd.testing.assert_series_equal(result.params, plain.params)
    assert result.predict(arrow).tolist() == pytest.approx(plain.fittedvalues.tolist())


@pytest.mark.parametrize("labels", [["none", "low", "mid", "high", "top"], [50, 20, 10, 5, 1]])
def test_an_ordered_x_has_turns_by_level_and_no_bends(labels, data):
    data["dose"] = pd.cut(data["x"], 5, labels=labels)
    result = fit("y ~ dose + z", data)
    coded = fit("y ~ dose + z", data.assign(dose=data["dose"].cat.codes))
    assert result.monotonicity().pvalue == pytest.approx(coded.monotonicity().pvalue)
    assert result.modality().to_frame()["location"].tolist() == [labels[2]]
    assert result.monotonicity((labels[2], None)).verdict == "decreasing"
    assert result.change(labels[0], labels[2]).estimate == pytest.approx(
        coded.change(0, 2).estimate
    )
    assert result.curve()["x"].tolist() == result.derivative()["x"].tolist() == labels
    assert result.change(*map(str, labels[:2])).lower == result.change(*labels[:2]).lower
    assert result.predict(data).tolist() == pytest.approx(coded.fittedvalues.tolist())
    assert "no known spacing" in str(result.summary())
    assert [tick.get_text() for tick in result.plot_fit().get_xticklabels()] == [*map(str, labels)]
    groups = compare_curves("y ~ dose + z", data, by="g")
    assert groups.to_frame()["peak"][0] == labels[2]
    assert groups.difference("a", "b").curve()["x"].tolist() == labels
    with pytest.raises(ValueError, match="needs distances"):
        result.sizer()


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_response_of_two_labels_names_its_event(family, data):
    text = np.where(data["y"] > 0, "Yes", "no")
    truth = fit("I(y > 0) ~ x", data, family=family).fittedvalues
    result = fit("insured ~ x", data.assign(insured=text), family=family)
    assert result.fittedvalues.tolist() == truth.tolist()
    assert 'insured == "Yes"' in str(result.summary())
    turned = data.assign(insured=pd.Categorical(text, ["Yes", "no", "unused"]))
    assert 'insured == "no"' in repr(fit("insured ~ x", turned, family=family))
    data["insured"] = np.where(data["g"] == "c", "Yes", text)
    notes = compare_curves("insured ~ x", data, by="g", family="binomial").to_frame()["note"]
    assert "every row" in notes[2]


@pytest.mark.parametrize("spelling", ["{}%", "${}", "{} €", "1,00{}", "1 00{}"])
def test_numbers_with_units_are_no_labels(spelling, data):
    data["share"] = [spelling.format(k % 4) for k in range(300)]
    with pytest.raises(ValueError, match="'share' holds numbers as text"):
        fit("y ~ x + share", data)
    assert len(fit("y ~ x + C(share)", data).params) == 3


def test_labels_that_differ_in_blanks_are_shown(data):
    data.loc[5, "g"] = "a "
    for attempt in (
        lambda: fit("y ~ x + C(g)", data),
        lambda: fit("y ~ x", data, groups="g"),
        lambda: fit("y ~ x", data, absorb="g"),
        lambda: compare_curves("y ~ x", data, by="g"),
    ):
        with pytest.raises(ValueError, match="'a' and 'a '"):
            attempt()


def test_labels_that_only_look_alike_are_refused(data):
    with pytest.raises(ValueError, match="accent"):
        fit("y ~ x + g", data.assign(g=["\u00e9", "e\u0301"] * 150))


@pytest.mark.parametrize("formula", ["y ~ v", "y ~ x + v", "v ~ x", "y ~ log(v)"])
@pytest.mark.parametrize("bad", ["n/a", "1,5", "<0.1"])
def test_the_bad_cell_is_quoted(formula, bad, data):
    data["v"] = data["x"].astype(str).mask(data.index == 250, bad)
    with pytest.raises(ValueError, match=f"'{bad}'"):
        fit(formula, data)


def test_text_in_new_rows_is_refused(data):
    with pytest.raises(ValueError, match="'z' holds text"):
        fit("y ~ x + z", data).predict({"x": [2, 2], "z": ["1", "2"]})


def test_the_bad_date_is_quoted(data):
    data["t"] = [*pd.date_range("2020", periods=299).astype(str), "2020-13-01"]
    with pytest.raises(ValueError, match="'2020-13-01'"):
        fit("y ~ t", data)


def test_a_near_name_is_offered(data):
    data = data.rename(columns={"x": "Age "})
    for attempt in (
        lambda: fit("y ~ age", data),
        lambda: fit("y ~ z + log(age)", data),
        lambda: fit("y ~ z", data, weights="age"),
        lambda: DensityModes.from_formula("~ age", data),
    ):
        with pytest.raises(ValueError, match="Did you mean 'Age '"):
            attempt()


def test_a_season_can_come_from_the_curves_own_dates(data):
    data["t"] = pd.date_range("1990", periods=300, freq="MS")
    result = fit("y ~ t + C(t.dt.month)", data)
    plain = fit("y ~ t + C(month)", data.assign(month=data["t"].dt.month))
    assert result.params.tolist() == plain.params.tolist()
    assert result.predict(data[:2]).tolist() == pytest.approx(plain.fittedvalues[:2].tolist())


def test_a_spline_covariate_predicts_nan_where_it_is_unknown(data):
    result = fit("y ~ x + bs(z, df=4)", data)
    new = data[:3].assign(z=[data["z"][0], np.nan, 99])
    expected = [result.fittedvalues[0], np.nan, np.nan]
    assert result.predict(new).tolist() == pytest.approx(expected, nan_ok=True)
    assert result.get_prediction(new).summary_frame()["mean_se"].isna().tolist() == [0, 1, 1]
    assert result.predict(new[1:2]).isna().all()


@pytest.mark.parametrize(("start", "kind"), [("1700", "M8[ns]"), ("1200", "M8[s]"), ("1200", "O")])
def test_dates_may_span_centuries(start, kind, data):
    days = (80_000 * (data["x"] - 1)).to_numpy(int)
    dated = data.assign(t=(np.datetime64(f"{start}-01-01") + days).astype(kind))
    result, plain = fit("y ~ t + z", dated), fit("y ~ t + z", data.assign(t=days))
    assert result.predict(dated).tolist() == pytest.approx(plain.fittedvalues.tolist())
    peak = result.modality().to_frame()["location"][0]
    assert abs(peak.year - int(start) - 80_000 / 365.25) < 20
    assert str(peak.year) in str(result.summary())
    result.plot().canvas.draw()


def test_groups_run_on_the_multiprocessing_backend(data):
    with joblib.parallel_config(backend="multiprocessing"):
        groups = compare_curves("y ~ x + z", data, by="g", n_jobs=2)
    pd.testing.assert_frame_equal(
        groups.to_frame(), compare_curves("y ~ x + z", data, "g").to_frame()
    )


@pytest.mark.parametrize(
    ("saved", "read", "cause"),
    [
        ({"sep": ";"}, {}, "separator"),
        ({"sep": "\t"}, {}, "separator"),
        ({"sep": ";", "decimal": ","}, {"sep": ";"}, r"'\d+,\d+'.*decimal="),
        ({"header": ["A crash", ""]}, {}, "above its header"),
    ],
)
def test_a_misread_file_is_named_as_such(saved, read, cause):
    text = datasets.load("mcycle").to_csv(index=False, **saved)
    with pytest.raises(ValueError, match=cause):
        fit("accel ~ times", pd.read_csv(io.StringIO(text), **read))


def test_too_large_a_fit_is_refused_before_it_is_built(rng):
    n = 120_000
    data = {"x": rng.random(n), "y": rng.random(n), "id": np.arange(n) // 4}
    data |= {"a": np.arange(n) % 23, "b": np.arange(n) % 20}
    for attempt, what in [
        (lambda: fit("y ~ x + C(id):a", data), "covariate columns"),
        (lambda: fit("y ~ x + C(id + 1)", data), "covariate columns"),
        (lambda: fit("y ~ x + C(a) * C(b)", data), "rows times"),
        (lambda: compare_curves("y ~ x", data, by="id"), "groups"),
        (lambda: fit("y ~ x", data).sizer(grid_length=10**5), "points a side"),
    ]:
        with pytest.raises(ValueError, match=f"{what}.* the limit is"):
            attempt()


@pytest.mark.parametrize(
    ("attempt", "remedy"),
    [
        (lambda data: fit("y ~ x", data.set_index("x")), "reset_index"),
        (lambda data: fit("y ~ x", data, groups=["g", "x"]), "ngroup"),
        (lambda data: fit("y ~ x", {1: data, 2: data}), "list of imputed"),
    ],
)
def test_near_misses_are_told_the_remedy(attempt, remedy, data):
    with pytest.raises(ValueError, match=remedy):
        attempt(data)
