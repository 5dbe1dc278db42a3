import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from phreg import PHRegression, compare_curves


@pytest.fixture
def sites(rng):
    x, site = (
        rng.random(605),
        np.repeat(["hill1", "hill2", "line1", "line2", "tiny"], [150] * 4 + [5]),
    )
    y = np.where(np.char.startswith(site, "hill"), 8 * x * (1 - x), x) + rng.normal(0, 0.2, 605)
    return pd.DataFrame({"x": x, "y": y, "site": site, "w": rng.uniform(1, 2, 605)})


def test_table_holds_every_group(sites):
    comparison = compare_curves("y ~ x", sites, by="site")
    table = comparison.to_frame().set_index("site")
    assert table["monotonicity"].tolist() == ["non-monotone"] * 2 + ["increasing"] * 2 + [
        "not fitted"
    ]
    assert table["peak"][:2].tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    assert "at least 8" in table.loc["tiny", "note"]
    assert "4 of 5 fitted" in str(pickle.loads(pickle.dumps(comparison)).summary())
    (overlay,) = comparison.plot().axes
    assert [text.get_text() for text in overlay.get_legend().texts] == list(comparison)
    with pytest.raises(KeyError, match="at least 8"):
        comparison["tiny"]


def test_each_fit_is_the_single_fit_at_a_share_of_alpha(sites):
    own = sites.query("site == 'hill2'")
    alone = PHRegression.from_formula("y ~ x", own, weights="w").fit(alpha=0.05 / 4)
    comparison = compare_curves("y ~ x", sites, by="site", weights=sites["w"].to_numpy())
    pd.testing.assert_frame_equal(comparison["hill2"].derivative(), alone.derivative())


def test_distances_cluster_the_shapes(sites):
    comparison = compare_curves("y ~ x", sites, by="site")
    distances = comparison.distances
    assert distances.loc["hill1", "line1"] == comparison["hill1"].barcode().bottleneck(
        comparison["line1"].barcode()
    )
    labels = fcluster(linkage(squareform(distances)), 2, "maxclust")
    assert labels[0] == labels[1] != labels[2] == labels[3]


def test_several_keys_and_dates(sites):
    data = sites.assign(x=pd.Timestamp("2020") + pd.to_timedelta(sites["x"] * 300, "D"), all=1)
    comparison = compare_curves("y ~ x", data, by=["site", "all"])
    assert comparison["hill1", 1].nobs == 150
    assert comparison.to_frame()["peak"].dt.month.dropna().isin([5, 6]).all()


def test_errors_are_raised_and_not_tabulated(sites):
    with pytest.raises(ValueError, match="cov_type must be"):
        compare_curves("y ~ x", sites, by="site", cov_type="typo")
    with pytest.raises(ValueError, match="No group can be fitted"):
        compare_curves("y ~ x", sites, by="x")
    with pytest.raises(ValueError, match="paper"):
        compare_curves("y ~ x", sites, by="site", method="paper")


def test_a_local_dask_cluster_gives_the_same_table(sites):
    expected = compare_curves("y ~ np.sqrt(x)", sites, by="site").to_frame()
    cluster = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with Client(**cluster) as client, joblib.parallel_config(backend="dask"):
        table = compare_curves("y ~ np.sqrt(x)", sites, by="site", n_jobs=-1).to_frame()
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0
    pd.testing.assert_frame_equal(table, expected)
