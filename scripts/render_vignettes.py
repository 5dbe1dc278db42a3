"""Run each script in vignettes/, and write its page and figures to docs/vignettes/.

A script is a series of cells. "# %% [markdown]" starts prose and "# %%" starts code; a page shows
the code with what it prints and draws. With --check nothing is written, and a page whose text
or set of figures is stale is an error. Pixels vary between machines, and are not compared.
"""

import contextlib
import difflib
import io
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

ROOT = Path(__file__).parent.parent


def render(script: Path, folder: Path) -> None:
    names: dict[str, Any] = {}
    blocks, n_figures = [], 0
    for cell in re.split(r"^# %%", script.read_text(encoding="utf-8"), flags=re.M)[1:]:
        kind, body = cell.split("\n", 1)
        if "markdown" in kind:
            blocks.append(re.sub(r"^# ?", "", body.strip(), flags=re.M))
            continue
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(body, script, "exec"), names)
        blocks.append(f"```python\n{body.strip()}\n```")
        if printed.getvalue():
            blocks.append(f"```text\n{printed.getvalue().rstrip()}\n```")
        for number in plt.get_fignums():
            n_figures += 1
            plt.figure(number).savefig(folder / f"{script.stem}-{n_figures}.png", dpi=90)
            blocks.append(f"![Figure {n_figures}]({script.stem}-{n_figures}.png)")
        plt.close("all")
    blocks.append(f"This page is the output of `vignettes/{script.name}`.")
    (folder / f"{script.stem}.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


def contents(folder: Path) -> list[str]:
    """Each file's name, and each page's lines."""
    lines = []
    for path in sorted(folder.iterdir()):
        page = path.read_text(encoding="utf-8").splitlines() if path.suffix == ".md" else []
        lines += [path.name, *page]
    return lines


if __name__ == "__main__":
    plt.switch_backend("Agg")
    pages = ROOT / "docs" / "vignettes"
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted((ROOT / "vignettes").glob("*.py")):
            render(path, Path(scratch))
        if "--check" not in sys.argv:
            shutil.rmtree(pages)
            shutil.copytree(scratch, pages)
        elif stale := list(difflib.unified_diff(contents(pages), contents(Path(scratch)), n=1)):
            sys.exit("\n".join([*stale[2:], "The vignettes' pages are stale. Run scripts/docs."]))
