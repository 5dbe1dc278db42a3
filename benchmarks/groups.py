"""Tests of equal and parallel curves: false rejections, power beside mgcv, and peak shifts."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from curves import bump
from harness import generator, main, percent, repeat, seconds, with_r
from joblib import Parallel, delayed
from regression import Row
from series import ar

from phreg import compare_curves

Generator = np.random.Generator
Study = tuple[pd.DataFrame, str, dict[str, Any]]


def wave(x: Any) -> Any:
    return np.sin(2 * np.pi * x)


def study(rng: Generator, sizes: Any = (200, 200), sds: Any = 1) -> Study:
    g = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.random(len(g))
    y = wave(x) + np.resize(sds, len(sizes))[g] * rng.normal(size=len(g))
    return pd.DataFrame({"g": g, "x": x, "y": y}), "y ~ x", {}


def steep(rng: Generator) -> Study:
    g = np.repeat([0, 1], 300)
    x = rng.beta(2 + 3 * g, 5 - 3 * g)
    y = 10 / (1 + np.exp(-15 * (x - 0.5))) + rng.normal(0, 0.3, 600)
    return pd.DataFrame({"g": g, "x": x, "y": y}), "y ~ x", {}


def covariate(rng: Generator) -> Study:
    data = study(rng)[0]
    z = data["g"] * (1 + 2 * data["x"]) + rng.normal(size=400)
    return data.assign(z=z, y=data["y"] + 2 * z), "y ~ x + z", {}


def clustered(crossover: bool, rng: Generator) -> Study:
    data, id = study(rng, (150, 150), 0.7)[0], np.arange(300) // 5 % (30 if crossover else 60)
    level, slope = rng.normal(size=(2, 60))[:, id]
    y = data["y"] + level + slope * (data["x"] - 0.5)
    return data.assign(id=id, y=y), "y ~ x", {"groups": "id"}


def serial(rng: Generator) -> Study:
    data = study(rng)[0].assign(x=np.tile(np.linspace(0, 1, 200), 2))
    return data.assign(y=wave(data["x"]) + np.r_[ar(rng, 0.5, 200), ar(rng, 0.5, 200)]), "y ~ x", {}


def linked(family: str, rng: Generator) -> Study:
    data = study(rng, (400, 400))[0]
    data["z"] = data["g"] + rng.normal(size=800)
    risk = np.exp(wave(data["x"]) + 0.5 * data["z"] - 1)
    if family == "cox":
        life = rng.exponential(1 / risk)
        return data.assign(t=life.clip(max=3), y=life < 3), "Surv(t, y) ~ x + z", {}
    y = rng.poisson(risk) if family == "poisson" else rng.random(800) < risk / (1 + risk)
    return data.assign(y=y), "y ~ x + z", {"family": family}


STUDIES: dict[str, Callable[[Generator], Study]] = {
    "2 groups of 200": study,
    "10 groups of 60": partial(study, sizes=[60] * 10),
    "50 against 500": partial(study, sizes=(50, 500)),
    "The same, with sd 3 and 1": partial(study, sizes=(50, 500), sds=(3, 1)),
    "x from Beta(2, 5) and Beta(5, 2), under a logistic step of 33 sd": steep,
    "A covariate that differs in level and slope": covariate,
    "Crossover: 30 subjects, 5 rows in each group": partial(clustered, True),
    "30 other subjects in each group": partial(clustered, False),
    "AR(1), ρ = 0.5": serial,
    **{
        f"{name}, with a covariate": partial(linked, name)
        for name in ("binomial", "poisson", "cox")
    },
}


def compare(data: pd.DataFrame, formula: str = "y ~ x", **options: Any) -> Any:
    return compare_curves(formula, data, "g", progress=False, **options)


def null_trial(draw: Callable[[Generator], Study], rng: Generator) -> list[bool]:
    data, formula, options = draw(rng)
    return list(compare(data, formula, **options).test()["pvalue"] <= 0.05)


def errors(scale: float) -> list[Row]:
    rows = []
    for name, draw in STUDIES.items():
        equal, parallel = map(
            percent, repeat(name, partial(null_trial, draw), 1000 * scale).mean(0)
        )
        rows.append({"Design": name, "Equal": equal, "Parallel": parallel})
    return rows


def hill(x: Any, top: float = 0.5) -> Any:
    return 2 * bump(x, top, 0.15)


# The second group's curve; the first has the hill.
DIFFERENCES = {
    "A lift of 0.17": lambda x: hill(x) + 0.17,
    "A tilt of 0.6(x − 0.5)": lambda x: hill(x) + 0.6 * (x - 0.5),
    "The peak moved by 0.03": partial(hill, top=0.53),
    "A bump, 1.2 g(0.3, 0.02)": lambda x: hill(x) + 1.2 * bump(x, 0.3, 0.02),
}


def two(first: Any, second: Any, rng: Generator, n: int = 200, sd: float = 0.5) -> pd.DataFrame:
    g, x = np.repeat([0, 1], n), rng.random(2 * n)
    return pd.DataFrame({"g": g, "x": x, "y": rng.normal(np.where(g, second(x), first(x)), sd)})


def power_trial(truth: Any, rng: Generator) -> list[bool]:
    return list(compare(two(hill, truth, rng)).test()["pvalue"] <= 0.05)


def mgcv_rejects(name: str, truth: Any, runs: range) -> Any:
    frame = pd.concat(two(hill, truth, generator(name, run)).assign(run=run) for run in runs)
    return np.loadtxt(io.StringIO(with_r("groups.R", frame)), ndmin=1)


def power(scale: float) -> list[Row]:
    rows, runs = [], round(1000 * scale)
    for name, truth in DIFFERENCES.items():
        equal, parallel = map(percent, repeat(name, partial(power_trial, truth), runs).mean(axis=0))
        jobs = (delayed(mgcv_rejects)(name, truth, range(k, runs, 2)) for k in (0, 1))
        theirs = percent(np.concatenate(Parallel(2)(jobs)).mean())
        rows.append(
            {"Difference": name, "Not equal": equal, "mgcv": theirs, "Not parallel": parallel}
        )
    return rows


def skewed(x: Any, top: float) -> Any:
    return 3 * x / top * np.exp(1 - x / top)


def shift_trial(shape: Any, tops: tuple[float, float], rng: Generator) -> list[float]:
    first, second = (partial(shape, top=top) for top in tops)
    difference = compare(two(first, second, rng)).difference(1, 0)
    band = difference.curve()
    true = second(band["x"]) - first(band["x"])
    held = (band["lower"].le(true) & band["upper"].ge(true)).all()
    try:
        shift = difference.peak_shift()
    except ValueError:
        return [held, np.nan, np.nan]
    return [held, shift.lower <= tops[1] - tops[0] <= shift.upper, shift.upper - shift.lower]


def shifts(scale: float) -> list[Row]:
    cases = {
        "2 g(c, 0.15), c = 0.45 and 0.55": (hill, (0.45, 0.55)),
        "(3x/c) exp(1 − x/c), c = 0.15 and 0.3": (skewed, (0.15, 0.3)),
    }
    rows = []
    for name, case in cases.items():
        runs = pd.DataFrame(repeat(name, partial(shift_trial, *case), 1000 * scale))
        shares = {
            "Band": runs[0].mean(),
            "Both peaks": runs[1].notna().mean(),
            "Shift": runs[1].mean(),
        }
        row = {"Curves": name} | {key: percent(share) for key, share in shares.items()}
        rows.append(row | {"Width": f"{runs[2].median():.2f}"})
    return rows


def cost(scale: float) -> list[Row]:
    rows = []
    for n in (10, 100, 1000):
        data = study(np.random.default_rng(0), [100] * n)[0]
        fits, both = (
            seconds(partial(compare, data), 1),
            seconds(lambda d=data: compare(d).test(), 1),
        )
        rows.append(
            {"Groups of 100": f"{n:,}", "Fits": f"{fits:.2f} s", "test()": f"{both - fits:.2f} s"}
        )
    return rows


if __name__ == "__main__":
    main(__doc__, {f"groups_{part.__name__}": part for part in (errors, power, shifts, cost)})
