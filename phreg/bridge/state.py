"""Results as nested dicts of doubles and text, which R can save.

Users keep these with saveRDS, so the names of the classes below and of their fields are a stored
format. Changing one takes a new `FORMAT`, and a migration from the old in `restore`.
"""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from phreg.inputs.axis import Axis
from phreg.inputs.regression import ArrayDesign, RegressionData
from phreg.inputs.sample import Sample
from phreg.kde.bumps import Bumps
from phreg.kde.loss import Loss
from phreg.kde.paper import Objective
from phreg.kde.results import TopologicalKDEResults
from phreg.modes.found import Found
from phreg.modes.results import DensityModesResults
from phreg.regression.curve import Ground, SlopeCurve
from phreg.regression.multiscale import Coefficients, MultiscaleFit
from phreg.regression.multiscale_results import MultiscaleResults
from phreg.regression.paper import PaperResults
from phreg.regression.signs import Claims
from phreg.smoothing.cells import Cells, Rows

FORMAT = 1
_CLASSES = {
    cls.__name__: cls
    for group in (
        (Axis, ArrayDesign, RegressionData, Cells, Rows, Ground, SlopeCurve, Claims),
        (Coefficients, MultiscaleFit, MultiscaleResults, PaperResults),
        (Sample, Found, DensityModesResults, Bumps, Loss, Objective, TopologicalKDEResults),
    )
    for cls in group
}


def store(value: Any) -> Any:
    """Turn a result, or any part of one, into plain values."""
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"type": type(value).__name__} | {name: store(part) for name, part in parts.items()}
    if isinstance(value, np.ndarray):
        values, shape = value.astype(float).ravel(), np.array(value.shape, float)
        return {"type": "array", "kind": value.dtype.kind, "shape": shape, "values": values}
    if isinstance(value, tuple | list):
        return {"type": "items"} | {str(k): store(item) for k, item in enumerate(value)}
    if isinstance(value, pd.Index):
        return {"type": "rows", "count": len(value)}
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        zone = getattr(value, "tz", None)
        return {"type": type(value).__name__, "text": value.isoformat(), "zone": zone and str(zone)}
    return value.item() if isinstance(value, np.generic) else value


def restore(stored: Any) -> Any:
    """Undo `store`."""
    if not isinstance(stored, dict):
        return stored
    parts = {name: restore(part) for name, part in stored.items() if name != "type"}
    match stored["type"]:
        case "array":
            dtype = {"f": float, "i": int, "b": bool}[parts["kind"]]
            return np.array(parts["values"], dtype).reshape(np.asarray(parts["shape"], int))
        case "items":
            return tuple(parts.values())
        case "rows":
            return pd.RangeIndex(parts["count"])
        case "Timestamp":
            time = pd.Timestamp(parts["text"])
            return time.tz_convert(parts["zone"]) if parts["zone"] else time
        case "Timedelta":
            return pd.Timedelta(parts["text"])
        case name:
            return _CLASSES[name](**parts)
