"""One summary layout for every result, as text, HTML or LaTeX."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

WIDTH = 78
_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"∞": r"$\infty$", "*": "{*}", '"': "''"}
)


@dataclass(frozen=True)
class Table:
    """Rows of text. The first `n_left` columns are aligned left, the others right."""

    rows: Sequence[Sequence[str]]
    headers: Sequence[str] | None = None
    n_left: int = 1

    @classmethod
    def of_facts(cls, facts: dict[str, str]) -> Table:
        """Lay out labelled values in two columns."""
        pairs = [(f"{label}:", value) for label, value in facts.items()]
        half = (len(pairs) + 1) // 2
        rows = zip_longest(pairs[:half], pairs[half:], fillvalue=("", ""))
        return cls([(*left, *right) for left, right in rows], n_left=4)

    @classmethod
    def of_first(cls, most: int, rows: list[list[str]], headers: list[str], rest: str) -> Table:
        """Show at most `most` rows, and say where the others are."""
        if len(rows) > most:
            more = f"{len(rows) - most + 1:,} more: see {rest}"
            rows = [*rows[: most - 1], [more] + [""] * (len(headers) - 1)]
        return cls(rows, headers)

    def as_latex(self) -> str:
        """Render as one booktabs table."""
        aligns = ("l" * self.n_left).ljust(len(self.rows[0]), "r")
        head, body = (
            [" & ".join(map(_escape_latex, row)) + r" \\" for row in rows]
            for rows in ([self.headers] if self.headers else [], self.rows)
        )
        lines = [r"\toprule", *head, *[r"\midrule"] * len(head), *body, r"\bottomrule"]
        opening = rf"\begin{{center}}\small\begin{{tabular}}{{{aligns}}}"
        return "\n".join([opening, *lines, r"\end{tabular}\end{center}"])

    def as_text(self) -> str:
        """Render under a rule, with the columns spread over the summary's width."""
        lines, n_columns = (
            [self.headers, *self.rows] if self.headers else self.rows,
            len(self.rows[0]),
        )
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for k in range(WIDTH - sum(widths) - 2 * (n_columns - 1)):
            widths[k % n_columns if self.n_left < n_columns else 1] += 1
        specs = [f"{'<' if k < self.n_left else '>'}{width}" for k, width in enumerate(widths)]
        first, *others = ("  ".join(map(format, line, specs)) for line in lines)
        return "\n".join(
            ["=" * len(first), first, *["-" * len(first)] * bool(self.headers), *others]
        )

    def as_html(self) -> str:
        """Render as one HTML table."""
        sides = ["left"] * self.n_left + ["right"] * len(self.rows[0])
        lines = [("th", self.headers)] * bool(self.headers) + [("td", row) for row in self.rows]
        rows = (
            "".join(
                f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(line or (), sides, strict=False)
            )
            for tag, line in lines
        )
        return "\n".join(["<table>", *(f"<tr>{row}</tr>" for row in rows), "</table>"])


@dataclass(frozen=True, repr=False)
class Summary:
    """A summary that prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    title : str
    parts : tuple
        Tables, and paragraphs of plain text, in order.
    """

    title: str
    parts: tuple[Table | str, ...]

    def as_text(self) -> str:
        """Render as plain text."""
        blocks, after_table = (
            [line.center(WIDTH) for line in textwrap.wrap(self.title, WIDTH)],
            False,
        )
        for part in self.parts:
            if isinstance(part, Table):
                blocks.append(part.as_text())
            else:
                blocks += ["=" * WIDTH] * after_table
                blocks.append(textwrap.fill(part, WIDTH, subsequent_indent="  "))
            after_table = isinstance(part, Table)
        return "\n".join(line.rstrip() for line in "\n".join(blocks).splitlines())

    def as_html(self) -> str:
        """Render as HTML."""
        blocks = [
            part.as_html() if isinstance(part, Table) else f"<p>{html.escape(part)}</p>"
            for part in self.parts
        ]
        return "\n".join([f"<h4>{html.escape(self.title)}</h4>", *blocks])

    def as_latex(self) -> str:
        """Render as LaTeX; the tables need the booktabs package."""
        blocks = [
            part.as_latex() if isinstance(part, Table) else _escape_latex(part)
            for part in self.parts
        ]
        return "\n\n".join([rf"\textbf{{{_escape_latex(self.title)}}}", *blocks])

    def __repr__(self) -> str:
        return self.as_text()

    def _repr_html_(self) -> str:
        return self.as_html()


def _escape_latex(text: str) -> str:
    return text.translate(_LATEX)
