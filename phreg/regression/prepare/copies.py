"""Rows that a join or a double entry has copied, which are no further evidence."""

import numpy as np

from phreg._arrays import Bools, Floats, run_starts

_FEWEST_ORIGINALS = 20
_MOST_ROWS_CHECKED = 20_000


def originals(x: Floats, y: Floats, others: list[Floats]) -> Bools | None:
    """Mark one of each set of identical sorted rows, if chance cannot explain their number.

    Returns None if there is no sign of copying, as for counts, where equal rows are natural.
    """
    head = x.searchsorted(x[_MOST_ROWS_CHECKED]) if len(x) > _MOST_ROWS_CHECKED else len(x)
    ties = np.diff(run_starts(x[:head]), append=head)
    if len(ties) < _FEWEST_ORIGINALS or len(ties) > 0.95 * head:
        return None
    order, is_first = _sorted_firsts([column[:head] for column in (*others, y, x)])
    copies = np.diff(np.flatnonzero(is_first), append=head)
    repeats = np.unique(y[order[is_first]], return_counts=True)[1]
    chance = (repeats @ (repeats - 1) + 1) / len(copies) ** 2
    if len(copies) > 0.95 * head or copies @ (copies - 1) < 10 * chance * (ties @ (ties - 1)):
        return None
    order, is_first = _sorted_firsts([*others, y, x])
    keep = np.zeros(len(x), bool)
    keep[order[is_first]] = True
    return keep


def _sorted_firsts(columns: list[Floats]) -> tuple[np.ndarray, Bools]:
    order = np.lexsort(columns)
    differs = np.any([np.diff(column[order]) != 0 for column in columns], axis=0)
    return order, np.append(True, differs)
