import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import public

from phreg import DensityModes, PHRegression, TopologicalKDE, compare_curves, datasets

NAME = r"<b>&_%^$\frac$"


@pytest.fixture(params=["regression", "groups", "modes", "kde", "sizer"])
def result(request, hill):
    data = hill.rename(columns={"x": NAME}).assign(site=[NAME, "_b"] * 100)
    return {
        "regression": lambda: PHRegression.from_formula(f"y ~ `{NAME}` + site", data).fit(),
        "groups": lambda: compare_curves(f"y ~ `{NAME}`", data, by="site"),
        "modes": lambda: DensityModes(data[NAME]).fit(),
        "kde": lambda: TopologicalKDE(data[[NAME, "y"]]).fit(),
        "sizer": lambda: PHRegression(data["y"], data[NAME]).fit().compare_sizer(),
    }[request.param]()


def test_users_text_stays_text(result):
    summary = result.summary()
    if NAME in summary.as_text():
        assert "&lt;b&gt;&amp;_%^" in summary.as_html()
        assert (
            r"\textless{}b\textgreater{}\&\_\%\textasciicircum{}\$\textbackslash{}"
            in summary.as_latex()
        )
    assert "<b>" not in summary.as_html() + summary.as_latex()
    figure = result.plot()
    figure.canvas.draw()
    assert NAME in [ax.get_xlabel() for ax in figure.axes]


def test_a_summary_fits_one_screen_and_never_prints_a_zero_pvalue(rng):
    x = rng.random(20_000)
    data = pd.DataFrame(
        {
            "x": x,
            "y": np.sin(86 * x) + rng.normal(0, 0.1, len(x)),
            "site": rng.integers(40, size=len(x)),
        }
    )
    text = str(PHRegression.from_formula("y ~ x + C(site)", data).fit().summary())
    assert len(text.splitlines()) <= 50
    assert max(map(len, text.splitlines())) <= 80
    assert "<0.001" in text
    assert "at least 14 peaks and 13 valleys" in text


def test_the_readme_quotes_the_summary():
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    quoted = " ".join(line[2:] for line in readme.splitlines() if line.startswith("> "))
    model = PHRegression.from_formula(
        "Surv(futime, status) ~ bmi + age + male", datasets.load("nafld")
    )
    assert "valley" in quoted
    assert quoted in " ".join(str(model.fit().summary()).split())


def test_a_blank_line_ends_each_table_in_the_manual():
    """Otherwise the next heading is drawn as one more row."""
    for page in (Path(__file__).parents[1] / "docs").glob("*.md"):
        assert not re.search(r"^\|.*\n[^|\n]", page.read_text(encoding="utf-8"), re.M), page


def test_a_latex_table_holds_its_header_and_its_body(mcycle):
    tables = re.findall(r"begin{tabular}(.*?)end{tabular}", mcycle.summary().as_latex(), re.DOTALL)
    header, body = tables[1].split(r"\midrule")
    assert len(tables) == 3
    assert "Finding" in header
    assert "valley" in body


def test_three_deaths_give_limits_that_can_be_read():
    data = {"t": [1, 451, 401, 726, 101, 701, 176, 476], "e": [0, 0, 1, 0, 0, 1, 0, 1]}
    result = PHRegression.from_formula(
        "Surv(t, e) ~ x", data | {"x": [0, 25, 24, 50, 0, 28, 8, 29]}
    ).fit()
    assert not re.search(r"e[+-]\d{3}", str(result.summary()))
    assert (result.get_prediction().summary_frame()["mean_ci_lower"] >= 0).all()


def test_the_lead_tells_a_rise_that_overlaps_the_next_fall():
    prisons = public("Ecdat::USincarcerations")
    result = PHRegression.from_formula("stateFedIncarcerationRate ~ year", prisons).fit()
    rise, fall = result.monotonicity().evidence.iloc[:2].itertuples()
    assert (rise.sign, fall.sign) == (1, -1)
    assert fall.lower < rise.upper
    text = " ".join(str(result.summary()).split())
    assert f"It also rises somewhere between {rise.lower:.1f} and {rise.upper:.1f}" in text


def test_no_straight_line_is_said_to_fit_a_bent_curve():
    result = PHRegression.from_formula("Ozone ~ Day", datasets.load("airquality")).fit()
    assert result.convexity().verdict == "convex"
    assert "no rise or fall is proved.\n" in str(result.summary())


def test_a_comparison_draws_one_group_and_names_those_it_has():
    comparison = compare_curves("Ozone ~ Temp", datasets.load("airquality"), by="Month")
    assert len(comparison.plot(groups=7).axes) == 1
    with pytest.raises(KeyError, match="include 5, 6, 7"):
        comparison.plot(groups=[7, 10])
