"""Fitting each group at its share of alpha."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from phreg._arrays import Ints, members_of
from phreg.inputs.columns import CannotFit
from phreg.inputs.design import ArrayDesign
from phreg.inputs.imputed import unlike
from phreg.inputs.options import check_alpha
from phreg.regression.data import RegressionData
from phreg.regression.default.fit import MultiscaleFit
from phreg.regression.default.steps import draw_seed
from phreg.regression.fit import Fit
from phreg.regression.groups.joint import Joint, Pair
from phreg.regression.groups.matching import NoOverlap
from phreg.regression.methods import fit_curve
from phreg.regression.working.panel import with_units_as_clusters
from phreg.report.progress import in_parallel

# Gives a group, at some of all the groups' rows, the covariates' columns that suit its levels.
Recoder = Callable[[RegressionData, Ints], RegressionData]


@dataclass(frozen=True, eq=False)
class Grouped:
    """The rows of all groups, and each group's number of rows before any were dropped.

    The groups are the first absorbed factor of `whole`, whose levels are positions in `sizes`.
    """

    by: tuple[str, ...]
    sizes: dict[Any, int]
    n_unassigned: int
    whole: RegressionData

    @cached_property
    def codes(self) -> dict[Any, int]:
        """The code of each group that has usable rows."""
        keys, levels = list(self.sizes), self.whole.absorbed[0].levels
        return {keys[int(position)]: code for code, position in enumerate(levels)}

    @cached_property
    def of_row(self) -> list[Ints]:
        """Each row's code, in each table."""
        levels, found = self.whole.absorbed[0].levels, []
        for number, table in enumerate(self.whole.tables, 1):
            own = table.absorbed[0]
            if len(levels.symmetric_difference(own.levels)):
                raise unlike(number, "has other groups than the first")
            found.append(levels.get_indexer(own.levels)[own.codes])
        return found

    @cached_property
    def tables(self) -> list[RegressionData]:
        """Those of `whole`, without the groups."""
        return [replace(own, absorbed=own.absorbed[1:]) for own in self.whole.tables]

    @cached_property
    def _members(self) -> list[list[Ints]]:
        return [members_of(codes) for codes in self.of_row]

    def read(self, group: Any, recoders: Sequence[Recoder]) -> RegressionData:
        """One group's rows."""
        tables = []
        for table, members, recode in zip(self.tables, self._members, recoders, strict=True):
            rows = members[self.codes[group]] if group in self.codes else np.empty(0, int)
            own = replace(table.take(rows), n_dropped=max(self.sizes[group] - len(rows), 0))
            tables.append(recode(own.checked(), rows))
        return RegressionData.of_tables(tables)


