"""Every feature's time from Python and from R, beside its fastest peer.

R needs phreg. A peer that is not installed is left blank.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from harness import as_csv, main, r_command, seconds, timed

import phreg

Row = dict[str, Any]
SIZES = 10**2, 10**3, 10**5, 10**6
TURNS, SECONDS_A_TURN, MOST_SECONDS = 5, 0.2, 8


class Feature(NamedTuple):
    """Code that reads the table `d`. The peer is not run beyond `most` rows."""

    python: str
    r: str
    peer: str
    peer_code: str
    most: int = 10**6


def gam(formula: str, options: str = "") -> str:
    """mgcv's fastest fit."""
    call = f"({formula}, data = d{options}"
    return f"(if (nrow(d) < 1e5) mgcv::gam{call}) else mgcv::bam{call}, discrete = TRUE))"


def summarised(formula: str, python: str, r: str, peer: str, code: str, most: int) -> Feature:
    in_r = formula.replace("Surv", "survival::Surv")
    return Feature(
        f"str(PHRegression.from_formula('{formula}', d{python}).fit().summary())",
        f"capture.output(summary(ph_regression({in_r}, d{r})))",
        peer,
        f"capture.output(summary({code}))",
        most,
    )


def after_a_fit(python: str, r: str, peer: str, code: str, most: int = 10**6) -> Feature:
    fits = "PHRegression.from_formula('y ~ x', d).fit()", "ph_regression(y ~ x, d)"
    return Feature(f"{fits[0]}.{python}", r.format(fits[1]), peer, code, most)


CR, NS = "s(x, bs = 'cr')", "splines::ns(x, 5)"
DESIGN = "survey::svydesign(~psu, strata = ~stratum, weights = ~w, nest = TRUE, data = d)"
FEATURES = {
    "y ~ x + z, with its summary": summarised(
        "y ~ x + z", "", "", "mgcv", gam(f"y ~ {CR} + z"), 10**6
    ),
    "The same, binomial": summarised(
        "event ~ x + z",
        ", family='binomial'",
        ", family = binomial",
        "mgcv",
        gam(f"event ~ {CR} + z", ", family = binomial"),
        10**6,
    ),
    "The same, Cox": summarised(
        "Surv(time, event) ~ x + z",
        "",
        "",
        "coxph",
        f"survival::coxph(survival::Surv(time, event) ~ {NS} + z, d)",
        10**6,
    ),
    "The same, in a survey": summarised(
        "y ~ x + z",
        ", survey=Survey('w', 'stratum', 'psu')",
        f", design = {DESIGN}",
        "svyglm",
        f"survey::svyglm(y ~ {NS} + z, {DESIGN})",
        10**5,
    ),
    "y ~ x, with limits at every row": after_a_fit(
        "get_prediction().summary_frame()",
        "predict({}, interval = 'confidence')",
        "mgcv",
        f"predict({gam(f'y ~ {CR}')}, se.fit = TRUE)",
    ),
    "A crossing": after_a_fit(
        "crossing(0.5)",
        "crossing({}, 0.5)",
        "drc",
        "drc::ED(drc::drm(y ~ x, data = d, fct = drc::L.4()), 50, 'delta', display = FALSE)",
        10**5,
    ),
    "A breakpoint": after_a_fit(
        "breakpoint()", "breakpoint({})", "segmented", "segmented::segmented(lm(y ~ x, d))", 10**5
    ),
    "A constrained curve": after_a_fit(
        "constrained()",
        "constrained({})",
        "scam",
        "scam::scam(y ~ s(x, bs = 'mpi'), data = d)",
        10**5,
    ),
    "Two groups, tested": Feature(
        "compare_curves('y ~ x', d, by='psu').test()",
        "tidy(compare_curves(y ~ x, d, by = psu), 'test')",
        "mgcv",
        f"summary({gam(f'y ~ {CR} + {CR[:-1]}, by = psu)')})",
    ),
    "Modes of one column": Feature(
        "DensityModes(d['y']).fit()", "density_modes(d$y)", "diptest", "diptest::dip.test(d$y)"
    ),
    "Modes of two": Feature(
        "DensityModes(d[['y', 'z']]).fit()",
        "density_modes(~ y + z, d)",
        "feature",
        "feature::featureSignif(d[c('y', 'z')], bw = c(0.2, 0.2))",
        10**5,
    ),
    "A KDE of one column": Feature(
        "TopologicalKDE(d['y']).fit()", "topological_kde(d$y)", "ks", "ks::kde(d$y)"
    ),
    "A KDE of two": Feature(
        "TopologicalKDE(d[['y', 'z']]).fit()",
        "topological_kde(~ y + z, d)",
        "ks",
        "ks::kde(as.matrix(d[c('y', 'z')]))",
        10**5,
    ),
}


