"""The bundled example data sets; ``data/README.md`` gives their sources and licences."""

from pathlib import Path

import pandas as pd

_PACKAGE = Path(__file__).parent
# A wheel carries the data inside the package; a checkout keeps them beside it.
_FOLDER = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"


def names() -> list[str]:
    """List the names that `load` accepts."""
    return sorted(path.stem for path in _FOLDER.glob("*.csv"))


def load(name: str) -> pd.DataFrame:
    """Load an example data set.

    Parameters
    ----------
    name : str
        One of `names`, such as ``"mcycle"``.

    Returns
    -------
    pandas.DataFrame
        A fresh copy of the data.
    """
    if name not in names():
        raise ValueError(f"There is no data set {name!r}. Choose one of: {', '.join(names())}.")
    return pd.read_csv(_FOLDER / f"{name}.csv")
