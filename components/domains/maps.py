"""Reads a map that someone has typed."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from streams import GraphError

MAX_CELLS = 4_000_000


def read_map(text: str | Iterable[str], symbols: str) -> np.ndarray:
    """The map's cells as upper-case `symbols`, with "." for a space or an empty cell.

    Indentation and blank lines are ignored. Cells may be set apart by spaces, tabs or commas.

    >>> read_map("s . #\\n. . g", "SG#.").tolist()
    [['S', '.', '#'], ['.', '.', 'G']]
    """
    try:
        whole = text if isinstance(text, str) else "\n".join(map("".join, text))
    except TypeError:
        raise GraphError(f"A map is text, or a list of its rows; not {text!r:.60}.") from None
    if len(whole) > 4 * MAX_CELLS:
        raise GraphError(f"A map may have at most {MAX_CELLS:,} cells.")
    numbered = enumerate(whole.removeprefix("\ufeff").replace("\xa0", " ").splitlines(), 1)
    lines = {number: line for number, line in numbered if re.search(r"[^\s,;]", line)}
    if not lines:
        raise GraphError("The map is empty.")
    rows = _cells(lines)
    for number, row in rows.items():
        if unknown := set(row) - {" ", *symbols}:
            raise GraphError(
                f"Line {number} of the map has {min(unknown, key=row.index)[:20]!r}, which means "
                f"nothing. The choices are {' '.join(symbols)}, and any symbol given in rewards."
            )
    blanks = any(" " in row for row in rows.values())
    if blanks and (gap := next((a + 1 for a, b in pairwise(lines) if b > a + 1), None)):
        raise GraphError(
            f"Line {gap} of the map is blank, in a map whose blanks are floor. Remove the line, "
            "or type '.' for its floor."
        )
    widths = [len(row) for row in rows.values()]
    usual = max(dict.fromkeys(widths), key=widths.count)
    for number, row in rows.items():
        if len(row) != usual:
            raise GraphError(
                f"The map is ragged: line {number}, {lines[number].strip()!r:.60}, has {len(row)} "
                f"cells where others have {usual}. Fill it out with '.' for floor or '#' for wall."
            )
    if len(rows) * usual > MAX_CELLS:
        raise GraphError(f"A map may have at most {MAX_CELLS:,} cells.")
    cells = np.array(list(rows.values()))
    return np.where(cells == " ", ".", cells)


def _cells(lines: dict[int, str]) -> dict[int, list[str]]:
    rows = {number: line.strip().upper() for number, line in lines.items()}
    if separators := [each for each in ",;\t" if any(each in row for row in rows.values())]:
        cells = _delimited(lines.values(), separators[0])
    elif not any(re.search(r"\S\S", row) for row in rows.values()):
        cells = [row.split() for row in rows.values()]
    else:
        cells = [list(row) for row in rows.values()]
        if any(" " in row for row in cells):
            _require_alignment(lines)
    return dict(zip(lines, cells, strict=True))


def _delimited(lines: Iterable[str], separator: str) -> list[list[str]]:
    """A spreadsheet's cells, without the empty columns on either side."""
    rows = [
        [cell.strip(" \t\"'").upper() or " " for cell in line.split(separator)] for line in lines
    ]
    used = [column for row in rows for column, cell in enumerate(row) if cell != " "] or [0]
    first, last = min(used), max(used)
    return [row[first : last + 1] for row in rows]


def _require_alignment(lines: dict[int, str]) -> None:
    """Where spaces are floor, one before a row could be too. Line 1 may follow opening quotes."""
    indents = {n: len(line) - len(line.lstrip()) for n, line in lines.items() if n > 1}
    if len(set(indents.values())) > 1:
        raise GraphError(
            f"The map is ragged: line {max(indents, key=indents.__getitem__)} is indented more "
            "than others. Align the rows, and type '.' for floor at the edge."
        )
