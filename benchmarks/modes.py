"""Extra modes, power and cost of DensityModes, beside the dip test and mean shift."""

import signal
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from densities import HENNEUSE_MODES, MARRON_WAND, henneuse
from diptest import diptest
from harness import in_new_process, main, peak_megabytes, percent, repeat, seconds
from scipy.spatial.distance import cdist
from shapes import CLUSTERS, ONE_MODE, turned
from sklearn.cluster import MeanShift

from phreg import DensityModes, datasets

Row = dict[str, Any]
Draw = Callable[[np.random.Generator, tuple[int, int]], Any]


def with_outlier(rng: np.random.Generator, size: tuple[int, int]) -> Any:
    values = rng.normal(size=size)
    values[0] = 1e6
    return values


def heaped(rng: np.random.Generator, size: tuple[int, int], sd: float = 12) -> Any:
    ages = rng.normal(45, sd, size)
    return np.where(rng.random(size) < 0.3, 5 * np.round(ages / 5), np.round(ages))


def ridge(rng: np.random.Generator, size: tuple[int, int]) -> Any:
    along = rng.random((size[0], 1))
    return along ** np.linspace(1, 1.2, size[1]) + rng.normal(0, 0.005, size)


UNIMODAL: dict[str, Draw] = {
    "Uniform": lambda rng, size: rng.random(size),
    "Discrete uniform": lambda rng, size: rng.integers(10, size=size),
    "Normal": lambda rng, size: rng.normal(size=size),
    "Exponential": lambda rng, size: rng.exponential(size=size),
    "t₃": lambda rng, size: rng.standard_t(3, size),
    "Lognormal": lambda rng, size: rng.lognormal(size=size),
    "Cauchy": lambda rng, size: rng.standard_cauchy(size),
    "One outlier": with_outlier,
    "Rounded normal": lambda rng, size: np.round(2 * rng.normal(size=size)),
    "Ages heaped at fives": heaped,
    "Thin ridge": ridge,
}
PATIENCE = 20
SIZES = 30, 300, 10_000
RUNS = {1: (1000, 1000, 400)} | dict.fromkeys((2, 3, 4), (400, 400, 400))


def extra_trial(draw: Draw, size: tuple[int, int], rng: np.random.Generator) -> bool:
    return DensityModes(draw(rng, size)).fit().n_modes > 1


def errors(scale: float) -> list[Row]:
    rows = [{"Density": "Runs", **{f"{d}D": " / ".join(map(str, RUNS[d])) for d in RUNS}}]
    for name, draw in UNIMODAL.items():
        rows.append({"Density": name})
        for d, counts in RUNS.items():
            shares = [
                repeat(f"{name} {d}D {n}", partial(extra_trial, draw, (n, d)), runs * scale).mean()
                for n, runs in zip(SIZES, counts, strict=True)
            ]
            rows[-1][f"{d}D"] = " / ".join(f"{100 * share:.1f}" for share in shares)
    return rows


def counts_of(name: str, draw: Any, n: int, d: int, scale: float) -> Any:
    return repeat(
        f"{name} {n} {d}D", lambda r: DensityModes(turned(draw, r, n, d)).fit().n_modes, 400 * scale
    )


def shapes(scale: float) -> list[Row]:
    def shares(name: str, d: int) -> str:
        found = (counts_of(name, ONE_MODE[name], n, d, scale) for n in (300, 2000))
        return " / ".join(f"{100 * np.mean(own > 1):.1f}" for own in found)

    return [{"Density": name} | {f"{d}D": shares(name, d) for d in (2, 3, 4)} for name in ONE_MODE]


def clusters(scale: float) -> list[Row]:
    return [
        {"Sample": name, "n": n}
        | {f"{d}D": percent(np.mean(counts_of(name, draw, n, d, scale) == k)) for d in (2, 3, 4)}
        for name, (draw, n, k) in CLUSTERS.items()
    ]


def nested(rng: np.random.Generator, n: int) -> Any:
    step = rng.choice([10, 5, 1], n, p=[0.3, 0.3, 0.4])
    return DensityModes(step * np.round(rng.normal(75, 15, n) / step))


def histogram(values: Any) -> Any:
    counts, edges = np.histogram(values, 30)
    return DensityModes((edges[1:] + edges[:-1]) / 2, counts=counts)


def on_a_floor(share: float, width: float, rng: np.random.Generator, n: int) -> Any:
    return DensityModes(rng.random(n) * np.where(rng.random(n) < share, width, 1))


