"""Telling signal from noise: slow noise, shared effects, skew, seasons and short humps."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from curves import bump
from harness import main, percent, repeat
from regression import barcode_holds
from scipy.signal import lfilter

from phreg import PHRegression

Generator = np.random.Generator
Draw = Callable[[Generator], PHRegression]


def series(y: Any, x: Any = None, **options: Any) -> PHRegression:
    return PHRegression(y, np.arange(len(y)) if x is None else x, **options)


def ar(rng: Generator, rho: float, n: int) -> Any:
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=n + 2000))[-n:]


def walk(rng: Generator, n: int) -> Any:
    return rng.normal(size=n).cumsum()


def yearly(rng: Generator, effects: Any) -> PHRegression:
    year = np.repeat(np.arange(len(effects)), 50)
    return series(effects[year] + rng.normal(size=len(year)), year)


def timed(y: Any, x: Any) -> PHRegression:
    return series(y, x, time=np.arange(len(y)))


def panel(rng: Generator) -> PHRegression:
    year = np.repeat(np.arange(30), 50)
    y, x = rng.normal(size=(2, 30))[:, year] + rng.normal(size=(2, 1500)) * [[2], [0.5]]
    return series(y, x, time=year)


def jump(size: float, rng: Generator) -> PHRegression:
    return series(walk(rng, 300) + size * (np.arange(300) > 150))


def skewed(rng: Generator) -> PHRegression:
    x = rng.random(300)
    log_sd = 0.2 + 1.6 * x
    return series(rng.lognormal(-(log_sd**2) / 2, log_sd), x)


def spending(rng: Generator) -> PHRegression:
    age = rng.normal(45, 12, 3000).round().clip(18, 80)
    spends = rng.random(3000) < 0.3 + (age - 45) / 140
    return series(spends * rng.lognormal(5, 0.7, 3000), age)


def hump(replicates: int, sd: float, rng: Generator) -> PHRegression:
    x = np.repeat(np.arange(31), replicates)
    return series(rng.normal(4 * bump(x, 15, 4.5), sd), x)


def risks(rng: Generator) -> PHRegression:
    age = np.arange(18, 48)
    births = np.round(20000 * bump(age, 24, 8)).astype(int)
    cases = rng.binomial(births, 0.001 + 0.001 * np.exp((age - 33) / 3.5))
    return series(cases / births, age, weights=births)


def scored(rng: Generator) -> PHRegression:
    score = (8 * rng.random(4000)).round()
    return series(rng.normal(-12 * (score / 8 - 0.45) ** 2, 2), score)


def epidemic(rng: Generator) -> PHRegression:
    day = np.arange(150)
    return series(rng.poisson((5 + 495 * bump(day, 70, 18)) * np.where(day % 7 < 5, 1, 0.6)))


def related(rng: Generator) -> PHRegression:
    x = ar(rng, 0.8, 200)
    return timed(0.7 * x + ar(rng, 0.8, 200), x)


NOISES: dict[str, Draw] = {
    "Random walk, n = 300": lambda r: series(walk(r, 300)),
    "The same, plus white noise of sd 3": lambda r: series(walk(r, 300) + r.normal(0, 3, 300)),
    "AR(1), ρ = 0.5, n = 20": lambda r: series(ar(r, 0.5, 20)),
    "AR(1), ρ = 0.7, n = 30": lambda r: series(ar(r, 0.7, 30)),
    "Random walk, n = 30": lambda r: series(walk(r, 30)),
    "Random walk, n = 60": lambda r: series(walk(r, 60)),
    "Random walk with t₃ steps, n = 300": lambda r: series(r.standard_t(3, 300).cumsum()),
    "White noise plus half an AR(1), ρ = 0.95, n = 500": lambda r: series(
        r.normal(ar(r, 0.95, 500) / 2)
    ),
    "White noise plus a fifth of an AR(1), ρ = 0.995, n = 20,000": lambda r: series(
        r.normal(ar(r, 0.995, 20_000) / 5)
    ),
    "Rolling mean of 30, n = 200": lambda r: series(
        np.convolve(r.normal(size=229), np.ones(30), "valid")
    ),
    "30 years of 50 rows, year effects of sd 0.3": lambda r: yearly(r, r.normal(0, 0.3, 30)),
    "The same, 10 years": lambda r: yearly(r, r.normal(0, 0.3, 10)),
    "30 years, AR(1) effects of sd 0.5, ρ = 0.7": lambda r: yearly(r, ar(r, 0.7, 30) / 2),
    "60 rows, each copied 1 to 5 times": lambda r: series(
        *np.repeat(r.random((2, 60)), r.integers(1, 6, 60), axis=1)
    ),
    "`time=`: unrelated AR(1) x and y, ρ = 0.8, n = 200": lambda r: timed(
        ar(r, 0.8, 200), ar(r, 0.8, 200)
    ),
    "`time=`: unrelated random walks, n = 200": lambda r: timed(walk(r, 200), walk(r, 200)),
    "`time=`: 30 years of 50 rows, year effects in x and y": panel,
    "Lognormal with log-sd 0.2 + 1.6x, uniform x, n = 300": skewed,
}
# With the fewest peaks to find, or 0 for the verdict "increasing".
SIGNALS: dict[str, tuple[Draw, int]] = {
    "Spending, mostly zero, that rises with whole years of age": (spending, 0),
    "4 g(15, 4.5), sd 1, four rows at each of 31 x": (partial(hump, 4, 1), 1),
    "The same, sd 0.5, one row each": (partial(hump, 1, 0.5), 1),
    "Two cycles of sd 0.7 in 18 terms, sd 0.25": (
        lambda r: series(r.normal(np.sin(2 * np.pi * np.arange(18) / 9), 0.25)),
        1,
    ),
    "−12(x/8 − 0.45)², sd 2, in 4,000 scores of 0 to 8": (scored, 1),
    "30 rising risks, weighted by their births": (risks, 0),
    "An epidemic's daily counts, with weekend dips": (epidemic, 1),
    "20 seasons of 10 sin(πx/6), sd 2": (
        lambda r: series(r.normal(10 * np.sin(np.pi * np.arange(240) / 6), 2)),
        15,
    ),
    "A jump of 10 steps' sd in a random walk, n = 300": (partial(jump, 10), 0),
    "The same, of 25": (partial(jump, 25), 0),
    "`time=`: 0.7x, with AR(1) x and noise, ρ = 0.8, n = 200": (related, 0),
}


def noise_trial(draw: Draw, rng: Generator) -> list[bool]:
    result = draw(rng).fit()
    false = result.monotonicity().verdict != "inconclusive"
    return [false, not barcode_holds(result, np.zeros_like), result.cov_type != "robust"]


def trial(draw: Draw, peaks: int, rng: Generator) -> list[bool]:
    result = draw(rng).fit()
    rises = result.monotonicity().verdict == "increasing"
    return [result.modality().n_peaks >= peaks if peaks else rises, result.cov_type != "robust"]


def million(rng: Generator) -> PHRegression:
    x = rng.random(10**6)
    return series(rng.normal(np.sin(6 * x)), x)


def noise(scale: float) -> list[dict[str, Any]]:
    rows = []
    for name, draw in NOISES.items():
        shares = map(percent, repeat(name, partial(noise_trial, draw), 1000 * scale).mean(axis=0))
        columns = "False slope", "False bar", "Dependent"
        rows.append({"Noise": name} | dict(zip(columns, shares, strict=True)))
    return rows


def signals(scale: float) -> list[dict[str, Any]]:
    rows = []
    cases = SIGNALS | {"sin 6x on a million uniform x (10 runs)": (million, 1)}
    for name, (draw, peaks) in cases.items():
        runs = 10 if draw is million else 1000 * scale
        found, dependent = map(
            percent, repeat(name, partial(trial, draw, peaks), runs).mean(axis=0)
        )
        goal = {0: "increasing", 1: "a peak"}.get(peaks, f"{peaks} peaks")
        rows.append({"Signal": name, "To find": goal, "Found": found, "Dependent": dependent})
    return rows


if __name__ == "__main__":
    main(__doc__, {"series_noise": noise, "series_signals": signals})
