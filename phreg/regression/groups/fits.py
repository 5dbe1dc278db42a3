"""Fitting each group at its share of alpha."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from phreg.figures.panel import Panel
from phreg.inputs.columns import CannotFit
from phreg.inputs.options import check_alpha
from phreg.inputs.regression import RegressionData
from phreg.regression.display.panels import View, view_panel
from phreg.regression.fit import Fit
from phreg.regression.methods import fit_curve
from phreg.report.progress import with_progress

_MOST_PANELS = 24


@dataclass(frozen=True, eq=False)
class GroupFits:
    """For each group, its fit or the reason that it has none."""

    by: tuple[str, ...]
    alpha: float
    outcomes: dict[Any, Fit | str]
    sizes: dict[Any, int]
    n_unassigned: int

    @cached_property
    def fitted(self) -> dict[Any, Fit]:
        return {key: fit for key, fit in self.outcomes.items() if not isinstance(fit, str)}

    def fit_of(self, group: Any) -> Fit:
        outcome = self.outcomes.get(group, "No such group is in the data.")
        if isinstance(outcome, str):
            raise KeyError(f"Group {group!r} has no fit. {outcome}")
        return outcome

    def panels(self, groups: Sequence[Any] | None = None) -> list[Panel]:
        """One panel a group, for shared axes."""
        shown = list(self.fitted)[:_MOST_PANELS] if groups is None else groups
        fits = [self.fit_of(group) for group in shown]
        middle = np.median(np.concatenate([fit.data.x for fit in fits]))
        nearest = [fit.data.x[np.abs(fit.data.x - middle).argmin()] for fit in fits]
        views = [
            View.of(fit, (middle if fit.has_data_at(middle) else own) if fit.link.ratio else None)
            for fit, own in zip(fits, nearest, strict=True)
        ]
        y_range = np.quantile([view.y_range for view in views], [0, 1])
        return [view_panel(v, group_name(g), y_range) for v, g in zip(views, shown, strict=True)]


def group_name(group: Any) -> str:
    """Write a group's key."""
    return ", ".join(map(str, group)) if isinstance(group, tuple) else str(group)


def fit_groups(
    readers: Mapping[Any, tuple[int, Callable[[], RegressionData]]],
    by: tuple[str, ...],
    n_unassigned: int,
    alpha: float = 0.05,
    n_jobs: int | None = None,
    progress: bool = True,
    **options: Any,
) -> GroupFits:
    """Fit groups, each given by its size and a function that validates its rows."""
    from joblib import Parallel, delayed

    alpha = check_alpha(alpha)
    if options.get("method") == "paper":
        raise ValueError("method='paper' has no error rate to hold over groups. Use the default.")
    if isinstance(options.get("rng"), np.random.Generator):
        options["rng"] = int(options["rng"].integers(1 << 62))  # the same for any n_jobs
    outcomes: dict[Any, Any] = {key: _or_reason(read) for key, (_, read) in readers.items()}
    ready = {key: data for key, data in outcomes.items() if not isinstance(data, str)}
    fits = Parallel(n_jobs, return_as="generator")(
        delayed(_or_reason)(partial(fit_curve, data), alpha=alpha / len(ready), **options)
        for data in ready.values()
    )
    outcomes.update(zip(ready, with_progress(fits, len(ready), "Fitting", progress), strict=True))
    if all(isinstance(outcome, str) for outcome in outcomes.values()):
        key, reason = next(iter(outcomes.items()))
        raise ValueError(f"No group can be fitted. In group {key!r}: {reason}")
    sizes = {key: size for key, (size, _) in readers.items()}
    return GroupFits(by, alpha, outcomes, sizes, n_unassigned)


def _or_reason(step: Callable[..., Any], **options: Any) -> Any:
    """Take a step for one group, or say why its rows are not enough."""
    try:
        return step(**options)
    except CannotFit as error:
        return str(error)
