import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import public
from scipy.stats import norm, special_ortho_group

from phreg import DensityModes, TopologicalKDE, datasets


def heaped(rng, size):
    step = np.where(rng.random(size) < 0.3, 5, 1)
    return step * np.round(rng.normal(45, 12, size) / step)


def clusters(rng, d, n=400):
    side = np.arange(n) < 0.6 * n
    return rng.normal(size=(n, d)) + 8 * ~side[:, None], side


@pytest.mark.parametrize("formula", ["~ eruptions", "~ waiting", "~ eruptions + waiting"])
def test_old_faithful_has_two_modes(formula):
    assert DensityModes.from_formula(formula, datasets.load("faithful")).fit().n_modes == 2


@pytest.mark.parametrize("d", [1, 2, 3, 4])
def test_clusters_are_counted_located_and_labelled(d, rng):
    sample, side = clusters(rng, d)
    result = DensityModes(sample).fit()
    assert result.locations == pytest.approx(np.array([[0] * d, [8] * d]), abs=0.7)
    assert np.mean((result.labels == 0) == side) > 0.99
    assert result.barcode().to_frame()["significant"].sum() == 2
    assert result.to_frame()["size"].tolist() == pytest.approx([240, 160], abs=2)
    result.plot().canvas.draw()


def test_heights_and_prominence_match_the_density(rng):
    result = DensityModes(np.r_[rng.normal(0, 1, 60_000), rng.normal(4, 1, 40_000)]).fit()
    density = lambda x: 0.6 * norm.pdf(x) + 0.4 * norm.pdf(x, 4)  # noqa: E731
    assert result.heights == pytest.approx(density(np.array([0, 4])), rel=0.05)
    saddle = density(np.linspace(0, 4, 400)).min()
    assert result.prominences == pytest.approx([density(0), density(4) - saddle], rel=0.08)


def test_a_narrow_and_a_broad_mode_are_both_found(rng):
    result = DensityModes(np.r_[rng.normal(0, 0.002, 150), rng.normal(10, 2, 600)]).fit()
    assert result.locations[:, 0] == pytest.approx([0, 10], abs=0.6)


def test_labels_follow_the_index_and_mark_dropped_rows():
    data = datasets.load("faithful")
    plain = DensityModes(data).fit()
    result = DensityModes(data.reindex(range(-1, 272)).sample(frac=1, random_state=0)).fit()
    assert result.labels.sort_index().tolist() == [-1, *plain.labels]
    assert "272 (1 dropped)" in str(result.summary())


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.standard_cauchy(size),
        lambda rng, size: rng.poisson(2, size),
        lambda rng, size: np.log1p(rng.poisson(30, size)),
        lambda rng, size: np.round(rng.normal(size=size) + 2 * rng.normal(size=(size[0], 1))),
        heaped,
        lambda rng, size: np.r_[rng.normal(size=size), np.full((1, size[1]), 1e12)],
    ],
)
def test_awkward_samples_with_one_mode(draw, d, rng):
    assert DensityModes(draw(rng, (5000, d))).fit().n_modes == 1


def test_values_rounded_twice_have_one_mode(rng):
    centimetres = (rng.normal(67, 4, 5000).round() * 2.54).round()
    precisions = np.r_[
        rng.normal(5, 0.3, 1000).round(1).astype("f4"), rng.normal(5, 0.3, 1000).round(1)
    ]
    assert [DensityModes(sample).fit().n_modes for sample in (centimetres, precisions)] == [1, 1]


def test_parallel_bands_in_nearly_collinear_columns(rng):
    along, band = rng.normal(size=1000), rng.integers(2, size=1000)
    result = DensityModes(np.c_[along, along + 0.02 * (8 * band + rng.normal(size=1000))]).fit()
    assert sorted(np.diff(result.locations)[:, 0]) == pytest.approx([0, 0.16], abs=0.02)
    result.plot().canvas.draw()


def test_rounding_leaves_evenly_spaced_modes_alone(rng):
    sample = rng.normal(rng.integers(5, size=20_000) / 2, 0.1).round(1)
    assert DensityModes(sample).fit().n_modes == 5


@pytest.mark.parametrize("d", [2, 3, 4])
def test_clusters_that_differ_in_one_direction_are_found_in_any_coordinates(d, rng):
    side, found = np.arange(200) < 100, 0
    for _ in range(8):
        sample = rng.normal(size=(200, d)) + 4.6 * np.outer(side, np.eye(d)[0])
        result = DensityModes(sample @ special_ortho_group.rvs(d, random_state=rng)).fit()
        found += result.n_modes == 2 and abs(np.mean((result.labels == 0) == side) - 0.5) > 0.43
    assert found >= 6


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize(
    "holds",
    [
        lambda x, y: (abs(x) > 0.7) | (y < -0.6),
        lambda x, y: abs(np.hypot(x, y) - 0.85) < 0.15,
        lambda x, y: (abs(x) > 0.4) | (abs(y) < 0.25),
    ],
    ids=["horseshoe", "ring", "dumbbell"],
)
def test_a_flat_shape_is_whole_until_its_neck_is_thinned(holds, d, rng):
    counts = []
    for _ in range(4):
        rows = rng.uniform(-1, 1, (8000, d))
        rows = rows[holds(*rows.T[:2])][:2500]
        thinned = rows[(abs(rows[:, 0]) > 0.35) | (rng.random(len(rows)) < 0.1)]
        counts.append([DensityModes(own).fit().n_modes for own in (rows, thinned)])
    assert sum(own == [1, 2] for own in counts) >= 3


