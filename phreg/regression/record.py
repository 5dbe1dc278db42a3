"""A fit as the plain record that R saves. docs/saved.md defines it.

Users keep these, so each name here is part of a stored format, whatever the code calls it.
"""

from typing import Any

import numpy as np
import pandas as pd

from phreg._arrays import Record, doubles
from phreg.inputs.design import ArrayDesign, Factor
from phreg.inputs.survey import Sampling
from phreg.inputs.units import axis_from_record
from phreg.regression.covariance.moments import Covariance, Moments, Noise
from phreg.regression.curve.separation import Separation
from phreg.regression.curve.slope import SlopeCurve
from phreg.regression.curve.spline import Line
from phreg.regression.curve.support import Support
from phreg.regression.curve.turns import Turn
from phreg.regression.data import RegressionData
from phreg.regression.default.fit import MultiscaleFit
from phreg.regression.default.steps import reestimate
from phreg.regression.families import FAMILIES
from phreg.regression.fit import Curve, Fit
from phreg.regression.multiscale.certified import WindowSlopes
from phreg.regression.multiscale.claims import Claims
from phreg.regression.paper.fit import PaperFit, PaperOptions
from phreg.regression.working.effects import Coefficients, Effects
from phreg.regression.working.terms import Index, Spline, Terms
from phreg.smoothing.cells import Cells

_TURN_FIELDS = "sign", "location", "lower", "upper", "pvalue", "outer_lower", "outer_upper"
_ESTIMATION = "shared", "effect_root", "effect_centre"


def write(fit: Fit) -> Record:
    """Write a fit with text, doubles and nested dicts only."""
    data, slope, beta = fit.data, fit.slope, fit.coefficients
    record: Record = {
        "model": "regression",
        "method": fit.method,
        "alpha": fit.alpha,
        "family": data.family.key,
        "response": data.response,
        "mean": fit.mean,
        "variable": data.axis.to_record(),
        "rows": doubles(
            x=data.x,
            y=data.y,
            covariates=data.covariates,
            weight=data.weights,
            cluster=data.clusters,
            exposure=data.exposure,
            entry=data.entry,
            exit=data.exit,
            baseline=fit.baseline,
        ),
        "n_dropped": data.n_dropped,
        "weighting": data.weighting,
        "adjusted_for": list(data.adjusted_for),
        "terms": list(data.terms),
        "coefficients": {"term": list(data.covariate_names)}
        | doubles(estimate=beta.estimate, covariance=beta.covariance, df=beta.df),
        "effects": _write_effects(beta.effects, data),
        "curve": {"bandwidth": float(fit.bandwidth), "cells": _write_cells(fit.curve.cells)},
        "slope": doubles(
            x=slope.x, piece=slope.piece, estimate=slope.slope, half_width=slope.half_width
        ),
    }
    if data.sampling is not None:
        record["sampling"] = doubles(stratum=data.sampling.strata, size=data.sampling.sizes)
    if isinstance(fit, PaperFit):
        epsilon, kernel, truncate, thicken, neighborhood = fit.options
        rules = {"truncate": truncate, "thicken": thicken, "neighborhood": float(neighborhood)}
        return record | {"paper": {"epsilon": epsilon, "kernel": kernel, **rules}}
    assert isinstance(fit, MultiscaleFit)
    record["curve"] |= {
        "widest_step": fit.widest_step,
        "relative": fit.relative,
        "n_bands": fit.n_bands,
    }
    record["curve"] |= doubles(scale=fit.curve.scale)
    record["curve"]["chosen_bandwidth"] = float(fit.intervals.smoother.bandwidth)
    if fit.line is not None:
        record["line"] = doubles(knots=fit.line.knots, heights=fit.line.heights)
    if fit.window_slopes is not None:
        turns = np.reshape(fit.all_turns, (-1, len(Turn._fields))).T
        record["turns"] = doubles(**dict(zip(_TURN_FIELDS, turns, strict=True)))
        record["windows"] = _write_windows(fit.window_slopes)
    pure = fit.separation
    return record | {
        "noise": {"cov_type": fit.cov_type, "description": fit.noise}
        | {"if_independent": fit.if_independent},
        "support": doubles(lower=fit.support.lower, upper=fit.support.upper, masses=fit.masses),
        "cells": _write_cells(fit.cells) | doubles(scale=fit.scale),
        "claims": {"slope": write_claims(fit.slopes), "bend": write_claims(fit.bends)},
        "separation": doubles(x=pure.x, side=pure.side, level=pure.level),
        "errors": _write_errors(fit.covariance),
    }


