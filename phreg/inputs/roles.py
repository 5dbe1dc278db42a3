"""The rules of a regression formula, for both languages: the curve, what is absorbed, what bends.

Each language parses its own syntax. r_bridge/tests/testthat/formulas.csv holds the cases.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

ANY_FLEXIBILITY, STRAIGHT = 0, 1  # any other is a stated number of degrees of freedom

_MOST_DUMMIES = 100
_STATED = re.compile(r"s\((.*), *df *= *([^,]*)\)")
_CLUSTERS = "Pass the clusters as groups=."
_REFUSED_CALLS = {
    r"(te|ti|t2)(?=\([^(]*$)": "Surfaces are not covered. Give each variable its own s().",
    r"cluster|frailty[.\w]*": _CLUSTERS,
    "ridge": "Penalised terms are not covered. Enter its variables as plain covariates.",
    "tt": "Effects that change with time are not covered. Split the rows into periods.",
}


class Piece(NamedTuple):
    """One factor of a term as the user wrote it, and the columns that it mentions."""

    label: str
    variables: frozenset[Any]

    @property
    def is_stratum(self) -> bool:
        return bool(re.match(r"(\w+::)?strata\(", self.label))

    @property
    def df(self) -> int:
        """That which s() states."""
        if not (stated := _STATED.fullmatch(self.label)):
            return ANY_FLEXIBILITY
        if not re.fullmatch(r"[1-9]\d*", stated[2]):
            raise ValueError(
                f"Cannot use {self.label!r}. Write a whole number: df=1, or k=2 in R, is straight."
            )
        return int(stated[2])


Terms = Sequence[Sequence[Piece]]


def curve_of(terms: Terms) -> Piece:
    """The first piece in a plain s(), or else the first. Refuses what is not an additive curve."""
    pieces = [piece for term in terms for piece in term]
    for piece in pieces:
        _refuse_foreign(piece)
    marked = [piece for piece in pieces if piece.label.startswith("s(") and not piece.df]
    curve = [*marked, *(piece for piece in pieces if not piece.is_stratum), None][0]
    if curve is None:
        raise ValueError("The formula needs a variable beside strata(), as in y ~ x + strata(g).")
    if curve.df:
        raise ValueError(
            f"The curve's own s() takes no options, as all its scales are tested. Drop them from "
            f"{curve.label!r}, or put the curve's variable first."
        )
    for term in terms:
        if len(term) > 1 and any(piece.is_stratum or piece.df for piece in term):
            raise ValueError("strata() and s(df=) cannot interact. Give each a term of its own.")
        if len(term) > 1 and (curve in term or frozenset() < curve.variables <= _variables(term)):
            raise ValueError(
                f"{':'.join(piece.label for piece in term)!r} is an interaction with the curve's "
                "variable. For one curve per group, use compare_curves(formula, data, by=...)."
            )
    return curve


def absorbed_terms(terms: Terms, n_levels: Sequence[int]) -> list[int]:
    """The positions of the factors of too many levels for dummies, unless they interact."""
    mentions = [name for term in terms for name in _variables(term)]
    return [
        k
        for k, term in enumerate(terms)
        if n_levels[k] > _MOST_DUMMIES
        and len(term) == 1
        and all(mentions.count(name) == 1 for name in _variables(term))
    ]


def flexibility_of(owners: Terms) -> tuple[int, ...]:
    """That of each term's column. A product is straight, as is what the user has shaped."""
    alone = [_variables(term) for term in owners if len(term) == 1]
    return tuple(
        STRAIGHT if len(term) > 1 or alone.count(_variables(term)) > 1 else term[0].df
        for term in owners
    )


def labels_of(terms: Terms) -> tuple[str, ...]:
    """Each term as output names it."""
    return tuple(":".join(unmarked(piece.label) for piece in term) for term in terms)


def unmarked(label: str) -> str:
    """A piece's label without its s()."""
    found = _STATED.fullmatch(label) or re.fullmatch(r"s\((.*)\)", label)
    return found[1] if found else label


def _variables(term: Sequence[Piece]) -> frozenset[Any]:
    return frozenset().union(*(piece.variables for piece in term))


def _refuse_foreign(piece: Piece) -> None:
    code = piece.label
    for name in sorted(map(str, piece.variables), key=len, reverse=True):
        code = code if name.isidentifier() else code.replace(name, "_")
    if "|" in _outermost(code):
        raise ValueError(f"Random effects are not used. {_CLUSTERS} For fixed effects use absorb=.")
    if code.startswith("s(") and "," in _outermost(unmarked(code)):
        raise ValueError(
            "s() marks the curve, and takes no options but a covariate's df. Leave the others out. "
            "For a random effect, pass its labels as groups=."
        )
    for names, advice in _REFUSED_CALLS.items():
        if re.match(rf"(\w+::)?({names})\(", code):
            raise ValueError(f"Cannot use {piece.label!r}. {advice}")


def _outermost(code: str) -> str:
    """The code that lies in no bracket."""
    while (shorter := re.sub(r"[(\[][^()\[\]]*[)\]]", "", code)) != code:
        code = shorter
    return code
