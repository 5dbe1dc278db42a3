"""Intervals for turns, and bands and changes of the true curve beside mgcv's. Needs R."""

import io
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from curves import Curve, bump
from harness import generator, main, percent, repeat, with_r
from joblib import Parallel, delayed
from regression import Row
from series import ar

from phreg import PHRegression

Generator = np.random.Generator
SIZES = 200, 2000
PEAKS = [
    Curve(f"{name}, sd {sd}", 0, truth, sd)
    for name, truth, sd in (
        ("g(0.5, 0.15)", lambda x: bump(x, 0.5, 0.15), 0.3),
        ("1 − 4(x − 0.4)²", lambda x: 1 - 4 * (x - 0.4) ** 2, 0.3),
        ("(x/0.15) exp(1 − x/0.15)", lambda x: x / 0.15 * np.exp(1 - x / 0.15), 0.15),
        (
            "(exp 3x − exp(3 − (1 − x)/0.07))/9.5",
            lambda x: (np.exp(3 * x) - np.exp(3 - (1 - x) / 0.07)) / 9.5,
            0.15,
        ),
        ("1 − exp(−6x) − 0.6x²", lambda x: 1 - np.exp(-6 * x) - 0.6 * x**2, 0.15),
        ("g(0.3, 0.04)", lambda x: bump(x, 0.3, 0.04), 0.3),
        ("min(3.3x, 1.303 − x)", lambda x: np.minimum(3.3 * x, 1.303 - x), 0.15),
        (
            "min(3.3x, 1 − 0.45(x − 0.303))",
            lambda x: np.minimum(3.3 * x, 1 - 0.45 * (x - 0.303)),
            0.15,
        ),
        (
            "g(0.3, 0.07), then g(0.3, 0.3)",
            lambda x: bump(x, 0.3, np.where(x < 0.3, 0.07, 0.3)),
            0.15,
        ),
    )
]
SMOOTH = PEAKS[:6]
FINE = np.linspace(0, 1, 100_001)


