"""The functions that a formula may call without importing them."""

from typing import Any

import numpy as np
import patsy.builtins
from patsy import stateful_transform
from patsy.splines import BS


class _BoundedSpline(BS):
    """patsy's ``bs``, with NaN for new values beyond its knots, where it would raise."""

    lowest, highest = np.inf, -np.inf

    def memorize_chunk(self, x: Any, *args: Any, **options: Any) -> None:
        super().memorize_chunk(x, *args, **options)
        self.lowest = min(np.min(x), options.get("lower_bound", np.inf))
        self.highest = max(np.max(x), options.get("upper_bound", -np.inf))

    def transform(self, x: Any, *args: Any, **options: Any) -> Any:
        x = np.asarray(x, float)
        inside = (x >= self.lowest) & (x <= self.highest)
        basis = super().transform(np.where(inside, x, self.lowest), *args, **options)
        return np.where(inside.reshape(-1, 1), basis, np.nan)


_NUMPY = "log", "log2", "log10", "log1p", "exp", "sqrt", "sin", "cos", "abs", "pi"
FUNCTIONS = (
    {name: getattr(patsy.builtins, name) for name in patsy.builtins.__all__}
    | {name: getattr(np, name) for name in _NUMPY}
    | {"np": np, "factor": patsy.builtins.C, "s": lambda x: x}
    | {"bs": stateful_transform(_BoundedSpline)}
)
