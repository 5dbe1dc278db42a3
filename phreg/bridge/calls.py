"""The functions that R calls. R has evaluated the formula, and sends doubles."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from phreg import DensityModes, PHRegression, TopologicalKDE
from phreg.bridge.state import FORMAT, restore, store
from phreg.bridge.tables import from_seconds, on_axis, plain_table
from phreg.inputs.axis import Axis
from phreg.inputs.regression import RegressionData, read_arrays
from phreg.regression.compare import fit_groups
from phreg.regression.results import PHRegressionResults
from phreg.report.densities import view_limits

Plain = dict[str, Any]
_WHOLE_NUMBERS = {
    "rng",
    "bins",
    "thickening",
    "grid_size",
    "steps",
    "derivative",
    "grid_length",
    "dimension",
    "n_jobs",
}


def regression(data: Plain, options: Plain) -> Plain:
    """Fit one curve."""
    rows = _regression_data(data)
    return _regression(PHRegression._of(rows).fit(**_options(options, rows.axis)))


def comparison(whole: Plain, groups: list[Plain], labels: Any, by: str, options: Plain) -> Plain:
    """Fit a curve to each group."""
    axis = _regression_data(whole).axis
    readers = {
        str(label): (np.size(group["y"]), partial(_regression_data, group, axis))
        for label, group in zip(np.atleast_1d(labels), groups, strict=True)
    }
    result = fit_groups(readers, (by,), int(whole["n_dropped"]), **_options(options, axis))
    return {
        "format": FORMAT,
        "summary": str(result.summary()),
        "table": plain_table(result.to_frame()),
        "distances": result.distances.to_numpy().flatten(),
        "fits": [_regression(fit) for fit in result.values()],
    }


def density(model: str, columns: list[Any], names: Any, options: Plain) -> Plain:
    """Fit "density_modes" or "topological_kde"."""
    sample = pd.DataFrame(np.column_stack(columns), columns=np.atleast_1d(names))
    builder: Any = DensityModes if model == "density_modes" else TopologicalKDE
    result = builder(sample).fit(**_options(options))
    plain = _common(result) | {
        "summary": str(result.summary(first=1)),
        "modes": plain_table(result.to_frame()),
        "limits": view_limits(result._sample.values, result.locations).flatten(),
    }
    axes, values = result._grid()
    plain["grid"] = {
        "axes": [axis.copy() for axis in axes],
        "values": values.flatten("F").astype(float),
    }
    if model == "density_modes":
        return plain | {"labels": result.labels.to_numpy(float)}
    return plain | {
        "loss": plain_table(result.loss),
        "bandwidth_matrix": result.bandwidth_matrix.flatten(),
    }


def ask(state: Plain, question: str, options: Plain) -> Any:
    """Call a method of a stored result, and flatten its answer."""
    result, options = restore(state), _options(options)
    if "region" in options:
        options["region"] = _region(options["region"], result._data.axis)
    if "regions" in options:
        options["regions"] = [_region(region, result._data.axis) for region in options["regions"]]
    return _plain_answer(getattr(result, question)(**options))


def predict(state: Plain, columns: list[Any]) -> Any:
    """Evaluate a stored curve or density at new rows."""
    result = restore(state)
    if not isinstance(result, PHRegressionResults):
        return result.pdf(np.column_stack(columns))
    values = [on_axis(columns[0], result._data.axis), *map(np.atleast_1d, columns[1:])]
    return result.predict(pd.DataFrame(dict(enumerate(values)))).to_numpy(copy=True)


def _regression_data(data: Plain, axis: Axis | None = None) -> RegressionData:
    names = np.atleast_1d(data["names"])
    x = from_seconds(data["columns"][0], data["kind"], data.get("zone"))
    exog = pd.DataFrame(dict(enumerate([x, *map(np.atleast_1d, data["columns"][1:])])))
    y = pd.Series(np.atleast_1d(data["y"]), name=data["response"])
    weights, groups = (
        None if data.get(k) is None else np.atleast_1d(data[k]) for k in ("weights", "groups")
    )
    return read_arrays(y, exog.set_axis(names, axis=1), weights, groups, "drop", axis)


def _options(options: Any, axis: Axis | None = None) -> Plain:
    """R sends 999 as a double, an empty list for no options, and seconds for a span of time."""
    ready = {name: value for name, value in dict(options).items() if value is not None}
    for name, value in ready.items():
        if name in _WHOLE_NUMBERS and isinstance(value, float) and value.is_integer():
            ready[name] = int(value)
        elif name in ("bandwidth", "neighborhood") and axis is not None and axis.unit:
            ready[name] = pd.Timedelta(seconds=value)
    return ready


def _region(ends: Any, axis: Axis) -> tuple[Any, ...]:
    return tuple(on_axis(end, axis).tolist()[0] if np.isfinite(end) else None for end in ends)


def _common(result: Any) -> Plain:
    return {
        "format": FORMAT,
        "method": result.method,
        "nobs": result.nobs,
        "barcode": plain_table(result.barcode().to_frame()),
        "state": store(result),
    }


def _regression(result: PHRegressionResults) -> Plain:
    curve = result.derivative().assign(
        fit=result._level(result._curve.x), piece=result._curve.piece
    )
    turns = np.array([turn.location for turn in result._turns(result._range)])
    points = pd.DataFrame({"x": result._data.axis.decode(result._data.x), "y": result._adjusted_y})
    return _common(result) | {
        "summary": str(result.summary()),
        "alpha": result.alpha,
        "cov_type": result.cov_type,
        "slope_name": result._slope_name,
        "bandwidth": plain_table(pd.DataFrame({"bandwidth": [result.bandwidth]})),
        "monotonicity": _plain_answer(result.monotonicity()),
        "convexity": _plain_answer(result.convexity()),
        "modality": _plain_answer(result.modality()),
        "turn_heights": result._level(turns),
        "coefficients": plain_table(result.coefficients().reset_index()),
        "curve": plain_table(curve),
        "points": plain_table(points),
    }


def _plain_answer(answer: Any) -> Plain:
    """An answer's table, with whichever of the scalar attributes it has."""
    if isinstance(answer, pd.DataFrame):
        return {"table": plain_table(answer)}
    names = "verdict statement n_peaks n_valleys z radius alpha method notes derivative"
    plain = {name: getattr(answer, name) for name in names.split() if hasattr(answer, name)}
    table = answer.evidence if "verdict" in plain else getattr(answer, "centre", answer).to_frame()
    return plain | {"table": plain_table(table)}