def logistic(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def summit(truth: Any) -> float:
    return float(FINE[truth(FINE).argmax()])


def holds(table: pd.DataFrame, place: float) -> list[float]:
    """Whether all the intervals hold a place, and their sharp and outer widths; NaN if none."""
    covered = (table["lower"].le(place) & table["upper"].ge(place)).all() if len(table) else np.nan
    widths = table["upper"] - table["lower"], table["outer_upper"] - table["outer_lower"]
    return [covered, *(own.mean() for own in widths)]


def pairs(top: float) -> list[tuple[float, float]]:
    return [(0.05, top), (top, 0.98), (0.25, 0.75)]


def score(result: Any, truth: Any, top: float, link: Any = np.asarray) -> list[float]:
    """The peak's interval; whether the band holds, and its mean width; whether each change does."""
    band, changes = result.curve(), []
    true = link(truth(band["x"].to_numpy()))
    for ends in np.clip(pairs(top), *result._fit.extent):
        change, size = result.change(*ends), result._fit.contrast(np.diff(truth(ends)))[0]
        changes.append(change.lower <= size <= change.upper)
    return [
        *holds(result.modality().to_frame().query("kind == 'peak'"), top),
        ((band["lower"] <= true) & (true <= band["upper"])).all(),
        (band["upper"] - band["lower"]).mean(),
        *changes,
    ]


def trial(curve: Curve, top: float, rng: Generator) -> list[float]:
    x, y = curve.draw(rng)
    result = PHRegression(y, x).fit()
    if curve.name in [own.name for own in SMOOTH]:
        return score(result, curve.truth, top)
    return holds(result.modality().to_frame().query("kind == 'peak'"), top)


RUNS: dict[str, pd.DataFrame] = {}


def runs_of(curve: Curve, scale: float) -> pd.DataFrame:
    if curve.key not in RUNS:
        outcomes = repeat(curve.key, partial(trial, curve, summit(curve.truth)), 1000 * scale)
        RUNS[curve.key] = pd.DataFrame(outcomes)
    return RUNS[curve.key]


def interval_cells(runs: pd.DataFrame) -> Row:
    width, outer = runs[1].median(), runs[2].median()
    return {
        "Found": percent(runs[0].notna().mean()),
        "Covered": percent(runs[0].mean()),
        "Width": f"{width:.3f}",
        "Over outer": f"{width / outer:.2f}",
    }


def side_by_side(first: Row, cells: list[Row]) -> Row:
    return first | {key: " / ".join(own[key] for own in cells) for key in cells[0]}


def peaks(scale: float) -> list[Row]:
    return [
        side_by_side(
            {"Curve": curve.name},
            [interval_cells(runs_of(replace(curve, n=n), scale)) for n in SIZES],
        )
        for curve in PEAKS
    ]


def mgcv_bands(curve: Curve, runs: range) -> Any:
    """For each run and each of mgcv's two settings: whether its band holds, and its width."""
    draws = {run: curve.draw(generator(curve.key, run)) for run in runs}
    frame = pd.concat(
        pd.DataFrame({"run": run, "x": x, "y": y, "truth": curve.truth(x)})
        for run, (x, y) in draws.items()
    )
    return np.loadtxt(io.StringIO(with_r("bands.R", frame)), ndmin=2)


def bands(scale: float) -> list[Row]:
    rows = []
    for curve in SMOOTH:
        cells = []
        for own in (replace(curve, n=n) for n in SIZES):
            ours, n_runs = runs_of(own, scale).mean(), max(round(100 * scale), 2)
            jobs = (delayed(mgcv_bands)(own, range(k, n_runs, 2)) for k in (0, 1))
            theirs = np.concatenate(Parallel(2)(jobs)).mean(axis=0)
            cell = {"Change": percent(ours[5:].min()), "Band": percent(ours[3])}
            cell["Width"] = f"{ours[4]:.2f}"
            for name, (covered, width) in zip(
                ("k = 10", "k = 40"), theirs.reshape(2, 2), strict=True
            ):
                cell |= {
                    f"mgcv, {name}": f"{covered:.0%}",
                    f"Over {name}": f"{ours[4] / width:.2f}",
                }
            cells.append(cell)
        rows.append(side_by_side({"Curve": curve.name}, cells))
    return rows


def hill(x: Any) -> Any:
    return 3 * x / 0.3 * np.exp(1 - x / 0.3)


def hill_trial(design: str, n: int, rng: Generator) -> list[float]:
    x, z, noise = rng.random(n), rng.normal(size=n), rng.normal(size=n)
    truth, link, options, columns = hill, np.asarray, {}, [x]
    if design == "Noise of sd 0.2 + 1.2x":
        noise *= 0.2 + 1.2 * x
    elif design.startswith("Clusters"):
        cluster = options["groups"] = np.arange(n) // 10
        noise = 0.7 * (0.3**0.5 * z[cluster] + 0.7**0.5 * noise)
        x[:] = x[cluster] if "between" in design else x
    elif design.startswith("AR"):
        x[:], noise = np.linspace(0, 1, n), 0.5 * ar(rng, 0.5, n)
    elif design == "A confounder":
        columns.append(z + 2 * x - np.mean(z + 2 * x))
        noise = 0.7 * noise + columns[1]
    y = hill(x) + noise
    if design.startswith("Binary"):
        y, truth = rng.random(n) < (chance := lambda x: logistic(2 * hill(x) - 4))(x), chance
        if "binomial" in design:
            truth, link, options = lambda x: 2 * hill(x) - 4, logistic, {"family": "binomial"}
    elif design.startswith("Counts"):
        y, link, options = rng.poisson(np.exp(hill(x) / 2)), np.exp, {"family": "poisson"}
        truth = lambda x: hill(x) / 2  # noqa: E731
    return score(PHRegression(y, np.column_stack(columns), **options).fit(), truth, 0.3, link)


def designs(scale: float) -> list[Row]:
    rows = []
    for design in (
        "Noise of sd 0.2 + 1.2x",
        "A confounder",
        "Clusters of 10, x within",
        "Clusters of 10, x between",
        "AR(1), ρ = 0.5",
        "Binary",
        "Binary, binomial",
        "Counts, poisson",
    ):
        cells = []
        for n in SIZES:
            runs = pd.DataFrame(
                repeat(f"{design} {n}", partial(hill_trial, design, n), 1000 * scale)
            )
            means = runs.mean()
            cells.append(
                interval_cells(runs)
                | {"Band": percent(means[3]), "Change": percent(means[5:].min())}
            )
        rows.append(side_by_side({"Design": design}, cells))
    return rows


def inflection_trial(curve: Curve, place: float, rng: Generator) -> list[float]:
    x, y = curve.draw(rng)
    return holds(PHRegression(y, x).fit().inflections().query("kind == 'steepest'"), place)


def inflections(scale: float) -> list[Row]:
    cases = {
        "Logistic in 12(x − 0.4)": (lambda x: logistic(12 * (x - 0.4)), 0.4),
        "Gompertz, exp(−exp(−10(x − 0.3)))": (lambda x: np.exp(-np.exp(-10 * (x - 0.3))), 0.3),
    }
    rows = []
    for name, (truth, place) in cases.items():
        curves = [Curve(name, n, truth, 0.1) for n in SIZES]
        runs = [repeat(c.key, partial(inflection_trial, c, place), 500 * scale) for c in curves]
        rows.append(side_by_side({"Curve": name}, [interval_cells(pd.DataFrame(r)) for r in runs]))
    return rows


if __name__ == "__main__":
    main(__doc__, {f"sizes_{part.__name__}": part for part in (peaks, bands, designs, inflections)})