def test_the_level_holds_on_the_uniform(rng):
    extra = [DensityModes(rng.random(100)).fit(alpha=0.2).n_modes > 1 for _ in range(150)]
    assert 0.1 < np.mean(extra) < 0.3


def test_paper_method_on_a_known_histogram():
    counts = np.zeros(20, int)
    counts[[3, 10, 16]] = 50, 30, 20
    sample = np.repeat((np.arange(20) + 0.5) / 20, counts)
    result = DensityModes(sample).fit("paper", bins=20, thickening=1)
    assert result.locations[:, 0] == pytest.approx([0.175, 0.525, 0.825])
    assert result.heights == pytest.approx([10, 6, 4])
    assert DensityModes(sample).fit("paper", bins=20, thickening=1, delta=9).n_modes == 2
    assert DensityModes(sample).fit("paper", bins=20, thickening=3).n_modes == 1


@pytest.mark.parametrize("model", [DensityModes, TopologicalKDE])
@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (pd.DataFrame({"a": range(20), "b": 1}), "'b' is constant"),
        (pd.DataFrame({"a": ["1,5"] * 20}), "'a' holds text, such as '1,5'"),
        ([1, 2, 3, np.nan], "at least 8"),
        (np.eye(20, 5), "5 columns"),
        ([*range(20), np.inf], "not finite"),
    ],
)
def test_bad_samples_name_the_cause(model, sample, message):
    with pytest.raises(ValueError, match=message):
        model(sample)


def test_bad_options_and_formulas():
    data = pl.from_pandas(datasets.load("faithful"))
    with pytest.raises(ValueError, match="too large for memory"):
        DensityModes(data).fit("paper", bins=10**6)
    with pytest.raises(ValueError, match="does not use alpha"):
        DensityModes(data).fit("paper", alpha=0.1)
    with pytest.raises(ValueError, match="no response"):
        DensityModes.from_formula("waiting ~ eruptions", data)


@pytest.mark.parametrize("method", ["multiscale", "paper"])
def test_a_cut_parts_the_labels(method):
    eruptions = datasets.load("faithful")["eruptions"]
    result = DensityModes(eruptions).fit(method)
    (location, lower, upper), above = result.cuts().iloc[0], result.labels[eruptions.idxmax()]
    assert ((eruptions > location) == (result.labels == above)).all()
    assert 2.5 < location < 3.5
    assert (lower < location < upper) == (method != "paper")
    assert "Cut" in str(result.summary())


def test_cuts_hold_the_true_valleys_of_counts_weights_and_circles(rng):
    x = np.arange(-40, 41) / 10
    mass = np.exp(-((x - 1.5) ** 2) / 2) + np.exp(-((x + 1.5) ** 2) / 2)
    even = rng.uniform(-4, 4, 8000)
    for model in (
        DensityModes(x, counts=rng.poisson(60 * mass)),
        DensityModes(even, weights=np.interp(even, x, mass)),
    ):
        cut = model.fit().cuts().squeeze()
        assert -1.2 < cut["lower"] < 0 < cut["upper"] < 1.2
    hours = (rng.normal(0, 2.5, 2000) + rng.choice([6, 18], 2000)) % 24
    result = DensityModes(hours, period=24).fit()
    cuts = result.cuts()
    nearest = 12 * (cuts["location"] / 12).round()
    assert sorted(nearest % 24) == [0, 12]
    assert nearest.between(cuts["lower"], cuts["upper"]).all()
    assert (
        pd.crosstab(pd.Series(hours).between(*cuts["location"]), result.labels) > 0
    ).sum().sum() == 2


def test_one_mode_has_no_cut_and_several_columns_are_refused(rng):
    assert DensityModes(rng.normal(size=100)).fit().cuts().shape == (0, 3)
    assert DensityModes(rng.vonmises(0, 2, 100), period=2 * np.pi).fit().cuts().empty
    with pytest.raises(ValueError, match="one column"):
        DensityModes(datasets.load("faithful")).fit().cuts()


@pytest.mark.parametrize("n", [2000, 5000])
def test_clock_times_heaped_at_every_level_keep_their_two_rush_hours(n):
    flights = public("nycflights13::flights").sample(n, random_state=1)
    result = DensityModes(flights["hour"] + flights["minute"] / 60).fit()
    assert np.sort(result.locations[:, 0]) == pytest.approx([8, 16], abs=1.1)
