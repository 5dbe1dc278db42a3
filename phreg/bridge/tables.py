"""Tables and times on their way to and from R. Times travel as seconds."""

from typing import Any

import numpy as np
import pandas as pd

from phreg._arrays import doubles
from phreg.figures.panel import Panel
from phreg.inputs.axis import Axis

_KINDS = {"M": "time", "m": "duration", "b": "logical", "i": "integer", "f": "double"}


def plain_table(table: pd.DataFrame | dict[str, Any]) -> dict[str, Any]:
    """The names, kinds and values of the columns. Only doubles and text cross over."""
    names, columns = zip(
        *((str(name), _plain_column(own)) for name, own in table.items()), strict=True
    )
    kinds, values = map(list, zip(*columns, strict=True))
    return {"names": list(names), "kinds": kinds, "columns": values}


def _plain_column(values: Any) -> tuple[str, Any]:
    kind = _KINDS.get(values.dtype.kind, "text")
    if kind in ("double", "logical", "integer"):
        return kind, np.array(getattr(values, "array", values), float)
    column = pd.Series(values)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        kind, column = "level", column.cat.codes.where(column.notna()) + 1
    if kind == "text":
        return kind, list(map(str, column))
    if kind == "time":
        column = column - pd.Timestamp(0, tz=column.dt.tz).as_unit("us")
    if kind in ("time", "duration"):
        column = column.dt.total_seconds()
    return kind, column.to_numpy(float, na_value=np.nan, copy=True)


def plain_panel(panel: Panel) -> dict[str, Any]:
    """A panel whose layers are plain tables, with x in the variable's own terms."""
    layers, axis = [], Axis(panel.axis.name) if panel.axis.levels else panel.axis
    for layer in panel.layers:
        table = {k: axis.decode(v) if k[0] == "x" else v for k, v in layer.columns.items()}
        style = {"mark": layer.mark, "colour": layer.colour, "label": layer.label}
        layers.append(style | {"table": plain_table(table)})
    labels = {"title": panel.title, "x_label": panel.x_label, "y_label": panel.y_label}
    limits = doubles(y_limits=panel.y_limits)
    if ticks := panel.ticks:
        limits["x_ticks"] = doubles(at=list(ticks)) | {"labels": list(ticks.values())}
    if rows := panel.rows:
        limits["rows"] = doubles(at=list(rows)) | {"labels": list(rows.values())}
    if panel.x_limits is not None:
        limits["x_limits"] = plain_table({"x": axis.decode(panel.x_limits)})
    return labels | limits | {"y_ticks": panel.y_ticks, "log_y": panel.log_y, "layers": layers}


def from_seconds(values: Any, kind: str, zone: Any = None) -> Any:
    """Rebuild a column of the kind "time" or "duration"; other kinds are numbers already."""
    values = np.atleast_1d(np.asarray(values, float))
    if kind not in ("time", "duration"):
        return values
    durations = pd.to_timedelta(np.round(values * 1e6).astype("timedelta64[us]"))
    if kind == "duration":
        return durations
    times = durations + pd.Timestamp(0).as_unit("us")
    return times.tz_localize("UTC").tz_convert(zone) if zone else times


def on_axis(values: Any, axis: Axis) -> Any:
    """Rebuild values of a fitted curve's variable."""
    if axis.levels:
        return axis.decode(np.atleast_1d(values))
    kind = (
        "double"
        if axis.unit is None
        else "duration"
        if isinstance(axis.origin, pd.Timedelta)
        else "time"
    )
    return from_seconds(values, kind, getattr(axis.origin, "tz", None))