@dataclass(frozen=True, eq=False)
class GroupFits:
    """For each group, its fit or the reason that it has none, and the `pairs` compared so far."""

    grouped: Grouped
    alpha: float
    outcomes: dict[Any, Fit | str]
    cov_type: str
    seed: int
    n_jobs: int | None
    progress: bool
    pairs: dict[tuple[Any, Any], Pair] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        grouped: Grouped,
        outcomes: dict[Any, Fit | str],
        alpha: float = 0.05,
        n_jobs: int | None = None,
        progress: bool = True,
        **options: Any,
    ) -> "GroupFits":
        cov_type, seed = options.get("cov_type") or "auto", draw_seed(options.get("rng") or 0)
        return cls(grouped, alpha, outcomes, cov_type, seed, n_jobs, progress)

    @cached_property
    def fitted(self) -> dict[Any, Fit]:
        return {key: fit for key, fit in self.outcomes.items() if not isinstance(fit, str)}

    def fit_of(self, group: Any) -> Fit:
        if (outcome := self.outcomes.get(group)) is None:
            some = ", ".join(map(repr, list(self.outcomes)[:6]))
            outcome = f"No such group is in the data, whose groups include {some}."
        if isinstance(outcome, str):
            raise KeyError(f"Group {group!r} has no fit. {outcome}")
        return outcome

    @cached_property
    def _joint(self) -> Joint:
        tables, groups = [], []
        for table, codes in zip(self.grouped.tables, self.grouped.of_row, strict=True):
            data, rows = table.informative()
            tables.append(with_units_as_clusters(data, self.cov_type))
            groups.append(codes[rows])
        return Joint(RegressionData.of_tables(tables), groups, self.cov_type, self.seed)

    def pair(self, first: Any, second: Any, *, keep: bool = False) -> Pair:
        """Test one fitted group's curve less another's, and perhaps `keep` the result."""
        keys = list(self.grouped.sizes)
        if keys.index(first) > keys.index(second):
            return self.pair(second, first, keep=keep).reversed()
        if (first, second) in self.pairs:
            return self.pairs[first, second]
        try:
            codes = self.grouped.codes[first], self.grouped.codes[second]
            pair = self._joint.pair(*codes, self.alpha)
        except NoOverlap:
            raise self.no_overlap(first, second) from None
        return self.pairs.setdefault((first, second), pair) if keep else pair

    def curve(self, group: Any) -> MultiscaleFit:
        """A fitted group's curve, at the same covariates as the others'."""
        return self._joint.curve(self.grouped.codes[group], self.fit_of(group).alpha)

    def name(self, group: Any) -> str:
        """A group's name in a sentence, where a bare number or truth value would mislead."""
        name = group_name(group)
        is_word = any(map(str.isalpha, name)) and name.lower() not in ("true", "false")
        return name if is_word else f"{', '.join(self.grouped.by)} {name}"

    def no_overlap(self, *groups: Any) -> NoOverlap:
        """The error for groups that share too little of x."""
        axis, ranges = self.grouped.whole.axis, []
        for group in groups:
            extent = self.fitted[group].extent
            ends = " to ".join(axis.show(end, extent[1] - extent[0]) for end in extent)
            ranges.append(f"{group_name(group)!r} runs from {ends}")
        return NoOverlap(
            f"The groups overlap too little in {axis.name!r} to be compared: "
            f"{' and '.join(ranges)}. Compare groups that share a range of it."
        )


def group_name(group: Any) -> str:
    """Write a group's key."""
    return ", ".join(map(str, group)) if isinstance(group, tuple) else str(group)


def fit_groups(
    grouped: Grouped,
    recoders: Sequence[Recoder],
    alpha: float = 0.05,
    n_jobs: int | None = None,
    progress: bool = True,
    **options: Any,
) -> GroupFits:
    """Fit each group on its own rows."""
    alpha = check_alpha(alpha)
    if options.get("method") == "paper":
        raise ValueError("method='paper' has no error rate to hold over groups. Use the default.")
    if isinstance(options.get("rng"), np.random.Generator):
        options["rng"] = int(options["rng"].integers(1 << 62))  # the same for any n_jobs
    outcomes = {key: _or_reason(partial(grouped.read, key, recoders)) for key in grouped.sizes}
    ready = {key: data for key, data in outcomes.items() if not isinstance(data, str)}
    # A design may hold columns of the whole table, which no worker needs.
    bare = (data.each(partial(replace, design=ArrayDesign(()))) for data in ready.values())
    jobs = [
        partial(_or_reason, partial(fit_curve, d, alpha=alpha / len(ready), **options))
        for d in bare
    ]
    for key, fit in zip(ready, in_parallel(jobs, n_jobs, "Fitting", progress), strict=True):
        if not isinstance(fit, str):
            fit = replace(fit, data=replace(fit.data, design=ready[key].design))
        outcomes[key] = fit
    if all(isinstance(outcome, str) for outcome in outcomes.values()):
        key, reason = next(iter(outcomes.items()))
        raise ValueError(f"No group can be fitted. In group {key!r}: {reason}")
    return GroupFits.of(grouped, outcomes, alpha, n_jobs, progress, **options)


def _or_reason(step: Callable[[], Any]) -> Any:
    """Take a step for one group, or say why its rows are not enough."""
    try:
        return step()
    except CannotFit as error:
        return str(error)
