import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

from phreg import TopologicalKDE, datasets
from phreg.kde.loss import Loss
from phreg.kde.paper import Objective

FAITHFUL = datasets.load("faithful")


@pytest.mark.parametrize("d", [1, 2, 3, 4])
def test_normal_data_get_about_the_optimal_matrix_and_an_exact_pdf(d, rng):
    covariance = 0.8 + 0.2 * np.eye(d)
    sample = rng.multivariate_normal(np.zeros(d), covariance, 1000)
    result = TopologicalKDE(sample).fit()
    optimal = covariance * (4 / ((d + 2) * 1000)) ** (2 / (d + 4))
    ratios = np.linalg.eigvals(np.linalg.solve(optimal, result.bandwidth_matrix))
    assert np.sqrt(ratios) == pytest.approx(1, abs=0.35)
    exact = [
        multivariate_normal(point, result.bandwidth_matrix).pdf(sample).mean()
        for point in sample[:3]
    ]
    assert result.pdf(sample[:3]) == pytest.approx(exact)
    assert np.isfinite(result.logpdf(np.full((1, d), 1e3))).all()
    assert result.n_modes == 1
    assert result.heights[0] == pytest.approx(result.pdf(result.locations)[0], rel=0.06)


def test_pdf_matches_columns_by_name():
    plain = TopologicalKDE(FAITHFUL).fit()
    assert plain.n_modes == 2
    assert plain.pdf(FAITHFUL.iloc[:2, ::-1]) == pytest.approx(plain.pdf(FAITHFUL[:2].to_numpy()))


@pytest.mark.parametrize("d", [1, 2])
def test_ties_outliers_and_point_masses_do_not_collapse_it(d, rng):
    sample = rng.normal(size=(2000, d))
    plain = TopologicalKDE(sample).fit().bandwidth
    for spoilt in (
        np.r_[sample, np.full((1, d), 1e9)],
        sample.round(1),
        np.r_[sample, np.zeros((1500, d))],
    ):
        assert TopologicalKDE(spoilt).fit().bandwidth == pytest.approx(plain, rel=0.3)
    rounded = TopologicalKDE(sample.round()).fit()
    assert (rounded.bandwidth > 0.47).all()
    assert rounded.n_modes == 1


def test_a_minor_mode_survives(rng):
    assert TopologicalKDE(np.r_[rng.normal(0, 1, 700), rng.normal(4, 1, 300)]).fit().n_modes == 2


def test_a_far_cluster_does_not_blur_the_near_ones(rng):
    assert TopologicalKDE(rng.normal(size=900) + np.repeat([0, 8, 1e4], 300)).fit().n_modes == 3


def test_a_ring_has_one_long_loop(rng):
    angle = rng.uniform(0, 2 * np.pi, 1500)
    ring = np.column_stack((np.cos(angle), np.sin(angle))) + rng.normal(0, 0.1, (1500, 2))
    loops = TopologicalKDE(ring).fit().barcode(1).to_frame()
    assert loops["significant"].sum() == 1
    assert np.hypot(loops["x1_birth"][0], loops["x2_birth"][0]) == pytest.approx(1, abs=0.2)


def test_classical_selectors_match_r():
    """bw.SJ, bw.ucv and bw.bcv with nb = 1e5, ks::hpi and ks::Hpi.diag, in R 4.5."""
    table = TopologicalKDE(FAITHFUL["eruptions"]).fit().compare().set_index("method")["bandwidth"]
    in_r = {
        "Sheather-Jones": 0.13968,
        "least-squares CV": 0.10318,
        "biased CV": 0.15757,
        "diagonal plug-in": 0.16477,
    }
    assert table[list(in_r)].to_dict() == pytest.approx(in_r, rel=0.01)
    both = TopologicalKDE(FAITHFUL).fit().compare().set_index("method").loc["diagonal plug-in"]
    assert both[["bandwidth_eruptions", "bandwidth_waiting"]].tolist() == pytest.approx(
        [0.1553, 2.418], rel=0.15
    )


@pytest.mark.filterwarnings("ignore")  # statsmodels' search tries negative bandwidths
def test_the_other_selectors_match_theory_and_statsmodels(rng):
    from statsmodels.nonparametric.kernel_density import KDEMultivariate

    sample = rng.normal(size=5000)
    table = TopologicalKDE(sample).fit().compare().set_index("method")["bandwidth"]
    assert table["improved Sheather-Jones"] == pytest.approx(1.06 * 5000**-0.2, rel=0.12)
    table = TopologicalKDE(sample[:200]).fit().compare().set_index("method")["bandwidth"]
    assert table["likelihood CV"] == pytest.approx(
        KDEMultivariate(sample[:200], "c", "cv_ml").bw[0], rel=0.01
    )


@pytest.mark.parametrize(
    ("d", "all_dimensions"), [(1, False), (2, False), (2, True), (3, True), (4, False)]
)
def test_gradient_matches_finite_differences(d, all_dimensions, rng):
    objective = Objective(rng.normal(size=(60, d)), 40 // d, Loss(0.7, 1.3, 2, all_dimensions))
    above, below = objective.values_at(np.array([0.3 + 1e-7, 0.3 - 1e-7]))
    assert objective.value_and_gradient(0.3)[1] == pytest.approx((above - below) / 2e-7, rel=1e-4)


def test_descent_follows_the_gradient_and_can_stop_early():
    model = TopologicalKDE(FAITHFUL["waiting"] / 5)
    full, early = model.fit("paper", steps=60), model.fit("paper", steps=60, tol=0.05)
    assert len(early.loss) < len(full.loss) == 60
    first, second = full.loss["bandwidth"][:2]
    assert second == pytest.approx(first - 0.01 * full._descent.value_and_gradient(first)[1])
    full.plot().canvas.draw()


def test_refusals(rng):
    x = rng.normal(size=50)
    with pytest.raises(ValueError, match="'x1', 'x2' are collinear"):
        TopologicalKDE(np.column_stack((x, 2 * x + 1))).fit()
    with pytest.raises(ValueError, match="too large for memory"):
        TopologicalKDE(rng.normal(size=(50, 4))).fit("paper", grid_size=500)
    with pytest.raises(ValueError, match="does not use steps"):
        TopologicalKDE(x).fit(steps=3)


def test_compared_bandwidths_of_dates_are_durations(rng):
    dates = pd.Timestamp("2000") + pd.to_timedelta(rng.normal(0, 900, 200), "D")
    result = TopologicalKDE(dates).fit()
    assert result.compare()["bandwidth"][0] == result.bandwidth[0]
