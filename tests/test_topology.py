import numpy as np
import pytest
from helpers import gudhi_bars
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from phreg.topology import Barcode, grid_persistence, higher_persistence, line_persistence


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


@given(
    arrays(
        float,
        array_shapes(min_dims=1, max_dims=4, max_side=6),
        elements=st.integers(0, 4),
        fill=st.nothing(),
    )
)
def test_grid_matches_gudhi(values):
    tree, flat = grid_persistence(values), values.ravel()
    bars = list(zip(flat[tree.birth], flat[tree.death], strict=True))
    assert sorted(bars[:1] + [bar for bar in bars[1:] if bar[0] > bar[1]]) == gudhi_bars(values)


def test_territories_split_at_the_lowest_pass():
    tree = grid_persistence(np.array([0, 9, 5, 6, 1, 4, 3, 8, 0.0]))
    owners = tree.territories(tree.basin[[1, 7]])[tree.basin]
    assert owners.tolist() == [-1, 0, 0, 0, 0, 1, 1, 1, -1]


def test_a_loop_is_located_on_an_oblong_grid():
    values = np.zeros((5, 8))
    values[1:4, 3:6], values[2, 4], values[1, 4] = 5, 1, 3
    ((birth, death),) = higher_persistence(values)
    assert np.unravel_index([*birth, *death], values.shape)[0].tolist() == [1, 2]
    assert values.ravel()[[*birth, *death]].tolist() == [3, 1]