def read(record: Record) -> Fit:
    """Rebuild a fit. What the record lacks comes from its cells, by the current method."""
    beta, slope = record["coefficients"], doubles(**record["slope"])
    estimates = np.array(beta["estimate"]), np.array(beta["covariance"])
    df = np.full(len(estimates[0]), beta["df"])
    cells = _read_cells(record["curve"]["cells"])
    curve = Curve(
        record["curve"]["bandwidth"],
        cells,
        np.array(record["curve"].get("scale", cells.x)),
        SlopeCurve(slope["x"], slope["piece"].astype(int), slope["estimate"], slope["half_width"]),
    )
    shared: dict[str, Any] = {
        "data": _read_data(record),
        "alpha": record["alpha"],
        "mean": record["mean"],
        "baseline": doubles(**record["rows"]).get("baseline"),
        "known_curve": curve,
        "coefficients": Coefficients(*estimates, df, _read_effects(record["effects"])),
    }
    if record["method"] == "paper":
        names = "epsilon", "kernel", "truncate", "thicken", "neighborhood"
        options = PaperOptions(*(record["paper"][name] for name in names))
        return PaperFit(**shared, cells=cells, cov_type="none", options=options)
    support, cells = doubles(**record["support"]), _read_cells(record["cells"])
    slopes, bends = (read_claims(record["claims"][kind]) for kind in ("slope", "bend"))
    cov_type, windows, turns = record["noise"]["cov_type"], None, None
    if "errors" not in record:
        covariance, windows, slopes, bends = reestimate(
            shared["data"], cells, cov_type, (slopes, bends), record["alpha"]
        )
    else:
        covariance = _read_errors(record["errors"])
    if "windows" in record:
        windows = _read_windows(record["windows"])
    if "turns" in record:
        stored = doubles(**record["turns"])
        rows = zip(*(stored[name] for name in _TURN_FIELDS), strict=True)
        turns = [Turn(int(sign), *rest) for sign, *rest in rows]
    return MultiscaleFit(
        **shared,
        cov_type=cov_type,
        noise=record["noise"]["description"],
        support=Support(support["lower"], support["upper"], support["masses"]),
        cells=cells,
        slopes=slopes,
        bends=bends,
        covariance=covariance,
        window_slopes=windows,
        is_difference=windows is None,
        known_bandwidth=record["curve"].get("chosen_bandwidth"),
        known_turns=turns,
        known_line=Line(**doubles(**record["line"])) if "line" in record else None,
        separation=Separation(**doubles(**record["separation"])),
        n_bands=int(record["curve"]["n_bands"]),
        relative=bool(record["curve"]["relative"]),
        if_independent=record["noise"]["if_independent"],
        scale=np.array(record["cells"]["scale"]),
        widest_step=record["curve"]["widest_step"],
    )


def _read_data(record: Record) -> RegressionData:
    rows, axis = doubles(**record["rows"]), axis_from_record(record["variable"])
    terms = tuple(map(str, np.atleast_1d(record["coefficients"]["term"])))
    drawn: Any = record.get("sampling")
    return RegressionData(
        y=rows["y"],
        x=rows["x"],
        covariates=rows.get("covariates"),
        weights=rows.get("weight"),
        clusters=rows["cluster"].astype(int) if "cluster" in rows else None,
        response=record["response"],
        axis=axis,
        covariate_names=terms,
        index=pd.RangeIndex(len(rows["y"])),
        adjusted_for=tuple(np.atleast_1d(record["adjusted_for"]).tolist()),
        n_dropped=int(record["n_dropped"]),
        design=ArrayDesign((axis.name, *terms)),
        family=FAMILIES[record["family"]],
        weighting=record["weighting"],
        exposure=rows.get("exposure"),
        entry=rows.get("entry"),
        exit=rows.get("exit"),
        terms=tuple(np.atleast_1d(record["terms"]).tolist()),
        sampling=drawn and Sampling(drawn["stratum"].astype(int), drawn["size"].astype(int)),
        absorbed=tuple(
            Factor(
                own["name"],
                own["level"].astype(int),
                pd.RangeIndex(len(own["effect"])),
                None,
                own["is_stratum"],
                pd.RangeIndex(-int(own["n_dropped"]), 0),
            )
            for own in record["effects"]["absorbed"]
        ),
    )


