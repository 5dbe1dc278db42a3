"""The summary of a regression."""

from functools import partial
from typing import Any

import numpy as np

from phreg.regression.curve.turns import Turn
from phreg.regression.fit import Fit, Reading
from phreg.report.summary import Summary, Table
from phreg.report.text import counted, show_level, show_pvalue, show_rows

_MOST_FINDINGS = 14
_MOST_COEFFICIENTS = 10


def summarise(fit: Fit) -> Summary:
    """Lay out the facts, the verdicts in words, their evidence and the coefficients."""
    data = fit.data
    facts = {
        "Dep. Variable": data.response,
        "Curve in": data.axis.name,
        "Observations": show_rows(len(data.y), data.n_dropped),
        "Method": f"{fit.method}, alpha {fit.alpha:g}",
        **_design_facts(fit),
        **fit.facts(),
        "Bandwidth": data.axis.show_width(fit.bandwidth),
    }
    slope, bend, turns = fit.read_slope(), fit.read_bend(), fit.turns()
    parts: list[Table | str] = [
        Table.of_facts(facts),
        f"Monotonicity: {slope.verdict.upper()}, {slope.statement}.",
        f"Convexity: {bend.verdict.upper()}, {bend.statement}.",
        f"Modality: {state_turns(turns)}.",
        *_ratio_line(fit),
        _barcode_line(fit),
    ]
    if findings := _findings(fit, turns, slope, bend):
        headers = ["Finding", "at", "from", "to", "p-value"]
        parts.append(Table.of_first(_MOST_FINDINGS, findings, headers, "see .evidence"))
    if data.covariate_names:
        parts.append(_coefficients(fit))
    return Summary("PH Regression Results", (*parts, " ".join(_bend_notes(fit) + fit.notes())))


def state_turns(turns: list[Turn]) -> str:
    """Count the peaks and valleys in words."""
    counts = {kind: sum(t.sign == s for t in turns) for kind, s in (("peak", 1), ("valley", -1))}
    found = " and ".join(counted(n, kind) for kind, n in counts.items() if n)
    return f"at least {found}" if turns else "no peak or valley is shown"


def _design_facts(fit: Fit) -> dict[str, str]:
    data, facts = fit.data, {}
    if data.family != "gaussian":
        facts["Model"] = f"{data.family}, {fit.link.scale}"
        trials = 1 if data.weights is None or data.family != "binomial" else data.weights
        facts["Events"] = f"{np.sum(data.y * trials):,.0f}"
    if data.absorbed:
        facts["Absorbed"] = ", ".join(f"{f.name} ({len(f.levels):,})" for f in data.absorbed)
    return facts


def _ratio_line(fit: Fit) -> list[str]:
    if not fit.link.ratio:
        return []
    places = np.quantile(fit.data.x, [0.05, 0.5, 0.95], method="nearest")
    ratio = np.exp(fit.level(places) - fit.level(places[1:2]))
    low, middle, high = (fit.data.axis.show(x, np.ptp(fit.extent)) for x in places)
    return [
        f"The curve is the {fit.link.scale}. Against the median, {middle}, the {fit.link.ratio} is "
        f"{ratio[0]:.3g} at {low} and {ratio[2]:.3g} at {high}, the 5th and 95th percentiles."
    ]


def _bend_notes(fit: Fit) -> list[str]:
    bends, names = fit.coefficients.effects.bends, fit.data.covariate_names
    parts = [f"the effect of {names[j]}" for j in bends.knots]
    parts += ["the covariates' joint effect"] * bool(bends.index)
    return [f"Allowed to bend: {', '.join(parts)}. Coefficients are average slopes."] * bool(parts)


def _barcode_line(fit: Fit) -> str:
    bars, width = fit.barcode().to_frame(), fit.radius()[1]
    smoothed = "" if fit.method == "paper" else ", smoothed at the bandwidth"
    radius = f"has radius {width:.3g}" if width < np.inf else "is unbounded"
    significant = bars[bars["significant"]]
    longest = ""
    if len(significant):
        birth, death = significant.iloc[0][["birth", "death"]]
        longest = f", {'the longest ' * (len(significant) > 1)}from {death:.3g} to {birth:.3g}"
    return (
        f"Barcode of the {fit.slope_name}{smoothed}: "
        f"{counted(len(significant), 'significant bar')} of {len(bars)}{longest}; "
        f"its {show_level(fit.alpha)} confidence set {radius}."
    )


def _findings(fit: Fit, turns: list[Turn], slope: Reading, bend: Reading) -> list[list[str]]:
    findings: list[tuple[Any, ...]] = [("peak" if t.sign > 0 else "valley", *t[1:]) for t in turns]
    for reading, up, down in ((slope, "rises", "falls"), (bend, "bends up", "bends down")):
        findings += [(up if s.sign > 0 else down, None, *s[1:]) for s in reading.stretches]
    span = min([fit.extent[1] - fit.extent[0], *(20 * (f[3] - f[2]) for f in findings)])
    show = partial(fit.data.axis.show, span=span)
    return [
        [name, "" if at is None else show(at), show(a, side=-1), show(b, side=1), show_pvalue(p)]
        for name, at, a, b, p in findings
    ]


def _coefficients(fit: Fit) -> Table:
    table = fit.coefficients.table(fit.alpha)
    rows = [
        [term, f"{b:.4g}", f"{se:.3g}", f"{t:.2f}", show_pvalue(p), f"{low:.4g}", f"{high:.4g}"]
        for term, (b, se, t, p, low, high) in zip(fit.data.covariate_names, table, strict=True)
    ]
    tail = fit.alpha / 2
    headers = ["Covariate", "coef", "std err", "t", "P>|t|", f"[{tail:g}", f"{1 - tail:g}]"]
    if fit.link.ratio:
        headers = [*headers[:3], "P>|z|", fit.link.ratio, *headers[5:]]
        ratios = np.exp(table[:, [0, 4, 5]].clip(max=700))
        rows = [
            [*row[:3], row[4], *map("{:.4g}".format, r)]
            for row, r in zip(rows, ratios, strict=True)
        ]
    return Table.of_first(_MOST_COEFFICIENTS, rows, headers, "see .params")
