"""phreg beside mgcv, binsreg and (where installed) R's SiZer, on the same data. Needs R."""

import contextlib
import io
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from curves import NULLS, SIGNALS, Curve
from harness import DOCS, generator, in_new_process, main, peak_megabytes, repeat, run_r, seconds
from joblib import Parallel, delayed
from regression import Row, all_verdicts, finds, timing_data
from tqdm import tqdm

from phreg import PHRegression
from phreg.figures.panel import BLUE, GREY, ORANGE, PURPLE
from phreg.regression.fit import CONVEXITY, MONOTONICITY

RUNS = {"phreg": 400, "mgcv": 400, "binsreg": 400, "SiZer": 20}
COLOURS = {"phreg": BLUE, "mgcv": ORANGE, "binsreg": PURPLE, "SiZer": GREY}
FALSE_CLAIM_CASES = [NULLS[k] for k in (2, 4, 6, 7, 15)]
MEASURED: dict[str, pd.DataFrame] = {}


def judge(
    curve: Curve, rises: bool, falls: bool, peaks: float = np.nan, bends: Any = None
) -> float:
    """A find if the curve has a goal, else a false slope; NaN if the tool cannot say."""
    if not curve.goal:
        return falls or (rises and curve.truth is np.zeros_like)
    if curve.goal == "two peaks":
        return peaks if np.isnan(peaks) else peaks == 2
    if curve.goal in CONVEXITY.values():
        return np.nan if bends is None else CONVEXITY[bends] == curve.goal
    return MONOTONICITY[rises, falls] == curve.goal


def phreg_trial(curve: Curve, rng: np.random.Generator) -> float:
    x, y = curve.draw(rng)
    result = PHRegression(y, x).fit()
    signs = set(result.monotonicity().evidence["sign"])
    return finds(result, curve.goal) if curve.goal else judge(curve, 1 in signs, -1 in signs)


def binstest_rejects(x: Any, y: Any, derivative: int = 1) -> tuple[bool, bool]:
    """Whether binstest shows the derivative above zero, and below it, each at 0.025."""
    from binsreg import binstest

    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        test = binstest(y, x, deriv=derivative, testshapel=0, testshaper=0)
    return bool(test.testshapeL.pval[0] < 0.025), bool(test.testshapeR.pval[0] < 0.025)


def binsreg_trial(curve: Curve, rng: np.random.Generator) -> float:
    x, y = curve.draw(rng)
    if curve.goal == "two peaks":
        return np.nan
    if curve.goal in CONVEXITY.values():
        return judge(curve, False, False, bends=binstest_rejects(x, y, 2))
    return judge(curve, *binstest_rejects(x, y))


def with_r(peer: str, frame: pd.DataFrame, *arguments: Any) -> str:
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "data.csv"), index=False)
        return run_r("peers.R", peer, path, *arguments)


def r_trials(peer: str, curve: Curve, runs: Any) -> list[float]:
    draws = {run: curve.draw(generator(curve.key, run)) for run in runs}
    frame = pd.concat(pd.DataFrame({"run": run, "x": x, "y": y}) for run, (x, y) in draws.items())
    outcomes = []
    for line in with_r(peer, frame, *["bends"] * (curve.goal in CONVEXITY.values())).splitlines():
        slope, bend = line.split("|")
        rows = [[sign for sign in row.split() if sign != "0"] for row in slope.split(";")]
        peaks = max(" ".join(["", *row]).count(" 1 -1") for row in rows)
        slopes, bends = ((("1" in part.split()), ("-1" in part.split())) for part in (slope, bend))
        outcomes.append(judge(curve, *slopes, peaks, bends))
    return outcomes


def tools() -> list[str]:
    return [tool for tool in RUNS if tool != "SiZer" or run_r("peers.R", "has_sizer") == "TRUE"]


