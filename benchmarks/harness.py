"""Seeded parallel runs with a progress bar, timing, and the tables that the docs include."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

DOCS = Path(__file__).parent.parent / "docs"
os.environ["RETICULATE_PYTHON"] = sys.executable  # so that both languages time the same libraries


def main(
    description: str | None, parts: dict[str, Callable[[float], list[dict[str, Any]]]]
) -> bool:
    """Run the parts named on the command line; say whether their tables were saved."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(parts)} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="share of the runs; 1 saves tables")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        table = markdown(parts[name](arguments.scale))
        print(f"\n{name}\n{table}", flush=True)
        if arguments.scale == 1:
            save(name, table)
    return bool(arguments.scale == 1)


def save(name: str, table: str) -> None:
    """Replace the table that follows <!-- name --> in the docs."""
    page = DOCS / "measurements.md"
    marked = rf"(<!-- {name} -->\n\n)(\|.*\n)*"
    text = re.sub(marked, lambda found: found[1] + table, page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")


def load(name: str) -> pd.DataFrame:
    """A saved table, as text, by its first column."""
    page = (DOCS / "measurements.md").read_text(encoding="utf-8")
    lines = page.split(f"<!-- {name} -->\n\n")[1].split("\n\n")[0].splitlines()
    header, _, *rows = (line[2:-2].split(" | ") for line in lines)
    return pd.DataFrame(rows, columns=header).set_index(header[0])


def generator(name: str, run: int) -> np.random.Generator:
    """The random numbers of one run of one scenario."""
    return np.random.default_rng([crc32(name.encode()), run])


def repeat(name: str, trial: Callable[[np.random.Generator], Any], runs: float) -> np.ndarray:
    """Run a trial on independent seeds, and stack what it returns."""
    jobs = [delayed(trial)(generator(name, run)) for run in range(max(round(runs), 2))]
    outcomes = Parallel(n_jobs=-1, return_as="generator")(jobs)
    return np.array(list(tqdm(outcomes, name, len(jobs), leave=False, mininterval=2)), dtype=float)


def timed(work: Callable[[], Any]) -> float:
    """The wall time of one call."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def seconds(work: Callable[[], Any], repeats: int) -> float:
    """The median wall time after one untimed call. Quick work is repeated for a second."""
    work()
    times: list[float] = []
    while len(times) < repeats or sum(times) < 1:
        times.append(timed(work))
    return float(np.median(times))


def peak_megabytes() -> float:
    """The most memory that this process has held (Linux)."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def in_new_process(work: Callable[[], Any]) -> Any:
    """Run work in a fresh interpreter, so that its peak memory is its own."""
    from joblib.externals.loky import ProcessPoolExecutor

    with ProcessPoolExecutor(1) as executor:
        return executor.submit(work).result()


def percent(share: float) -> str:
    return "" if np.isnan(share) else f"{100 * share:.1f}%"


def markdown(rows: Sequence[dict[str, Any]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [[str(row.get(column, "")) for column in columns] for row in rows]
    return "".join(
        f"| {' | '.join(line)} |\n" for line in (columns, ["---"] * len(columns), *cells)
    )


def r_command(script: str, *arguments: Any) -> list[str]:
    """The command that runs a script of this folder."""
    return ["Rscript", str(Path(__file__).with_name(script)), *map(str, arguments)]


@contextmanager
def as_csv(frame: pd.DataFrame) -> Iterator[Path]:
    """A temporary file that holds the frame."""
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "data.csv"), index=False)
        yield path


def run_r(script: str, *arguments: Any) -> str:
    """Run a script of this folder with Rscript, and return what it prints."""
    command = r_command(script, *arguments)
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def with_r(script: str, frame: pd.DataFrame, *arguments: Any) -> str:
    """Run a script whose first argument is a CSV of the frame."""
    with as_csv(frame) as path:
        return run_r(script, path, *arguments)