def _write_effects(effects: Effects, data: RegressionData) -> Record:
    terms, factors = effects.terms, zip(data.absorbed, effects.levels, strict=True)
    stored = doubles(centre=effects.centre, weights=effects.weights) | {
        "offset": effects.offset,
        "bent": [{"covariate": j} | _write_spline(own) for j, own in terms.bent.items()],
        "absorbed": [
            {"name": f.name, "is_stratum": f.is_stratum, "n_dropped": len(f.dropped)}
            | doubles(level=f.codes, effect=own)
            for f, own in factors
        ],
    }
    if (index := terms.index) is not None:
        splines = {"spline": _write_spline(index.spline), "gain": _write_spline(index.gain)}
        stored["joint"] = doubles(direction=index.direction, across=index.across) | splines
    return stored


def _read_effects(stored: Record) -> Effects:
    bent, index = {int(own["covariate"]): _read_spline(own) for own in stored["bent"]}, None
    if joint := stored.get("joint"):
        splines = _read_spline(joint["spline"]), _read_spline(joint["gain"])
        index = Index(np.array(joint["direction"]), *splines, np.array(joint["across"]))
    levels = tuple(own["effect"] for own in stored["absorbed"])
    centre, weights = np.array(stored["centre"]), np.array(stored["weights"])
    return Effects(centre, weights, Terms(bent, index), stored["offset"], levels)


def _write_spline(spline: Spline) -> Record:
    return doubles(knots=spline.knots, values=spline.values) | {"spike": spline.spike}


def _read_spline(stored: Record) -> Spline:
    return Spline(np.array(stored["knots"]), np.array(stored["values"]), stored["spike"])


def _write_cells(c: Cells) -> Record:
    return doubles(count=c.count, weight=c.weight, x=c.x, y=c.y, lower=c.lower, upper=c.upper)


def _read_cells(stored: Record) -> Cells:
    c = doubles(**stored)
    count = c["count"].astype(int)
    return Cells(count.cumsum() - count, count, c["weight"], c["x"], c["y"], c["lower"], c["upper"])


def write_claims(claims: Claims) -> Record:
    return doubles(sign=claims.sign, first=claims.first, last=claims.last, pvalue=claims.pvalue)


def read_claims(stored: Record) -> Claims:
    c = doubles(**stored)
    return Claims(c["sign"].astype(int), c["first"].astype(int), c["last"].astype(int), c["pvalue"])


def _write_errors(covariance: Covariance) -> Record:
    estimation = {name: getattr(covariance, name) for name in _ESTIMATION}
    return doubles(**covariance.noise._asdict(), **estimation) | {
        "absorbed": [doubles(variance=own) for own in covariance.level_variances],
        "round_off": float(covariance.round_off),
        "seed": float(covariance.seed),
        "n_tables": float(covariance.n_tables),
    }


def _read_errors(stored: Record) -> Covariance:
    return Covariance(
        Noise(*(np.array(stored[name]) for name in Noise._fields)),
        **{name: np.array(stored[name]) for name in _ESTIMATION},
        level_variances=tuple(np.array(own["variance"]) for own in stored["absorbed"]),
        round_off=stored["round_off"],
        seed=int(stored["seed"]),
        n_tables=int(stored["n_tables"]),
    )


def _write_windows(windows: WindowSlopes) -> Record:
    slope, (se, df, skewness) = windows.slope, windows.moments
    places = doubles(first=windows.first, last=windows.last, weight=windows.weight)
    return places | doubles(slope=slope, se=se, df=df, skewness=skewness)


def _read_windows(stored: Record) -> WindowSlopes:
    w = doubles(**stored)
    moments = Moments(w["se"], w["df"], w["skewness"])
    return WindowSlopes(
        w["first"].astype(int), w["last"].astype(int), w["weight"], w["slope"], moments
    )