DESIGNS: dict[str, Callable[[np.random.Generator, int], Any]] = {
    "Uniform, lognormal weights": lambda r, n: DensityModes(
        r.random(n), weights=r.lognormal(size=n)
    ),
    "Normal, lognormal weights": lambda r, n: DensityModes(
        r.normal(size=n), weights=r.lognormal(size=n)
    ),
    "Uniform circle": lambda r, n: DensityModes(360 * r.random(n), period=360),
    "Uniform whole hours": lambda r, n: DensityModes(r.integers(24, size=n), period=24),
    "Normal, heaped at tens and fives": nested,
    "Normal of sd 4, heaped at fives": lambda r, n: DensityModes(heaped(r, (n, 1), 4)),
    "Heights in half inches, turned into whole cm": lambda r, n: DensityModes(
        np.round(1.27 * np.round(r.normal(134, 8, n)))
    ),
    "Uniform, in 30 bins": lambda r, n: histogram(r.random(n)),
    "Normal, in 30 bins": lambda r, n: histogram(r.normal(size=n)),
    "Uniform, with 20% more in its first hundredth": partial(on_a_floor, 0.2, 0.01),
    "A step of 2 to 1": partial(on_a_floor, 1 / 3, 0.5),
}


def designs(scale: float) -> list[Row]:
    def share(name: str, n: int) -> str:
        found = repeat(f"{name} {n}", lambda r: DESIGNS[name](r, n).fit().n_modes, 1000 * scale)
        return percent(np.mean(found > 1))

    return [
        {"Sample": name} | {f"n = {n:,}": share(name, n) for n in (100, 500, 3000)}
        for name in DESIGNS
    ]


def interval_trial(draw: Draw, mode: float, n: int, rng: np.random.Generator) -> list[float]:
    row = DensityModes(draw(rng, (n, 1))).fit().to_frame().iloc[0]
    return [row["lower"] <= mode <= row["upper"], row["upper"] - row["lower"]]


def intervals(scale: float) -> list[Row]:
    rows = []
    for name, mode in {"Normal": 0, "Lognormal": np.exp(-1), "Exponential": 0}.items():
        rows.append({"Density": name})
        for n in (100, 500, 3000):
            trial = partial(interval_trial, UNIMODAL[name], mode, n)
            held, width = repeat(f"{name} {n}", trial, 400 * scale).T
            rows[-1][f"n = {n:,}"] = f"{percent(held.mean())}, {np.median(width):.2f}"
    return rows


def cut_trial(number: int, valley: float, n: int, rng: np.random.Generator) -> list[float]:
    found = DensityModes(MARRON_WAND[number].draw(rng, n)).fit().cuts()
    if len(found) != 1:
        return [np.nan, np.nan]
    lower, upper = found.loc[0, ["lower", "upper"]]
    return [lower <= valley <= upper, upper - lower]


def cuts(scale: float) -> list[Row]:
    rows, x = [], np.linspace(-0.3, 1.3, 1601)
    for number in (6, 7, 8):
        density = MARRON_WAND[number]
        valley = x[density.pdf(x[:, None]).argmin()]
        rows.append({"Density": f"{number}. {density.name}"})
        for n in (500, 2000, 10_000):
            trial = partial(cut_trial, number, valley, n)
            held, width = repeat(f"cut {number} {n}", trial, 400 * scale).T
            rows[-1][f"n = {n:,}"] = f"{percent(np.nanmean(held))}, {np.nanmedian(width):.2f}"
    return rows


def level_trial(rng: np.random.Generator) -> list[bool]:
    model = DensityModes(rng.random(500))
    return [model.fit(alpha=alpha).n_modes > 1 for alpha in (0.2, 0.05, 0.01)]


def levels(scale: float) -> list[Row]:
    shares = repeat("levels", level_trial, 2000 * scale).mean(axis=0)
    return [
        {"alpha": a, "Extra modes": percent(s)}
        for a, s in zip((0.2, 0.05, 0.01), shares, strict=True)
    ]


def power_trial(number: int, n: int, rng: np.random.Generator) -> list[bool]:
    sample = MARRON_WAND[number].draw(rng, n)[:, 0]
    found = DensityModes(sample).fit().n_modes
    return [found >= 2, diptest(sample)[1] < 0.05, found == MARRON_WAND[number].n_modes]


