"""The summary of a regression."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from phreg.report.summary import Summary, Table
from phreg.report.text import counted, show_level, show_pvalue, show_rows

if TYPE_CHECKING:
    from phreg.regression.results import PHRegressionResults

_EVERYWHERE = -np.inf, np.inf
_MOST_FINDINGS = 14
_MOST_COEFFICIENTS = 10


def summarise(result: PHRegressionResults) -> Summary:
    """Lay out the facts, the verdicts in words, their evidence and the coefficients."""
    data = result._data
    facts = {
        "Dep. Variable": data.response,
        "Curve in": data.axis.name,
        "Observations": show_rows(result.nobs, data.n_dropped),
        "Method": f"{result.method}, alpha {result.alpha:g}",
        **result._facts(),
        "Bandwidth": data.axis.show_width(result._bandwidth),
    }
    slope, bend, modality = result.monotonicity(), result.convexity(), result.modality()
    parts: list[Table | str] = [
        Table.of_facts(facts),
        f"Monotonicity: {slope.verdict.upper()}, {slope.statement}.",
        f"Convexity: {bend.verdict.upper()}, {bend.statement}.",
        f"Modality: {modality.statement}.",
        _barcode_line(result),
    ]
    if findings := _findings(result):
        headers = ["Finding", "at", "from", "to", "p-value"]
        parts.append(Table.of_first(_MOST_FINDINGS, findings, headers, "see .evidence"))
    if data.covariate_names:
        parts.append(_coefficients(result))
    return Summary("PH Regression Results", (*parts, " ".join(result._notes())))


def _barcode_line(result: PHRegressionResults) -> str:
    confidence = result.conf_set()
    bars = confidence.centre.to_frame()
    smoothed = "" if result.method == "paper" else ", smoothed at the bandwidth"
    radius = f"has radius {confidence.radius:.3g}" if confidence.z < np.inf else "is unbounded"
    return (
        f"Barcode of the {result._slope_name}{smoothed}: {bars['significant'].sum()} of "
        f"{counted(len(bars), 'bar')} significant, the longest from {bars['death'][0]:.3g} to "
        f"{bars['birth'][0]:.3g}; its {show_level(result.alpha)} confidence set {radius}."
    )


def _findings(result: PHRegressionResults) -> list[list[str]]:
    lowest, highest = result._range
    rows = []

    def add(name: str, location: float | None, lower: float, upper: float, pvalue: float) -> None:
        span = min(highest - lowest, 10 * (upper - lower))
        places = (
            "" if x is None else result._data.axis.show(x, span) for x in (location, lower, upper)
        )
        rows.append([name, *places, show_pvalue(pvalue)])

    for sign, *turn in result._turns(_EVERYWHERE):
        add("peak" if sign > 0 else "valley", *turn)
    for sign, *stretch in result._read_slope(_EVERYWHERE)[2]:
        add("rises" if sign > 0 else "falls", None, *stretch)
    for sign, *stretch in result._read_bend(_EVERYWHERE)[2]:
        add("bends up" if sign > 0 else "bends down", None, *stretch)
    return rows


def _coefficients(result: PHRegressionResults) -> Table:
    rows = [
        [term, f"{b:.4g}", f"{se:.3g}", f"{t:.2f}", show_pvalue(p), f"{low:.4g}", f"{high:.4g}"]
        for term, b, se, t, p, low, high in result.coefficients().itertuples()
    ]
    tail = result.alpha / 2
    headers = ["Covariate", "coef", "std err", "t", "P>|t|", f"[{tail:g}", f"{1 - tail:g}]"]
    return Table.of_first(_MOST_COEFFICIENTS, rows, headers, "see .params")
