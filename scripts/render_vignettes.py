"""Run each script in vignettes/, and write its page and figures to docs/vignettes/.

A script is a series of cells. "# %% [markdown]" starts prose and "# %%" starts code; a page shows
the code with what it prints and draws. With --check, the pages go to a temporary folder.
"""

import contextlib
import io
import re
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


if __name__ == "__main__":
    plt.switch_backend("Agg")
    with tempfile.TemporaryDirectory() as scratch:
        target = Path(scratch) if "--check" in sys.argv else ROOT / "docs" / "vignettes"
        target.mkdir(exist_ok=True)
        for path in sorted((ROOT / "vignettes").glob("*.py")):
            render(path, target)