def contest(name: str, curves: list[Curve], scale: float) -> list[Row]:
    shares = pd.DataFrame(index=[curve.key for curve in curves], columns=tools(), dtype=float)
    for curve in tqdm(curves, name, leave=False):
        for tool in shares:
            runs = max(round(RUNS[tool] * scale), 2)
            if tool in ("phreg", "binsreg"):
                trial = phreg_trial if tool == "phreg" else binsreg_trial
                outcomes = repeat(curve.key, partial(trial, curve), runs)
            else:
                jobs = (delayed(r_trials)(tool.lower(), curve, range(k, runs, 2)) for k in (0, 1))
                outcomes = np.concatenate(Parallel(2)(jobs))
            shares.loc[curve.key, tool] = np.mean(outcomes)
    MEASURED[name] = shares
    shown = shares.map(lambda share: "no such test" if np.isnan(share) else f"{share:.0%}")
    if name == "power":
        shown.insert(0, "To find", [curve.goal for curve in curves])
    return shown.reset_index(names="Truth").to_dict("records")


def python_cost(tool: str, n: int, repeats: int) -> tuple[float, float]:
    data = timing_data(n)
    if tool == "sizer":
        return seconds(PHRegression(data["y"], data["x"]).fit().sizer, 20), peak_megabytes()
    work = (
        partial(all_verdicts, "y ~ x", data)
        if tool == "phreg"
        else partial(binstest_rejects, data["x"], data["y"])
    )
    return seconds(work, repeats), peak_megabytes()


def cost(scale: float) -> list[Row]:
    rows, times = [], {}
    for n, repeats in {10**3: 100, 10**4: 15, 10**5: 7, 10**6: 3, 10**7: 3}.items():
        costs = {"phreg": in_new_process(partial(python_cost, "phreg", n, 3 * repeats))}
        if n < 10**7:
            frame = timing_data(n).assign(run=0)
            costs["mgcv"] = tuple(
                map(float, with_r("gam" if n == 10**3 else "bam", frame, repeats).split())
            )
            costs["binsreg"] = in_new_process(partial(python_cost, "binsreg", n, min(repeats, 7)))
        if n == 10**3 and "SiZer" in tools():
            costs["SiZer"] = tuple(map(float, with_r("sizer_time", frame, 3).split()))
        costs["phreg's SiZer map"] = (
            in_new_process(partial(python_cost, "sizer", n, 0)) if n < 10**7 else ()
        )
        times[n] = {tool: own[0] for tool, own in costs.items() if tool in RUNS}
        rows.append(
            {"n": f"{n:,}"}
            | {
                tool: f"{1000 * own[0]:,.1f} ms, {own[1]:,.0f} MB"
                for tool, own in costs.items()
                if own
            }
        )
    MEASURED["cost"] = pd.DataFrame(times).T
    return rows


def imports(scale: float) -> list[Row]:
    def time(module: str) -> float:
        return seconds(
            partial(subprocess.run, [sys.executable, "-c", f"import {module}"], check=True), 9
        )

    return [
        {"Module": module, "Start Python and import": f"{time(module):.2f} s"}
        for module in ("phreg", "statsmodels.api")
    ]


def draw() -> None:
    figure, (errors, power, speed) = plt.subplots(1, 3, figsize=(13, 3.7), layout="constrained")
    for ax, name, title in (
        (errors, "errors", "False claims (%); 5 is promised"),
        (power, "power", "Power (%)"),
    ):
        shares = 100 * MEASURED[name].rename(index=lambda key: key.replace(", n =", "\nn ="))
        shares.plot.barh(ax=ax, color=COLOURS, width=0.8, legend=False, fontsize=8, xlim=(0, 100))
        ax.invert_yaxis()
        ax.set_title(title, loc="left")
    errors.axvline(5, color="black", ls="--", lw=0.8)
    MEASURED["cost"].plot(ax=speed, color=COLOURS, marker="o", loglog=True, xlabel="rows")
    speed.set_title("Seconds", loc="left")
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "race.png", dpi=110)


if __name__ == "__main__":
    parts = {
        "race_errors": partial(contest, "errors", FALSE_CLAIM_CASES),
        "race_power": partial(contest, "power", SIGNALS),
        "race_cost": cost,
        "race_imports": imports,
    }
    if main(__doc__, parts) and len(MEASURED) == 3:
        draw()
