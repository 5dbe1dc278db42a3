"""The squared error of the drawn curve beside mgcv's, and of a constrained one beside scam's."""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from curves import bump
from harness import generator, main, percent, seconds, with_r
from joblib import Parallel, delayed
from regression import Row
from tables import names, seeded_pair

from phreg import PHRegression

SEED = int(os.environ.get("SEED", 1))  # the prior was set on seed 0, and on packages a to l
SIZES = 30, 200, 2000
TRUTHS = {
    "x": lambda x: x,
    "4(x − 0.5)²": lambda x: 4 * (x - 0.5) ** 2,
    "exp(3x)/19": lambda x: np.exp(3 * x) / 19,
    "√x": np.sqrt,
    "x/(x + 0.1)": lambda x: x / (x + 0.1),
    "Logistic in 12(x − 0.4)": lambda x: 1 / (1 + np.exp(-12 * (x - 0.4))),
    "sin(2πx)/2": lambda x: np.sin(2 * np.pi * x) / 2,
    "sin(5πx)/2": lambda x: np.sin(5 * np.pi * x) / 2,
    "g(0.5, 0.15)": lambda x: bump(x, 0.5, 0.15),
    "g(0.3, 0.04)": lambda x: bump(x, 0.3, 0.04),
    "(x/0.15) exp(1 − x/0.15)": lambda x: x / 0.15 * np.exp(1 - x / 0.15),
    "2·max(x − 0.5, 0)": lambda x: 2 * np.maximum(x - 0.5, 0),
    "Step of 1 at 0.4": lambda x: 1.0 * (x > 0.4),
    "Flat": lambda x: 0 * x,
}
# Training x and y, and the points to predict at with the values to be near.
Case = tuple[Any, Any, Any, Any]


def simulated(name: str, n: int, skewed: bool, runs: float) -> Iterator[Case]:
    for run in range(max(round(runs), 2)):
        rng = generator(f"{name} {n} {skewed} {SEED}", run)
        x = rng.beta(1.2, 4, n) if skewed else rng.random(n)
        yield x, TRUTHS[name](x) + rng.normal(0, 0.3, n), x[:200], TRUTHS[name](x[:200])


def folds(name: str) -> list[Case]:
    """Five, of up to 3,000 rows. Rows beyond a training set's range of x are not predicted."""
    if (pair := seeded_pair(name)) is None or len(pair) < 40 or pair.nunique().min() < 12:
        return []
    x, y = pair.sample(min(len(pair), 3000), random_state=0).to_numpy().T
    x, y, found = (x - x.mean()) / x.std(), (y - y.mean()) / y.std(), []
    for held in np.arange(len(x)) % 5 == np.arange(5)[:, None]:
        inside = held & (x >= x[~held].min()) & (x <= x[~held].max())
        found.append((x[~held], y[~held], x[inside], y[inside]))
    return found if all(len(case[2]) for case in found) else []


def real_tables(count: float) -> dict[str, list[Case]]:
    found: dict[str, list[Case]] = {}
    for name in generator("accuracy", SEED).permutation(list(names(every=True))):
        if len(found) < count and (name.lower() >= "m") == bool(SEED) and (cases := folds(name)):
            found[name] = cases
    return found


def in_r(cases: list[Case], peer: str = "mgcv") -> list[Any]:
    frame = pd.concat(
        pd.DataFrame({"run": run, "x": np.r_[x, at], "y": np.r_[y, at * np.nan]})
        for run, (x, y, at, _) in enumerate(cases)
    )
    return [
        np.array(line.split(), float) for line in with_r("accuracy.R", frame, peer).splitlines()
    ]


def drawn(x: Any, y: Any, at: Any) -> Any:
    return PHRegression(y, x).fit().predict(at).to_numpy()


def constrained(shape: str, x: Any, y: Any, at: Any) -> Any:
    warnings.filterwarnings("ignore", "The data contradict")
    return PHRegression(y, x).fit().constrained(shape, at=at)["estimate"].to_numpy()


def squared_errors(cases: list[Case], ours: Any = drawn, peer: str = "mgcv") -> Any:
    """Ours and the peer's, one row a case, wherever we predict."""
    found = []
    for (x, y, at, truth), theirs in zip(cases, in_r(cases, peer), strict=True):
        errors = np.square([ours(x, y, at) - truth, theirs - truth])
        found.append(errors[:, np.isfinite(errors[0])].sum(axis=1))
    return np.array(found)


def ratios(name: str, runs: float, **how: Any) -> Any:
    """One row a size, for even and for skewed x."""
    cases = [c for n in SIZES for skewed in (False, True) for c in simulated(name, n, skewed, runs)]
    return np.divide(*squared_errors(cases, **how).reshape(3, 2, -1, 2).sum(axis=2).T).T


def geometric(values: Any) -> str:
    return f"{np.exp(np.log(values).mean()):.2f}"


def laid_out(found: dict[str, Any]) -> list[Row]:
    rows = []
    for name, own in (found | {"All": np.stack(list(found.values()), -1)}).items():
        cells = {f"n = {n:,}": " / ".join(map(geometric, own[k])) for k, n in enumerate(SIZES)}
        rows.append({"Curve": name} | cells | {"All": geometric(own)})
    return rows


def curves(scale: float) -> list[Row]:
    found = Parallel(-1)(delayed(ratios)(name, 100 * scale) for name in TRUTHS)
    return laid_out(dict(zip(TRUTHS, found, strict=True)))


def tables(scale: float) -> list[Row]:
    cases = real_tables(100 * scale)
    found = Parallel(-1)(map(delayed(squared_errors), cases.values()))
    own = pd.Series([np.divide(*errors.sum(axis=0)) for errors in found], list(cases))
    print(own.nlargest(8))
    shares = {"Over 1.1": percent(np.mean(own > 1.1)), "Under 0.9": percent(np.mean(own < 0.9))}
    return [
        {"Tables": len(own), "Median": f"{own.median():.2f}"}
        | shares
        | {"Worst": f"{own.max():.2f}"}
    ]


def shapes(scale: float) -> list[Row]:
    cases = [(name, "increasing", "mpi") for name in ("√x", "Logistic in 12(x − 0.4)", "x", "Flat")]
    cases += [(name, "convex", "cx") for name in ("4(x − 0.5)²", "exp(3x)/19", "2·max(x − 0.5, 0)")]
    found = Parallel(-1)(
        delayed(ratios)(name, 40 * scale, ours=partial(constrained, shape), peer=basis)
        for name, shape, basis in cases
    )
    return laid_out({f"{case[0]}, {case[1]}": own for case, own in zip(cases, found, strict=True)})


def cost(scale: float) -> list[Row]:
    x, y, at, _ = case = next(simulated("√x", 100_000, False, 1))
    ours = seconds(partial(constrained, "increasing", x, y, at), 5)
    small = next(simulated("√x", 30, False, 1))
    start_up, whole = (seconds(partial(in_r, [own], "mpi"), 1) for own in (small, case))
    return [{"n": "100,000", "phreg": f"{ours:.3f} s", "scam": f"{whole - start_up:.1f} s"}]


if __name__ == "__main__":
    main(__doc__, {f"accuracy_{part.__name__}": part for part in (curves, tables, shapes, cost)})
