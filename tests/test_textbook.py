"""Public tables whose shape is not in dispute. The expected shapes are model-labelled."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import public

from phreg import PHRegression

CASES = pd.read_csv(Path(__file__).parent / "data" / "textbook.csv", keep_default_na=False)


def fit(table, formula, **options):
    return PHRegression.from_formula(formula, public(table), **options).fit()


@pytest.mark.parametrize("case", list(CASES.itertuples()), ids=CASES["table"].tolist())
def test_the_known_shape_is_found(case):
    result = fit(case.table, case.formula, groups=case.groups or None)
    slope = result.monotonicity()
    found = {slope.verdict, result.convexity().verdict, *result.modality().to_frame()["kind"]}
    found |= {"rises" if sign > 0 else "falls" for sign in slope.evidence["sign"]}
    assert set(case.shape.split()) <= found
    assert abs(result.resid.mean()) < 0.1 * (result.resid + result.fittedvalues).std()


def test_real_zeros_are_evidence():
    data = public("modeldata::credit_data")
    assert fit("modeldata::credit_data", "Debt ~ Age").fittedvalues.mean() == pytest.approx(
        data["Debt"].mean(), rel=0.05
    )


def test_carbon_dioxide_peaks_once_a_year():
    assert 28 <= fit("Stat2Data::CO2Hawaii", "CO2 ~ t").modality().n_peaks <= 30
