"""Refusing covariates and factors whose effects the data cannot give."""

import numpy as np

from phreg._arrays import Floats, run_starts
from phreg.inputs.columns import CannotFit
from phreg.regression.data import RegressionData
from phreg.regression.families.base import WIDEST_ETA, Family
from phreg.regression.families.levels import Levels
from phreg.regression.working.knots import FEWEST_PER_BLOCK
from phreg.regression.working.pilot import Pilot
from phreg.regression.working.sweep import EFFECT_SD, Nuisance, Sweep
from phreg.smoothing.cells import Rows
from phreg.smoothing.residuals import squared_residuals

_SINGULAR = 1e-9


def refuse_collinear(
    data: RegressionData, family: Family, rows: Rows, centred: Floats, nuisance: Nuisance
) -> None:
    """Check the covariates against each other, the curve and the absorbed factors."""
    names, x_name, outcome = data.covariate_names, data.axis.name, family.outcome
    knots = nuisance.knots
    n_columns = len(names) + sum(max(df - 1, 0) for df in data.flexibility)
    if len(rows) - len(knots) - n_columns < (0 if family.linked else 2):
        raise CannotFit(
            f"{len(rows)} rows are too few for a curve and {n_columns} coefficients. "
            "Use fewer covariates or levels."
        )
    if sum(codes.max() for codes in outcome.others) > family.most_levels():
        raise CannotFit(
            "The absorbed levels hold too few events each, and estimating them would inflate every "
            "ratio. Absorb one factor, with one weight a level, or leave family out."
        )
    others = f"the curve in {x_name!r}"
    sweep = Sweep(nuisance.plain([]), centred, rows.w, None)
    for j, name in enumerate(names):
        if (centred[:, j] == centred[0, j]).all():
            raise CannotFit(f"{name!r} is constant, and the curve holds the intercept. Remove it.")
        covariate = Rows(rows.x, centred[:, j], rows.weight)
        if _follows_x(covariate, sweep.information[j, j], sweep.squares[j]):
            raise _collinear([name], others)
    if outcome.sets is not None:
        levels = Levels(outcome.sets, rows.w)
        sweep = Sweep(nuisance.plain(outcome.others), centred, rows.w, levels)
        others = "the absorbed " + " and ".join(repr(factor.name) for factor in data.absorbed)
        line, k = knots - np.average(rows.x, None, rows.w), len(knots)
        if line @ sweep.gram[:k, :k] @ line < 1e-6 * line @ sweep.line_gram @ line:
            raise _collinear([x_name], others)
    strength, directions = np.linalg.eigh(
        sweep.information / np.sqrt(np.outer(sweep.squares, sweep.squares))
    )
    if (strength < _SINGULAR).any():
        raise _collinear(
            [names[j] for j in np.flatnonzero(np.abs(directions[:, 0]) > 0.01)], others
        )


def drifting(centred: Floats, pilot: Pilot) -> int | None:
    """A covariate whose coefficient still moves η, though the likelihood has stopped rising."""
    q = centred.shape[1]
    reach = np.ptp(centred, axis=0)
    is_unbounded = np.sqrt(pilot.sweep.inverse.diagonal()[:q].clip(0)) * reach > EFFECT_SD
    drift = np.abs(pilot.step.columns[:q]) * reach * is_unbounded
    if not pilot.converged:
        drift = np.abs(pilot.solution.columns[:q]) * reach / WIDEST_ETA
    return int(drift.argmax()) if (drift > 0.5).any() else None


def refuse_separation(data: RegressionData, centred: Floats, pilot: Pilot) -> None:
    """A coefficient that keeps drifting is on its way to infinity."""
    if (j := drifting(centred, pilot)) is not None:
        raise CannotFit(
            f"{data.covariate_names[j]!r} separates {data.response!r}: at some of its "
            "values the outcome never varies, so its coefficient is infinite. Remove it, or merge "
            "its rare levels."
        )
    if not pilot.converged:
        raise CannotFit(
            f"The model of {data.response!r} does not converge. Use fewer covariates, or check "
            "them and the weights for extreme values."
        )


def _follows_x(covariate: Rows, left: float, spread: float) -> bool:
    """Whether a covariate is a smooth function of x, apart from a step or two."""
    if left > 0.1 * spread:
        return False
    if np.count_nonzero(covariate.y != np.median(covariate.y)) < FEWEST_PER_BLOCK:
        return False  # a rare level
    points = covariate.merge_ties() if covariate.is_function_of_x() else covariate
    if len(run_starts(points.x)) < FEWEST_PER_BLOCK and points is not covariate:
        return True
    roughness = np.sort(squared_residuals(points).squares)[:-4].sum()
    return bool(roughness <= 0.05 * left or left < _SINGULAR * spread)


def _collinear(names: list[str], others: str) -> CannotFit:
    listed = ", ".join(map(repr, names[:5])) + (", ..." if len(names) > 5 else "")
    subject = f"{listed} is" if len(names) == 1 else f"{listed} are"
    return CannotFit(
        f"{subject} collinear with {'each other or with ' * (len(names) > 1)}{others}, so their "
        "effects cannot be told apart. Remove a covariate. Pass fixed effects as absorb=, or "
        "clusters that each have one x as groups=."
    )
