"""The functions that R calls. R has evaluated the formula, and sends doubles."""

from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from phreg import DensityModes, TopologicalKDE
from phreg._arrays import Record, doubles
from phreg.bridge import checks
from phreg.bridge.tables import from_seconds, on_axis, plain_panel, plain_table
from phreg.inputs.axis import Axis, LevelAxis
from phreg.inputs.options import check_alpha
from phreg.inputs.outcome import read_new_exposure
from phreg.inputs.roles import flexibility_of, labels_of
from phreg.kde import record as kde_record
from phreg.modes import record as modes_record
from phreg.regression import record as curve_record
from phreg.regression.data import RegressionData
from phreg.regression.display.panels import panels
from phreg.regression.estimates import shaped
from phreg.regression.fit import Fit
from phreg.regression.groups.difference import difference_table
from phreg.regression.methods import fit_curve
from phreg.regression.reading import Extras, read_arrays
from phreg.regression.results import PHRegressionResults
from phreg.regression.sizes import predictions

_WHOLE_NUMBERS = "order rng bins thickening grid_size steps derivative grid_length dimension n_jobs"


def regression(tables: list[Record], options: Record) -> Record:
    """Fit one curve."""
    rows = regression_data(tables)
    return plain_fit(fit_curve(rows, **read_options(options, rows.axis)))


def density(model: str, columns: list[Record], design: Record, options: Record) -> Record:
    """Fit "density_modes" or "topological_kde". Bounds and periods of times are in seconds."""
    sample, bounds, periods = {}, [], []
    for k, own in enumerate(columns):
        sample[k] = from_seconds(own["values"], own["kind"], own.get("zone"))
        ends, period = own.get("bounds"), own.get("period")
        if own["kind"] != "double" and ends is not None:
            ends = [
                from_seconds(e, own["kind"], own.get("zone"))[0] if np.isfinite(e) else e
                for e in ends
            ]
        bounds.append(ends)
        periods.append(
            pd.Timedelta(seconds=period) if period and own["kind"] != "double" else period
        )
    table = pd.DataFrame(sample).set_axis([own["name"] for own in columns], axis=1)
    builder: Any = DensityModes if model == "density_modes" else TopologicalKDE
    stated = {"bounds": bounds if any(bounds) else None, "period": periods}
    for name in dict(options).keys() - signature(builder.fit).parameters.keys():
        raise TypeError(f"Unknown option {name!r}. Check its spelling.")
    result = builder(table, **read_options(design), **stated).fit(**read_options(options))
    plain = _common(result) | {
        "summary": str(result.summary(first=1)),
        "modes": plain_table(result.to_frame()),
        "panels": [plain_panel(panel) for panel in result.panels()],
    }
    if model == "density_modes":
        labels = result.labels.to_numpy(float)
        return plain | {"record": modes_record.write(result), "labels": labels}
    return plain | {
        "record": kde_record.write(result),
        "loss": plain_table(result.loss),
        "bandwidth": plain_table(pd.DataFrame([result.bandwidth]).infer_objects()),
        "bandwidth_matrix": result.bandwidth_matrix.flatten(),
    }


def ask(record: Record, question: str, options: Record) -> Any:
    """Call a method of a stored result, and flatten its answer."""
    options = read_options(options)
    if record["model"] in ("modes", "kde"):
        read: Any = modes_record.read if record["model"] == "modes" else kde_record.read
        return plain_answer(getattr(read(record), question)(**options))
    fit = curve_record.read(record)
    if "region" in options:
        options["region"] = _region(options["region"], fit.data.axis)
    if "regions" in options:
        options["regions"] = [_region(region, fit.data.axis) for region in options["regions"]]
    for name in options.keys() & {"at", "reference", "a", "b"}:
        points = on_axis(options[name], fit.data.axis)
        options[name] = points if name == "at" or len(points) != 1 else points[0]
    if record["model"] == "difference" and question == "curve":
        return plain_answer(difference_table(fit, **options))
    if question == "panel":
        return plain_panel(PHRegressionResults(fit)._fit_panel(**options))
    answer = getattr(PHRegressionResults(fit), question)(**options)
    if question == "compare_sizer":
        return plain_answer(answer) | {"map": plain_table(answer.map.to_frame())}
    return plain_answer(answer)


def predict(
    record: Record,
    columns: list[Any],
    levels: Any = (),
    exposure: Any = 1,
    alpha: Any = None,
    shape: Any = None,
) -> Any:
    """Evaluate a stored curve or density at new rows; with `alpha`, a table with intervals.

    Levels count from 1, and 0 is missing.
    """
    values = np.column_stack(columns)
    if record["model"] == "kde":
        result = kde_record.read(record)
        return result.pdf(
            pd.DataFrame(dict(enumerate(map(on_axis, values.T, result._sample.axes))))
        )
    fit = curve_record.read(record)
    x = fit.data.axis.encode(pd.Series(on_axis(values[:, 0], fit.data.axis)), allow_missing=True)
    codes = [None if own is None else np.atleast_1d(own).astype(int) - 1 for own in levels]
    exposure = pd.Series(exposure, range(1, len(x) + 1), float, "exposure")
    rows = x, values[:, 1:] if len(columns) > 1 else None, codes, read_new_exposure(exposure)
    if alpha is None:
        return fit.predict(*rows, shaped(fit, shape))
    return plain_table(pd.DataFrame(predictions(fit, *rows, check_alpha(alpha))))