def table(n: int) -> pd.DataFrame:
    rng = np.random.default_rng(n)
    x = rng.random(n)
    z, curve = x + rng.normal(size=n), np.tanh(6 * x - 3)
    columns = {"x": x, "z": z, "y": curve + z / 2 + rng.normal(size=n)}
    columns |= {"event": 1 * (rng.logistic(size=n) < curve), "time": rng.exponential(size=n)}
    design = {"w": 1 + rng.random(n), "stratum": np.arange(n) // 2 % 15, "psu": np.arange(n) % 2}
    return pd.DataFrame(columns | design)


def shown(duration: float) -> str:
    return "" if np.isnan(duration) else f"{1000 * duration:,.{int(duration < 0.01)}f}"


@contextmanager
def r_timer(d: pd.DataFrame) -> Iterator[Callable[[str], float]]:
    """A function that times code in one R process."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with as_csv(d) as path, subprocess.Popen(r_command("speed.R", path), **options) as r:

        def in_r(code: str) -> float:
            print(code, file=r.stdin, flush=True)
            return float(r.stdout.readline())

        yield in_r


def python_seconds(code: str, d: pd.DataFrame) -> float:
    return timed(lambda: eval(code, vars(phreg) | {"d": d}))


def in_turns(timers: list[Callable[[], float]]) -> list[float]:
    """Their medians. They take turns, since the host's speed drifts from minute to minute."""
    times: list[list[float]] = [[] for _ in timers]
    for _ in range(TURNS):
        for timer, own in zip(timers, times, strict=True):
            until = sum(own) + SECONDS_A_TURN
            while sum(own) < min(until, MOST_SECONDS):
                own.append(timer())
    return [float(np.median(own)) for own in times]


def features(scale: float) -> list[Row]:
    rows = {name: {"Task": name, "Peer": own.peer} for name, own in FEATURES.items()}
    for n in SIZES if scale == 1 else SIZES[:2]:
        with r_timer(d := table(n)) as in_r:
            timers = {
                name: [partial(python_seconds, own.python, d), partial(in_r, own.r)]
                + [partial(in_r, own.peer_code)] * (n <= own.most)
                for name, own in FEATURES.items()
            }
            # All run once before any is timed, or the first would pay for growing R's heap.
            for timer in chain(*timers.values()):
                timer()
            for name, own in timers.items():
                rows[name][f"n = {n:,}"] = " / ".join(filter(None, map(shown, in_turns(own))))
    return list(rows.values())


def first_call(scale: float) -> list[Row]:
    """From starting the interpreter to the answer."""

    def whole(*command: str) -> str:
        return (
            f"{seconds(lambda: subprocess.run(command, capture_output=True, check=True), 3):.1f} s"
        )

    rows = []
    python = "import numpy as np, pandas as pd; from phreg import *; "
    python += "d = pd.DataFrame(np.random.default_rng(0).random((1000, 3)), columns=[*'xyz']); "
    r = "d <- data.frame(x = runif(1000), y = runif(1000), z = runif(1000)); "
    for name in ("y ~ x + z, with its summary", "Modes of one column", "A KDE of one column"):
        own = FEATURES[name]
        rows.append(
            {
                "Task": name,
                "Python": whole(sys.executable, "-c", python + own.python),
                "R": whole("Rscript", "-e", f"library(phreg); {r}{own.r}"),
                "Peer": whole("Rscript", "-e", r + own.peer_code) if own.peer != "diptest" else "",
            }
        )
    return rows


def large_kde(scale: float) -> list[Row]:
    rng = np.random.default_rng(4)
    sample = rng.normal(size=(10**5, 4)) + 4 * rng.integers(2, size=(10**5, 1))
    phreg.TopologicalKDE(sample[:100, :2]).fit().plot()
    start = time.perf_counter()
    result = phreg.TopologicalKDE(sample).fit()
    fitted = time.perf_counter()
    result.plot().canvas.draw()
    plt.close("all")
    return [{"Fit": f"{fitted - start:.1f} s", "Plot": f"{time.perf_counter() - fitted:.1f} s"}]


if __name__ == "__main__":
    main(__doc__, {f"speed_{part.__name__}": part for part in (features, first_call, large_kde)})
