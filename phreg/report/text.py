"""Numbers and counts as they are written in summaries."""

import math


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
    return f"{100 * (1 - alpha):.6g}%"


def show_rows(used: int, dropped: int) -> str:
    """Write the number of observations, with the number left out."""
    return f"{used:,}" + (f" ({dropped:,} dropped)" if dropped else "")


def counted(number: int, noun: str) -> str:
    """Write a count with its noun."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
