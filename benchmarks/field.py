"""The defaults on seeded columns from each public table."""

from typing import Any

import numpy as np
import pandas as pd
from harness import generator, main, percent
from joblib import Parallel, delayed
from tables import names, seeded_pair
from tqdm import tqdm

from phreg import DensityModes, PHRegression, TopologicalKDE

_MIRROR = {"increasing": "decreasing", "decreasing": "increasing"}


def reading(result: Any, mirrored: bool = False) -> tuple[Any, ...]:
    slope, turns = result.monotonicity().verdict, result.modality()
    slope = _MIRROR.get(slope, slope) if mirrored else slope
    return slope, result.convexity().verdict, turns.n_peaks, turns.n_valleys


def examine(name: str) -> dict[str, Any] | None:
    if (pair := seeded_pair(name)) is None:
        return None
    x, y = pair.to_numpy().T
    row = {"table": name, "model": " ~ ".join(map(str, pair.columns[::-1])), "n": len(x)}
    try:
        model = PHRegression(y, x)
        result = model.fit()
        result.summary()
        shuffled = [PHRegression(generator(name, k).permutation(y), x).fit() for k in range(1, 6)]
        return row | {
            "crash": False,
            "false slope": [fit.monotonicity().pvalue <= 0.05 for fit in shuffled],
            "false bend": [fit.convexity().pvalue <= 0.05 for fit in shuffled],
            "off the mean": not abs(result.resid.mean()) <= 0.1 * y.std(),
            "reversed": reading(PHRegression(y, -x).fit(), mirrored=True) != reading(result),
            "reseeded": reading(model.fit(rng=1)) != reading(result),
            "cov_type": result.cov_type,
            "auto": result.monotonicity().verdict,
            "robust": model.fit(cov_type="robust").monotonicity().verdict,
            "in order": in_time_order(pair),
        }
    except Exception as error:
        return row | {"crash": True, "auto": repr(error)}


def in_time_order(pair: pd.DataFrame) -> bool:
    """Whether x is named as a time, or its ranks follow the order of the rows."""
    name, ranks = str(pair.columns[0]).lower(), pair.iloc[:, 0].rank()
    named = any(word in name for word in ("year", "date", "time", "month", "day", "week"))
    return named or abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > 0.8


def survey(examine: Any, scale: float) -> pd.DataFrame:
    chosen = list(names())[:: round(1 / scale)]
    rows = Parallel(n_jobs=-1, return_as="generator")(map(delayed(examine), chosen))
    return pd.DataFrame(filter(None, tqdm(rows, "tables", len(chosen), leave=False, mininterval=9)))


def figures(table: pd.DataFrame) -> list[dict[str, Any]]:
    fitted = table[~table["crash"]].infer_objects()
    sloped = fitted[~fitted["in order"] & (fitted["robust"] != "inconclusive")]
    lost = sloped["auto"] == "inconclusive"
    print(pd.concat([table[table["crash"]], sloped[lost]])[["table", "model", "n", "auto"]])
    measures = {
        "Crashes": table["crash"],
        "False slope, y shuffled": fitted["false slope"].explode(),
        "False bend, y shuffled": fitted["false bend"].explode(),
        "Fitted values off the mean of y by over 0.1 sd": fitted["off the mean"],
        "Reversing x changes the reading": fitted["reversed"],
        "Another seed changes the reading": fitted["reseeded"],
        'Not in time order: "robust" finds a slope and "auto" does not': lost,
    }
    return as_rows(measures)


def examine_density(name: str) -> dict[str, Any] | None:
    if (pair := seeded_pair(name)) is None:
        return None
    column = pair.iloc[:, 0]
    try:
        modes, kde = DensityModes(column).fit(), TopologicalKDE(column).fit()
        for result in (modes, kde):
            result.summary(), result.panels()
        counts = modes.n_modes, DensityModes(-column).fit().n_modes, kde.n_modes
    except Exception as error:
        print(name, repr(error))
        counts = np.nan, np.nan, np.nan
    return dict(zip(("modes", "negated", "kde"), counts, strict=True), table=name)


def density_figures(table: pd.DataFrame) -> list[dict[str, Any]]:
    fitted = table.dropna()
    print(fitted.query("modes != negated or modes != kde"))
    measures = {
        "Crashes": table["modes"].isna(),
        "Negating the column changes the count": fitted["modes"] != fitted["negated"],
        "The two classes differ": fitted["modes"] != fitted["kde"],
        "Two modes or more": fitted["modes"] > 1,
    }
    return as_rows(measures)


def as_rows(measures: dict[str, pd.Series]) -> list[dict[str, Any]]:
    return [
        {"Measure": name, "Fits": f"{hits.sum()} of {len(hits)}", "Share": percent(hits.mean())}
        for name, hits in measures.items()
    ]


if __name__ == "__main__":
    parts = {
        "field_regression": lambda scale: figures(survey(examine, scale)),
        "field_densities": lambda scale: density_figures(survey(examine_density, scale)),
    }
    main(__doc__, parts)