def regression_data(tables: list[Record]) -> RegressionData:
    """Validate the rows of a model frame, or of one for each imputed table."""
    return RegressionData.of_tables([_table(own) for own in tables])


def _table(data: Record) -> RegressionData:
    x = from_seconds(data["x"], data["kind"], data.get("zone"))
    if data["kind"] == "level":
        x = LevelAxis(data["variable"], levels=tuple(data["levels"])).decode(x)
    y: Any = np.atleast_1d(data["y"])
    if labels := list(data["labels"]):
        y = pd.Categorical.from_codes(np.nan_to_num(y).astype(int) - 1, labels)
        y = y if data["is_factor"] else y.astype(object)
    coded = data["covariates"]
    exog = pd.DataFrame(dict(enumerate([x, *map(np.atleast_1d, coded["columns"])])))
    exog = exog.set_axis([data["variable"], *coded["names"]], axis=1)
    extras = Extras(
        *(None if (v := data.get(k)) is None else np.atleast_1d(v) for k in Extras._fields)
    )
    absorb = [pd.Series(codes, name=name) for name, codes in dict(data["absorb"]).items()]
    y, weighting = pd.Series(y, name=data["response"]), data.get("weighting")
    return with_roles(
        read_arrays(y, exog, extras, absorb, data["family"], "drop", weighting, data.get("strata")),
        coded,
    )


def with_roles(data: RegressionData, covariates: Record) -> RegressionData:
    """Say which term each of the covariates' columns belongs to."""
    owners = checks.pieces(covariates["owners"])
    mentioned = (name for term in owners for piece in term for name in sorted(piece.variables))
    return replace(
        data,
        flexibility=flexibility_of(owners),
        adjusted_for=tuple(dict.fromkeys(mentioned)),
        terms=labels_of(owners),
    )


def read_options(options: Any, axis: Axis | None = None) -> Record:
    """R sends 999 as a double, an empty list for no options, and seconds for a span of time."""
    ready = {name: value for name, value in dict(options).items() if value is not None}
    for name, value in ready.items():
        if name in _WHOLE_NUMBERS.split() and isinstance(value, float) and value.is_integer():
            ready[name] = int(value)
        elif name in ("bandwidth", "neighborhood") and axis is not None and axis.unit:
            ready[name] = pd.Timedelta(seconds=value)
    return ready


def _region(ends: Any, axis: Axis) -> tuple[Any, ...]:
    return tuple(on_axis(end, axis).tolist()[0] if np.isfinite(end) else None for end in ends)


def _common(result: Any) -> Record:
    return {
        "method": result.method,
        "nobs": result.nobs,
        "barcode": plain_table(result.barcode().to_dict()),
    }


def plain_fit(fit: Fit) -> Record:
    """All that R keeps of a fit."""
    result = PHRegressionResults(fit)
    return _common(result) | {
        "summary": str(result.summary()),
        "alpha": result.alpha,
        "family": result.family,
        "absorbed": {f.name: f.levels.to_numpy(float, copy=True) for f in fit.data.absorbed},
        "dropped": {f.name: f.dropped.to_numpy(float, copy=True) for f in fit.data.absorbed},
        "used": np.array(fit.data.index, float),
        **doubles(fitted=fit.fitted(), residuals=fit.residuals()),
        "cov_type": result.cov_type,
        "bandwidth": plain_table({"bandwidth": pd.Index([result.bandwidth])}),
        "monotonicity": plain_answer(result.monotonicity()),
        "convexity": plain_answer(result.convexity()),
        "modality": plain_answer(result.modality()),
        "coefficients": plain_table(result.coefficients().reset_index()),
        "hazards": None if fit.data.exit is None else plain_answer(result.proportional_hazards()),
        "curve": plain_table(result.derivative()),
        "band": plain_table(result.curve()) if fit.has_sizes else None,
        "certified": plain_table(fit.certified_barcode().to_dict()) if fit.has_sizes else None,
        "panels": {name: plain_panel(panel) for name, panel in panels(fit).items()},
        "record": curve_record.write(fit),
    }


def plain_answer(answer: Any) -> Record:
    """An answer's table, with whichever of the scalar attributes it has."""
    if isinstance(answer, pd.DataFrame):
        return {"table": plain_table(answer.reset_index() if answer.index.name else answer)}
    names = "estimate lower upper verdict statement pvalue n_peaks n_valleys z radius alpha method"
    names += " notes derivative slopes step"
    plain = {name: getattr(answer, name) for name in names.split() if hasattr(answer, name)}
    is_plain = str, int, float, tuple, list
    plain = {name: value for name, value in plain.items() if isinstance(value, is_plain)}
    table = (
        answer.evidence
        if hasattr(answer, "evidence")
        else getattr(answer, "centre", answer).to_frame()
    )
    return plain | {"table": plain_table(table)}