def power(scale: float) -> list[Row]:
    cases = [(6, 500), (8, 500), (9, 500), (10, 500), (10, 2000)]
    shares = [
        repeat(f"{case}", partial(power_trial, *case), 2000 * scale).mean(axis=0) for case in cases
    ]
    names = [f"{k}. {MARRON_WAND[k].name}, n = {n}" for k, n in cases]
    shares.insert(4, np.mean(shares[:4], axis=0))
    names.insert(4, "Mean of those four")
    columns = "Two modes or more", "The dip test rejects", "Exactly right"
    return [
        {"Marron-Wand density": name, **dict(zip(columns, map(percent, own), strict=True))}
        for name, own in zip(names, shares, strict=True)
    ]


def faithful(scale: float) -> list[Row]:
    data = datasets.load("faithful")
    return [
        {
            "Columns": formula,
            **{
                m: DensityModes.from_formula(formula, data).fit(m).n_modes
                for m in ("multiscale", "paper")
            },
        }
        for formula in ("~ eruptions", "~ waiting", "~ eruptions + waiting")
    ]


def example_trial(locate: Callable[[Any], Any], rng: np.random.Generator) -> list[float]:
    distances = cdist(locate(henneuse(rng, 40_000)), HENNEUSE_MODES)
    hausdorff = max(distances.min(axis=0).max(), distances.min(axis=1).max())
    return [len(distances) == 3, len(distances), hausdorff]


def mean_shift(bandwidth: float, sample: Any) -> Any:
    return MeanShift(bandwidth=bandwidth, bin_seeding=True).fit(sample).cluster_centers_


def example(scale: float) -> list[Row]:
    methods: list[tuple[str, Any, int, str]] = [
        ("Default", lambda s: DensityModes(s).fit().locations, 200, ""),
        ("Paper", lambda s: DensityModes(s).fit("paper").locations, 200, "89%, 3.11, 0.129"),
        (
            "Paper, thickening=2",
            lambda s: DensityModes(s).fit("paper", thickening=2).locations,
            200,
            "",
        ),
    ]
    printed = {
        0.05: "0%, 7.95, 0.101",
        0.15: "0%, 4, 0.154",
        0.2425: "37%, 2.51, 0.167",
        0.3: "0%, 1.65, 0.267",
    }
    methods += [
        (f"Mean shift, b = {b}", partial(mean_shift, b), 10, row) for b, row in printed.items()
    ]
    rows = []
    for name, locate, runs, row in methods:
        exact, count, hausdorff = repeat(name, partial(example_trial, locate), runs * scale).mean(
            axis=0
        )
        rows.append(
            {
                "Method": name,
                "Runs": runs,
                "Exactly 3": f"{exact:.0%}",
                "Mean count": f"{count:.2f}",
                "Hausdorff": f"{hausdorff:.3f}",
                "Printed in Table 1": row,
            }
        )
    return rows


def two_clusters(d: int) -> Any:
    rng = np.random.default_rng(d)
    return rng.normal(size=(10**6, d)) + 4 * rng.integers(2, size=(10**6, 1))


def cost_trial(d: int) -> tuple[float, float]:
    model = DensityModes(two_clusters(d))
    return seconds(model.fit, 1), peak_megabytes()


def mean_shift_time(d: int) -> str:
    """A bandwidth of two standard deviations favours its speed; even so it may need stopping."""

    def stop(*_: Any) -> None:
        raise TimeoutError

    sample, start = two_clusters(d), time.perf_counter()
    signal.signal(signal.SIGALRM, stop)
    signal.alarm(PATIENCE)
    try:
        mean_shift(2, sample)
    except TimeoutError:
        return f"over {PATIENCE} s"
    signal.alarm(0)
    return f"{time.perf_counter() - start:.1f} s"


def cost(scale: float) -> list[Row]:
    rows = []
    for d in RUNS:
        ours, memory = in_new_process(partial(cost_trial, d))
        theirs = in_new_process(partial(mean_shift_time, d))
        rows.append(
            {
                "d": d,
                "Time": f"{ours:.2f} s",
                "Memory": f"{memory:.0f} MB",
                "Mean shift": theirs,
                "Dip test": f"{seconds(partial(diptest, two_clusters(1)[:, 0]), 3):.2f} s"
                if d == 1
                else "",
            }
        )
    return rows


if __name__ == "__main__":
    parts = (
        errors,
        shapes,
        clusters,
        designs,
        intervals,
        cuts,
        levels,
        power,
        faithful,
        example,
        cost,
    )
    main(__doc__, {f"modes_{part.__name__}": part for part in parts})
