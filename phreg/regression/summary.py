"""The summary of a regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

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
    significant = bars[bars["significant"]]
    longest = ""
    if len(significant):
        birth, death = significant.iloc[0][["birth", "death"]]
        longest = f", {'the longest ' * (len(significant) > 1)}from {death:.3g} to {birth:.3g}"
    return (
        f"Barcode of the {result._slope_name}{smoothed}: "
        f"{counted(len(significant), 'significant bar')} of {len(bars)}{longest}; "
        f"its {show_level(result.alpha)} confidence set {radius}."
    )


def _findings(result: PHRegressionResults) -> list[list[str]]:
    turns = result._turns(_EVERYWHERE)
    findings: list[tuple[Any, ...]] = [("peak" if t.sign > 0 else "valley", *t[1:]) for t in turns]
    for read, up, down in (
        (result._read_slope, "rises", "falls"),
        (result._read_bend, "bends up", "bends down"),
    ):
        findings += [(up if s.sign > 0 else down, None, *s[1:]) for s in read(_EVERYWHERE)[2]]
    span = min([result._range[1] - result._range[0], *(20 * (f[3] - f[2]) for f in findings)])
    return [
        [
            name,
            *("" if x is None else result._data.axis.show(x, span) for x in places),
            show_pvalue(p),
        ]
        for name, *places, p in findings
    ]


def _coefficients(result: PHRegressionResults) -> Table:
    rows = [
        [term, f"{b:.4g}", f"{se:.3g}", f"{t:.2f}", show_pvalue(p), f"{low:.4g}", f"{high:.4g}"]
        for term, b, se, t, p, low, high in result.coefficients().itertuples()
    ]
    tail = result.alpha / 2
    headers = ["Covariate", "coef", "std err", "t", "P>|t|", f"[{tail:g}", f"{1 - tail:g}]"]
    return Table.of_first(_MOST_COEFFICIENTS, rows, headers, "see .params")
