"""The summary of a regression."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from phreg._language import spelled
from phreg.regression.curve.turns import Turn
from phreg.regression.data import RegressionData
from phreg.regression.display.lead import is_located, lead, state_turns
from phreg.regression.fit import Fit
from phreg.regression.hazards import proportional_hazards
from phreg.regression.multiscale.evidence import Stretch
from phreg.report.summary import Summary, Table
from phreg.report.text import (
    counted,
    listed,
    show_level,
    show_pvalue,
    show_ratio,
    show_rows,
    state_pvalue,
)

_MOST_FINDINGS = 8
_MOST_COEFFICIENTS = 8
_MOST_TERMS = 4


def summarise(fit: Fit) -> Summary:
    """Lay out the opening sentences, the facts, the verdicts and their evidence, and the rest."""
    data = fit.data
    facts = {
        "Observations": show_rows(len(data.y), data.n_dropped),
        "Method": f"{fit.method}, alpha {fit.alpha:g}",
        **_design_facts(fit),
        **fit.facts(),
        "Bandwidth": data.axis.show_width(fit.bandwidth),
    }
    slope, bend, turns, legs = fit.read_slope(), fit.read_bend(), fit.all_turns, fit.legs()
    parts: list[Table | str] = [
        *([lead(fit, slope, legs)] if fit.has_sizes else []),
        Table.of_facts(facts),
        f"Monotonicity: {slope.verdict.upper()}, {slope.statement}.",
        f"Convexity: {bend.verdict.upper()}, {bend.statement}.",
        f"Modality: {state_turns([turn.sign for turn in turns])}.",
    ]
    if data.exit is not None:
        parts += _changing_hazards(fit)
    if findings := _findings(fit, turns, legs, slope.stretches, bend.stretches):
        parts.append(Table(findings, ["Finding", "at", "from", "to"]))
    parts.append(_certified(fit) if fit.has_sizes else _barcode_line(fit))
    if data.covariate_names:
        parts.append(_coefficients(fit))
    title = f"The shape of {data.response} against {data.axis.name}"
    return Summary(title, (*parts, " ".join(_model_notes(fit) + fit.notes())))


def _design_facts(fit: Fit) -> dict[str, str]:
    data, facts = fit.data, {}
    if fit.family.linked:
        facts["Model"] = f"{fit.family.key}, {fit.family.scale}"
        trials = 1 if data.weights is None or data.weighting == "relative" else data.weights
        facts["Events"] = f"{np.sum(data.y * trials):,.0f}"
    for label, is_stratum in (("Strata", True), ("Absorbed", False)):
        if factors := [f for f in data.absorbed if f.is_stratum == is_stratum]:
            facts[label] = ", ".join(f"{f.name} ({len(f.levels):,})" for f in factors)
    return facts | study_facts(data)


def study_facts(data: RegressionData) -> dict[str, str]:
    """Those of any survey and imputations."""
    facts = {}
    if (sampling := data.sampling) is not None:
        sizes = sampling.sizes[np.unique(sampling.strata)]
        facts["PSUs"] = f"{sizes.sum():,}" + f" in {len(sizes):,} strata" * (len(sizes) > 1)
        facts["Design df"] = f"{sampling.df:,}"
    if data.imputations:
        facts["Imputations"] = f"{len(data.tables):,}"
    return facts


def _changing_hazards(fit: Fit) -> list[str]:
    """A paragraph if any term fails the test, at its equal share of alpha."""
    pvalues = proportional_hazards(fit)["pvalue"]
    failed = [(term, p) for term, p in pvalues.items() if p <= fit.alpha / len(pvalues)]
    if not failed:
        return []
    failed.sort(key=lambda own: own[1])
    terms = [f"{term} ({state_pvalue(p)})" for term, p in failed[:_MOST_TERMS]]
    terms += [f"{len(failed) - _MOST_TERMS} more"] * (len(failed) > _MOST_TERMS)
    return [
        f"Proportional hazards FAIL for {listed(terms)}: such ratios are averages over the "
        "follow-up. Fit periods apart, or put a factor in strata()."
    ]


def _model_notes(fit: Fit) -> list[str]:
    data, notes = fit.data, []
    if bent := fit.coefficients.effects.terms.bent:
        names = [f"{data.covariate_names[j]} ({own.width + 1} df)" for j, own in bent.items()]
        shown = listed(names) if len(names) <= _MOST_COEFFICIENTS else f"{len(names)} covariates"
        notes.append(f"Splines adjust for {shown}; a spline's coefficient is its average slope.")
    if data.absorbed and len((sets := data.absorbed[data.absorbed_by_role()[0]]).dropped):
        notes.append(
            "Dropped, for no contrast in the outcome: "
            f"{counted(len(sets.dropped), 'level')} of {sets.name}."
        )
    if (sampling := data.sampling) is not None:
        lonely = np.count_nonzero(sampling.sizes[sampling.strata] == 1)
        which = "1 stratum has" if lonely == 1 else f"{lonely:,} strata have"
        notes += [f"{which} a single PSU, which is centred on the grand mean."] * bool(lonely)
    if data.imputations:
        notes.append(_missing_information(fit))
    for mass in fit.masses:
        rows = f"many rows at {data.axis.name} = {data.axis.show(mass, np.ptp(fit.extent))}"
        rows = "controls" if data.axis.has_control and mass == fit.extent[0] else rows
        notes.append(f"The {rows} have a level of their own.")
    return notes


def _missing_information(fit: Fit) -> str:
    cells, covariance, missing = fit.cells, fit.intervals.covariance, fit.coefficients.missing
    trend = (cells.weight * (cells.midrank - np.average(cells.midrank, None, cells.weight)))[None]
    share = covariance.missing_information(covariance.moments(trend), trend @ covariance.shared)
    note = f"The share of missing information is {share[0]:.0%} for the curve's trend"
    if missing is not None and len(missing):
        note += f", and at most {missing.max():.0%} for a coefficient"
    return note + "."


def _certified(fit: Fit) -> Table | str:
    """The first bar's ends, in the data's words, and a count of the further bars."""
    bars, axis = fit.certified_barcode(), fit.data.axis
    first, rows = {name: column[0] for name, column in bars.to_dict().items()}, []
    per = f"per {'level' if axis.levels else axis.unit or 'unit'}"
    measure = f"{fit.family.scale or 'mean'} {per}"
    for end, sign, name in (("birth", 1, "steepest rise"), ("death", -1, "steepest fall")):
        if sign * first[end] >= 0:
            size = f"at least {sign * first[end]:.3g}" if first[end] else "above 0"
            ends = axis.encode(pd.Series([first[f"{end}_lower"], first[f"{end}_upper"]]))
            span = float(min(np.ptp(fit.extent), 20 * np.ptp(ends)))
            rows.append([name, size, axis.show(ends[0], span, -1), axis.show(ends[1], span, 1)])
    if len(bars) > 1:
        rows.append(["further peaks of the slope", f"{len(bars) - 1:,}", "", ""])
    if rows:
        return Table(rows, ["Certified barcode", measure, "from", "to"])
    is_bent = fit.read_bend().verdict != "inconclusive"
    if is_bent or not -np.inf < first["birth"] < first["death"] < np.inf:
        return "Certified barcode: no rise or fall is proved."
    return (
        "Certified barcode: no rise or fall is proved. A straight line would fit, with a slope "
        f"from {first['birth']:.3g} to {first['death']:.3g} ({measure})."
    )


def _barcode_line(fit: Fit) -> str:
    bars, width = fit.barcode().to_frame(), fit.radius()[1]
    radius = f"has radius {width:.3g}" if width < np.inf else "is unbounded"
    significant = bars[bars["significant"]]
    longest = ""
    if len(significant):
        birth, death = significant.iloc[0][["birth", "death"]]
        longest = f", {'the longest ' * (len(significant) > 1)}from {death:.3g} to {birth:.3g}"
    return (
        f"Barcode of the {fit.slope_name}: "
        f"{counted(len(significant), 'significant bar')} of {len(bars)}{longest}; "
        f"its {show_level(fit.alpha)} confidence set {radius}."
    )


def _findings(
    fit: Fit, turns: list[Turn], legs: list[Stretch], slopes: list[Stretch], bends: list[Stretch]
) -> list[list[str]]:
    """If they are too many, the most frequent kinds get one row each. No kind is left out."""
    lost = [
        own
        for own in slopes
        if not any(s.sign == own.sign and s.lower < own.upper and own.lower < s.upper for s in legs)
    ]
    findings: list[tuple[Any, ...]] = [("peak" if t.sign > 0 else "valley", *t[1:4]) for t in turns]
    slopes = sorted(legs + lost, key=lambda own: own.lower)
    for stretches, up, down in ((slopes, "rises", "falls"), (bends, "bends up", "bends down")):
        findings += [(up if s.sign > 0 else down, None, *s[1:3]) for s in stretches]
    gaps = [b.lower - a.upper for a, b in pairwise(legs) if a.sign != b.sign and b.lower > a.upper]
    widths = [20 * (f[3] - f[2]) for f in findings] + [50 * gap for gap in gaps]
    span = min([fit.extent[1] - fit.extent[0], *widths])
    shared = {leg.lower for leg in legs} & {leg.upper for leg in legs}  # these must print alike

    for kind in ("bends down", "bends up", "falls", "rises", "valley", "peak"):
        own = [finding for finding in findings if finding[0] == kind]
        if len(findings) > _MOST_FINDINGS and len(own) > 1:
            findings[findings.index(own[0])] = (
                f"{kind} ({len(own)} times)",
                None,
                own[0][2],
                own[-1][3],
            )
            findings = [finding for finding in findings if finding[0] != kind]
    show = partial(fit.data.axis.show, span=span)
    return [
        [
            name + ", not located" * (at is None and "(" not in name and not is_located(fit, a, b)),
            "" if at is None else show(at),
            show(a, side=-(a not in shared)),
            show(b, side=b not in shared),
        ]
        for name, at, a, b in findings
    ]


def _coefficients(fit: Fit) -> Table:
    table = fit.coefficient_table(fit.alpha)
    rows = [
        [term, f"{b:.4g}", f"{se:.3g}", f"{t:.2f}", show_pvalue(p), f"{low:.4g}", f"{high:.4g}"]
        for term, (b, se, t, p, low, high) in zip(fit.data.covariate_names, table, strict=True)
    ]
    tail = fit.alpha / 2
    headers = ["Covariate", "coef", "std err", "t", "P>|t|", f"[{tail:g}", f"{1 - tail:g}]"]
    if fit.family.ratio:
        headers = [*headers[:3], headers[4], fit.family.ratio, *headers[5:]]
        ratios = fit.contrast(table[:, [0, 4, 5]])
        rows = [
            [*row[:3], row[4], *(show_ratio(own, 4) for own in r)]
            for row, r in zip(rows, ratios, strict=True)
        ]
    return Table.of_first(_MOST_COEFFICIENTS, rows, headers, spelled(".params", "coef()"))
