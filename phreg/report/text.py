"""Numbers and counts as they are written in summaries."""

import math
from collections.abc import Sequence


def show_pvalue(pvalue: float) -> str:
    """Write a p-value, as a bound where the simulation cannot resolve it."""
    if math.isnan(pvalue):
        return "-"
    return "<0.001" if pvalue < 0.001 else f"{pvalue:.3f}"


def state_pvalue(pvalue: float) -> str:
    """Write a p-value within a sentence."""
    return "p" + ("=" + show_pvalue(pvalue)).replace("=<", "<")


def show_level(alpha: float) -> str:
    """Write a confidence level."""
    return f"{100 - float(f'{100 * alpha:.3g}'):.10g}%"


def show_rows(used: int, dropped: int) -> str:
    """Write the number of observations, with the number left out."""
    return f"{used:,}" + (f" ({dropped:,} dropped)" if dropped else "")


def counted(number: int, noun: str) -> str:
    """Write a count with its noun."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def show_interval(
    estimate: float, lower: float, upper: float, label: str = "", unit: str = ""
) -> str:
    """Write an estimate and its limits, to two digits of their distance from it."""
    size = max(abs(estimate), abs(lower), abs(upper))
    precision = max(min(upper - estimate, estimate - lower), (upper - lower) / 20, size / 1000)
    decimals = 1 - math.floor(math.log10(precision)) if 0 < precision < math.inf else 0
    plain = -4 < decimals < 7 and size < 1e9
    shown, low, high = (
        f"{value:z,.{max(decimals, 0)}f}" if plain else f"{value:.3g}"
        for value in (estimate, lower, upper)
    )
    return f"{shown}{unit} ({label}{low} to {high})"


def show_ratio(ratio: float, digits: int = 3) -> str:
    """Write an odds, rate or hazard ratio."""
    return "∞" if ratio == math.inf else f"{ratio:.{digits}g}"


def show_ratios(estimate: float, lower: float, upper: float, label: str = "") -> str:
    """Write a ratio and its limits."""
    limits = f"({label}{show_ratio(lower)} to {show_ratio(upper)})"
    return (
        f"{'not estimable' if upper == math.inf and not lower else show_ratio(estimate)} {limits}"
    )


def listed(items: Sequence[str]) -> str:
    """Join items with commas and a last "and"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
