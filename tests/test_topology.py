import numpy as np
import pytest
from helpers import gudhi_bars
from hypothesis import given
from hypothesis import strategies as st

from phreg.topology import Barcode, line_persistence


def barcode(*bars):
    birth, death = np.array(bars, dtype=float).T
    return Barcode.from_bars(birth, death, birth > 0, {}, "slope")


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=60))
def test_line_matches_gudhi(values):
    values = np.array(values, dtype=float)
    birth, death = line_persistence(values)
    assert sorted(zip(values[birth], values[death], strict=True)) == gudhi_bars(values)


def test_bottleneck_sees_superlevel_bars():
    assert barcode((5, 1), (3, 2)).bottleneck(barcode((6, 1))) == 1
    assert barcode((5, 1), (4, 1)).bottleneck([[1, 5]]) == 1.5
    assert barcode((5, 1)).bottleneck(np.empty((0, 2))) == 2


def test_bottleneck_refuses_what_is_no_barcode():
    with pytest.raises(ValueError, match=r"shape \(k, 2\)"):
        barcode((5, 1)).bottleneck([1, 2, 3])


def test_longest_bar_comes_first_and_cannot_be_changed():
    bars = barcode((3, 2), (5, 1))
    np.asarray(bars)[0] = 0
    table = bars.to_frame()
    table.iloc[0, 0] = 0
    assert np.asarray(bars).tolist() == [[5, 1], [3, 2]]
