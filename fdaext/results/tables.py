"""statsmodels' tables, with names kept as plain text in HTML, LaTeX and CSV."""

import csv
import html
import io
import re
import textwrap
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from statsmodels.iolib.summary import Summary
from statsmodels.iolib.table import SimpleTable

_LATEX = str.maketrans(
    {
        **{symbol: f"\\{symbol}" for symbol in "#$%&_{}"},
        **{symbol: f"${symbol}$" for symbol in "<>|"},
        **{symbol: f"{{{symbol}}}" for symbol in "[]*"},  # a row break would read them as options
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
    }
)
_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?")
_WIDTH = 78


class TextTable(SimpleTable):  # type: ignore[misc]
    """The first cell of each row is its label."""

    def __init__(self, rows: list[list[str]], headers: list[str] | None, title: str = "") -> None:
        self._content = rows, headers, title
        # Spare room is shared out, so that all tables are equally wide unless names are long.
        every_row = [*rows, *([["", *headers]] if headers else [])]
        widths = [max(map(len, column)) for column in zip(*every_row, strict=True)]
        separator = "  "
        spare = max(_WIDTH - sum(widths) - len(separator) * (len(widths) - 1), 0)
        widths = [width + (spare + k) // len(widths) for k, width in enumerate(widths)]
        layout = {
            "colwidths": widths,
            "colsep": separator,
            "data_aligns": "r" if headers else "rlr",
            "header_align": "r",
        }
        super().__init__(**self._arguments(_one_line), txt_fmt=layout)

    def as_html(self, **formats: Any) -> str:
        return str(SimpleTable(**self._arguments(html.escape)).as_html(**formats))

    def as_latex_tabular(self, center: bool = True, **formats: Any) -> str:
        table = SimpleTable(**self._arguments(_latex), ltx_fmt={"replacements": {}})
        tabular, title = str(table.as_latex_tabular(center, **formats)), self._content[2]
        # statsmodels leaves titles out of LaTeX, but ours say whose slope a table is about.
        heading = f"\\textbf{{{_latex(title)}}}\\\\[2pt]\n" if title else ""
        return tabular.replace("\\begin{tabular}", heading + "\\begin{tabular}", 1)

    def as_csv(self, **formats: Any) -> str:
        rows, headers, title = self._content
        return _csv([*([[title]] if title else []), *([["", *headers]] if headers else []), *rows])

    def _arguments(self, escape: Callable[[str], str]) -> dict[str, Any]:
        rows, headers, title = self._content
        return {
            "data": [[escape(cell) for cell in row[1:]] for row in rows],
            "stubs": [escape(row[0]) for row in rows],
            "headers": headers and [escape(cell) for cell in headers],
            "title": escape(title),
        }


class TextSummary(Summary):  # type: ignore[misc]
    def __init__(self, tables: list[TextTable], notes: list[str]) -> None:
        super().__init__()
        self.tables = tables
        if notes:
            self.add_extra_txt([line for note in notes for line in textwrap.wrap(note, _WIDTH)])

    def as_html(self) -> str:
        notes = "<br/>".join(map(html.escape, self._notes))
        return "\n".join([*(table.as_html() for table in self.tables), f"<p>{notes}</p>"])

    def as_latex(self) -> str:
        notes = " \\newline\n".join(map(_latex, self._notes))
        return "\n".join([*(table.as_latex_tabular() for table in self.tables), "", notes])

    def as_csv(self) -> str:
        notes = _csv([[line] for line in self._notes])
        return "\n".join([*(table.as_csv() for table in self.tables), notes])

    @property
    def _notes(self) -> list[str]:
        return str(self.extra_txt or "").splitlines()


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _latex(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def _csv(rows: list[list[str]]) -> str:
    """An apostrophe stops a spreadsheet from running a name such as =1+1 as a formula."""

    def inert(cell: str) -> str:
        active = cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell)
        return f"'{cell}" if active else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [inert(_one_line(c)) for c in row] for row in rows
    )
    return text.getvalue()


def pairs(items: dict[str, Any], title: str) -> TextTable:
    """Labelled values in two columns."""
    cells = [[f"{label}:", cell(value)] for label, value in items.items()]
    half = (len(cells) + 1) // 2
    rows = [
        [*left, *right]
        for left, right in zip_longest(cells[:half], cells[half:], fillvalue=["", ""])
    ]
    return TextTable(rows, None, title)


def cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e8 else f"{value:.4g}"
