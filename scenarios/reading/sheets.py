"""The cells of a table under its header, whatever file they came from."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
import pandas as pd

from scenarios.command import UsageError, unknown
from scenarios.reading.cells import has_numbers, is_number, is_word
from scenarios.reading.names import LABEL, key, stem
from scenarios.report.spreadsheet import from_text

# The header is looked for in this many first rows.
HEAD = 200
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 20_000_000, 5_000, 250_000_000
SUMMARY = re.compile(
    r"((grand )?totals?|sum|means?|average|avg|median|min(imum)?|max(imum)?|count|sd"
    r"|std?\.? ?(dev)?|standard deviation)[.:]?"
)


@dataclass(frozen=True)
class Sheet:
    """`cells` holds text, or NaN for an empty cell. It is indexed by row number in the file."""

    cells: pd.DataFrame
    delimiter: str = ""

    def find(self, kind: str, name: str) -> str:
        """The column's name as the file spells it. A tool's prefix may be left off."""
        if not (found := self._named(name)):
            raise unknown(f"{kind} column", name, list(filter(None, self.cells)))
        if len(found) > 1:
            raise UsageError(f"{len(found)} columns are named {name!r}; rename all but one")
        return found[0]

    def matching(self, pattern: str) -> list[str]:
        """The columns that a pattern such as params_* matches; none, if it is a column's name."""
        if self._named(pattern):
            return []
        pattern = key(pattern).replace("[", "[[]")  # brackets hold units, and are no wildcard
        return [name for name in self.cells if name and fnmatchcase(key(name), pattern)]

    def _named(self, name: str) -> list[str]:
        names = list(self.cells)
        return (
            [n for n in names if n == name]
            or [n for n in names if key(n) == key(name)]
            or [n for n in names if key(name) in (stem(n), f"#{key(n)}", f"# {key(n)}")]
        )


class Header(NamedTuple):
    """A candidate header row. Its `score` counts the wanted names in it, and then its width."""

    score: tuple[int, int] = (0, 0)
    line: int = 0
    names: Sequence[str] = ()


def require_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise UsageError(
            f"a table of {rows:,} rows and {columns:,} columns is too large (the limits: "
            f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns, {MAX_CELLS:,} cells)"
        )


def find_header(reading: Iterable[list[str]], wanted: Sequence[str]) -> Header:
    """The row most like a header."""
    keys = set(map(stem, wanted))
    rows = [(line, row) for line, row in enumerate(reading, 1) if any(map(str.strip, row))]
    # A title can name columns too, but it is not as wide as the data.
    widths = [sum(map(bool, map(str.strip, row))) for _, row in rows]
    usual = int(np.median(widths[len(widths) // 2 :] or 0))
    found = (len(keys & set(map(stem, row))) for _, row in rows)
    # Row names have no heading, so the first row may be one cell short.
    spans = [min(width + (i == 0 and width > 1), usual) for i, width in enumerate(widths)]
    headers = (
        Header((names * (usual > 1), span), line, row)
        for (line, row), names, span in zip(rows, found, spans, strict=True)
    )
    return max(headers, key=lambda header: header.score, default=Header())


def under(header: Header, rows: pd.DataFrame) -> pd.DataFrame:
    """The cells of a `Sheet`, from the rows that follow its header. Empty rows are left out."""
    width = len(header.names)
    require_size(len(rows), width)
    cells = rows.astype(str).apply(lambda column: column.str.strip()) if rows.size else rows
    cells = cells.where(cells != "").set_axis(rows.index + header.line + 1).dropna(how="all")
    if len(long := cells.iloc[:, width:].dropna(how="all")):
        count = width + np.flatnonzero(long.iloc[0].notna())[-1] + 1
        raise UsageError(f"row {long.index[0]} has {count} cells, but the header has {width}")
    cells = cells.set_axis(range(cells.shape[1]), axis=1).reindex(columns=range(width)).astype(str)
    return cells.set_axis([from_text(" ".join(name.split())) for name in header.names], axis=1)


def without_units(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows between the header and the runs, which have words over columns of numbers.

    Where the header repeats a name, such a row completes the names, as pandas writes a MultiIndex.
    """
    while len(cells) > 1 and not is_number(first := cells.iloc[0].astype(str)).any():
        below = cells.iloc[1:]
        is_numeric = np.array([has_numbers(column) for _, column in below.items()])
        words = (is_word(first) & ~first.str.lower().isin(["true", "false"])).to_numpy()
        is_level = [(below.iloc[:, i] == cell).any() for i, cell in enumerate(first)]
        if (is_level & ~is_numeric).any() or not ((words | (first == "-")) & is_numeric).any():
            break
        repeated = cells.columns.duplicated(keep=False) & (cells.columns != "") & words
        names = zip(cells.columns, first, repeated, strict=True)
        cells = below.set_axis([f"{a}_{b}" if both else a for a, b, both in names], axis=1)
    return cells


def filled_down(cells: pd.DataFrame, responses: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """Fill the leading columns that give a value only in the first row of each group of rows.

    People often type tables that way, and merged cells look that way when saved as text. Return the
    filled table, and the names of the columns that were filled.
    """
    cells, names = cells.copy(), []
    for i, (name, column) in enumerate(cells.items()):
        starts = column.notna().to_numpy()
        if LABEL.fullmatch(stem(name)) or name in responses or not starts.any():
            continue
        if not starts[0] or (starts & np.append(starts[1:], True)).any() or column.nunique() < 2:
            break
        cells.isetitem(i, column.ffill())
        names.append(name)
    return cells, names


def without_summary(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop summary rows from the end: those that begin with a word like Total, used only once."""
    end = len(cells)
    while end > 1:
        column = next(c for _, c in cells.items() if pd.notna(c.iloc[end - 1]))
        word = column.iloc[end - 1]
        if not (SUMMARY.fullmatch(key(word)) and (column == word).sum() == 1):
            break
        end -= 1
    return cells.iloc[:end]
