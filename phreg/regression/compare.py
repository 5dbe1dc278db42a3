"""One curve for each group, with the error rate held over all of them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from phreg.inputs.columns import CannotFit, as_column, as_frame, complete_rows, select
from phreg.inputs.formula import caller_names
from phreg.inputs.options import check_alpha
from phreg.inputs.regression import RegressionData, parse_regression, read_formula
from phreg.regression.comparison import CurveComparison
from phreg.regression.model import PHRegression
from phreg.regression.results import PHRegressionResults
from phreg.report.progress import with_progress


def compare_curves(
    formula: str,
    data: Any,
    by: Any,
    *,
    weights: Any = None,
    groups: Any = None,
    missing: str = "drop",
    alpha: float = 0.05,
    n_jobs: int | None = None,
    progress: bool = True,
    **fit_options: Any,
) -> CurveComparison:
    """Fit one curve for each group.

    Parameters
    ----------
    formula, data, weights, groups, missing
        As in `PHRegression.from_formula`.
    by : str or list of str
        The column or columns that define the groups.
    alpha : float
        The chance of any false claim about slope in any group; and likewise for bends. It is
        divided equally among the groups.
    n_jobs : int, optional
        Passed to joblib. Inside ``joblib.parallel_config(backend="dask")`` the fits go to the
        Dask cluster.
    progress : bool
        Show a progress bar when the fits take more than two seconds.
    **fit_options
        Passed to `PHRegression.fit`. Give one ``bandwidth`` to smooth all barcodes alike.

    Returns
    -------
    CurveComparison
    """
    from joblib import Parallel, delayed

    frame, alpha = as_frame(data), check_alpha(alpha)
    if fit_options.get("method") == "paper":
        raise ValueError("method='paper' has no error rate to hold over groups. Use the default.")
    parsed, curve = parse_regression(formula, frame, caller_names())
    names = list(by) if isinstance(by, list | tuple) else [by]
    if not names or not all(map(np.isscalar, names)):
        raise ValueError("by must name a column of the data, or list several.")
    keys = [select(frame, name) for name in names]
    n_unassigned = int((~complete_rows(keys, missing)).sum())
    extras = [
        v if v is None or isinstance(v, str) else as_column(v, name, frame.index)
        for name, v in (("weights", weights), ("groups", groups))
    ]
    axis = read_formula(parsed, curve, frame, extras[0], extras[1], missing).axis
    used = parsed.variables(*parsed.response, *parsed.terms) | {
        v for v in extras if isinstance(v, str)
    }
    frame = frame[list(used)]

    outcomes: dict[Any, Any] = {}
    sizes = {}
    numbered = pd.Series(np.arange(len(frame)), frame.index)
    for key, rows in numbered.groupby(keys if len(keys) > 1 else keys[0], observed=True):
        own = [v.iloc[rows] if isinstance(v, pd.Series) else v for v in extras]
        sizes[key] = len(rows)
        try:
            outcomes[key] = read_formula(
                parsed, curve, frame.iloc[rows], own[0], own[1], missing, axis
            )
        except CannotFit as error:
            outcomes[key] = str(error)

    ready = [key for key, outcome in outcomes.items() if not isinstance(outcome, str)]
    if isinstance(fit_options.get("rng"), np.random.Generator):
        fit_options["rng"] = int(fit_options["rng"].integers(1 << 62))  # the same for any n_jobs
    jobs = (delayed(_fit)(outcomes[key], alpha / len(ready), fit_options) for key in ready)
    fits = Parallel(n_jobs, return_as="generator")(jobs)
    outcomes.update(zip(ready, with_progress(fits, len(ready), "Fitting", progress), strict=True))
    if all(isinstance(outcome, str) for outcome in outcomes.values()):
        key, reason = next(iter(outcomes.items()))
        raise ValueError(f"No group can be fitted. In group {key!r}: {reason}")
    return CurveComparison(tuple(map(str, names)), alpha, outcomes, sizes, n_unassigned)


def _fit(data: RegressionData, alpha: float, options: dict[str, Any]) -> PHRegressionResults | str:
    try:
        return PHRegression._of(data).fit(alpha=alpha, **options)
    except CannotFit as error:
        return str(error)
