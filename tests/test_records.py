"""The records that R saves rebuild every answer, and their fields are those in the manual."""

import re
from pathlib import Path

import numpy as np
import pytest
from test_invariance import MODELS, TABLE, answers

from phreg.kde import record as kde_record
from phreg.modes import record as modes_record
from phreg.regression import record as curve_record
from phreg.regression.results import PHRegressionResults

MANUAL = (Path(__file__).parent.parent / "docs" / "saved.md").read_text(encoding="utf-8")


def fields(record):
    for name, value in record.items():
        yield name, value
        if isinstance(value, dict):
            yield from fields(value)


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"groups"}))
def test_a_record_is_plain_documented_and_whole(name):
    result = MODELS[name](TABLE)
    if isinstance(result, PHRegressionResults):
        record = curve_record.write(result._fit)
        rebuilt = PHRegressionResults(curve_record.read(record))
    else:
        module = kde_record if "kde" in name else modes_record
        record = module.write(result)
        rebuilt = module.read(record)
    np.testing.assert_allclose(answers(rebuilt), answers(result))
    assert str(rebuilt.summary()) == str(result.summary())
    documented = set(re.findall(r"\w+", " ".join(re.findall("`([^`]+)`", MANUAL))))
    for field, value in fields(record):
        assert field in documented
        assert isinstance(value, dict | list | str | int | float | None) or value.dtype == float
