"""Checks on options."""

from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_choice(value: Any, name: str, choices: Collection[Any], hint: str = "") -> None:
    """Refuse a value that is not one of the choices."""
    if not np.isscalar(value) or value not in choices:
        offered = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {offered}, not {value!r}. {hint}".strip())


def check_positive(value: Any, name: str, *, allow_zero: bool = False) -> float:
    """Refuse anything but a finite number above zero."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if not (0 < number < np.inf or (allow_zero and number == 0)):
        kind = "zero or a positive" if allow_zero else "a positive"
        raise ValueError(f"{name} must be {kind} number, not {value!r}.")
    return number


def check_count(value: Any, name: str, least: int) -> int:
    """Refuse anything but a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    return int(value)


def check_alpha(alpha: Any) -> float:
    """Refuse an error rate outside (0, 1)."""
    if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise ValueError(f"alpha must lie between 0 and 1, such as 0.05, not {alpha!r}.")
    return float(alpha)


def method_options(
    method: str, defaults: Mapping[str, Mapping[str, Any]], **given: Any
) -> dict[str, Any]:
    """Fill in a method's defaults, and refuse a given option that it does not use."""
    check_choice(method, "method", defaults)
    given = {name: value for name, value in given.items() if value is not None}
    for name in given:
        if name not in defaults[method]:
            owner = next((other for other in defaults if name in defaults[other]), None)
            if owner is None:
                raise TypeError(f"Unknown option {name!r}. Check its spelling.")
            raise ValueError(
                f"method={method!r} does not use {name}. Leave it out, or use method={owner!r}."
            )
    return {**defaults[method], **given}
