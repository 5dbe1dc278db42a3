import numpy as np
import pytest
from helpers import local_linear as brute_force
from hypothesis import given
from hypothesis import strategies as st

from phreg._arrays import sort_with_order
from phreg.smoothing.cells import Cells, Rows
from phreg.smoothing.lattice import Lattice
from phreg.smoothing.nadaraya_watson import fit_at_data, local_linear, nadaraya_watson


@given(st.lists(st.floats(-1e9, 1e9) | st.floats(1, 1 + 1e-13), min_size=1, max_size=200))
def test_sort_matches_numpy(values):
    x = np.array(values)
    ordered, order = sort_with_order(x)
    assert np.array_equal(ordered, np.sort(x))
    assert np.array_equal(x[order], ordered)
    assert sorted(order) == list(range(len(x)))


def test_cells_never_split_ties_and_keep_the_mean(rng):
    x = np.sort(np.r_[np.zeros(700), rng.lognormal(size=2000).round(2)])
    rows = Rows(x, rng.normal(size=len(x)), rng.random(len(x)))
    cells = Cells.of(rows, 50)
    assert (cells.upper[:-1] < cells.lower[1:]).all()
    assert cells.count[0] == 700
    assert cells.y @ cells.weight == pytest.approx(rows.y @ rows.w)


@pytest.mark.parametrize(
    ("kernel", "shape"),
    [("gaussian", lambda u: np.exp(-u * u / 2)), ("cauchy", lambda u: 1 / (1 + u * u))],
)
def test_derivative_matches_finite_differences(kernel, shape, rng):
    x, y, points = rng.random(50), rng.normal(size=50), rng.random(9)

    def estimate(at):
        weight = shape((at[:, None] - x) / 0.2)
        return weight @ y / weight.sum(axis=1)

    level, slope = nadaraya_watson(points, x, y, np.ones(50), 0.2, kernel)
    assert level == pytest.approx(estimate(points))
    assert slope == pytest.approx((estimate(points + 1e-6) - estimate(points - 1e-6)) / 2e-6)


def test_normalised_derivative_is_the_local_linear_slope(rng):
    x, y, ones = np.sort(rng.random(50)), rng.normal(size=50), np.ones(50)
    distances = (x - x[:, None]) / 0.1
    level, slope = (matrix @ y for matrix in local_linear(x, x, ones, distances))
    assert np.array([level, slope]) == pytest.approx(brute_force(x, x, y, 0.1))
    ratio = nadaraya_watson(x, x, y, ones, 0.1)[1] / nadaraya_watson(x, x, x, ones, 0.1)[1]
    assert slope == pytest.approx(ratio)
    hat, noise = local_linear(x, x, ones, distances)[0], np.cov(rng.normal(size=(50, 80)))
    found = fit_at_data(x - x[:, None], ones, x / 0.1, y, [noise, noise.diagonal()])
    expected = level, np.diag(hat @ noise), hat.diagonal() * noise.diagonal()
    assert np.array(found) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("n", [50, 20_000])
def test_a_lattice_keeps_the_nodes_near_its_points_and_finds_the_nearest(n, rng):
    points = rng.standard_t(2, (n, 2)) + 300 * rng.integers(2, size=(n, 1))
    lattice = Lattice.covering(np.sort(points.T), np.array([0.5, 0.25]), 2, 1 << 24)
    for nodes, column in zip(lattice.nodes, (points / lattice.cell).T, strict=True):
        assert set(nodes) == set((np.floor(column)[:, None] + np.arange(-2, 4)).ravel())
    rounded = (points / lattice.cell).round() * lattice.cell
    assert lattice.positions(lattice.nearest(points)) == pytest.approx(rounded)
    assert lattice.nearest(np.array([[1e9, 0], [np.nan, 0]])).tolist() == [-1, -1]
