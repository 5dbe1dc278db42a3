"""Compiling loops. Importing this module imports numba, so only densities do."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Any:
    """Cache the machine code, unless no folder can be written, as on many shared machines."""
    try:
        return numba.njit(function, cache=True)
    except RuntimeError:
        return numba.njit(function)
