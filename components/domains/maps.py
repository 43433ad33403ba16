"""Reads a map that someone has typed."""

import re
from collections.abc import Iterable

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
    lines = {number: line for number, line in numbered if line.strip()}
    if not lines:
        raise GraphError("The map is empty.")
    rows = _cells(lines)
    for number, row in rows.items():
        if unknown := set(row) - set(symbols):
            raise GraphError(
                f"Line {number} of the map has {min(unknown, key=row.index)!r:.20}, which means "
                f"nothing. The choices are {' '.join(symbols)}, and any symbol given in rewards."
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
    return np.array(list(rows.values()))


def _cells(lines: dict[int, str]) -> dict[int, list[str]]:
    rows = {number: line.strip().upper() for number, line in lines.items()}
    if any(re.search("[,;]", row) for row in rows.values()):
        return {n: [c.strip() or "." for c in re.split("[,;]", row)] for n, row in rows.items()}
    if not any(re.search(r"\S\S", row) for row in rows.values()):
        return {number: row.split() for number, row in rows.items()}
    if any(" " in row for row in rows.values()):
        # Spaces are floor here, so one before a row could be floor as well. The very first line
        # may follow the opening quotes.
        indents = {n: len(line) - len(line.lstrip()) for n, line in lines.items() if n > 1}
        if len(set(indents.values())) > 1:
            raise GraphError(
                f"The map is ragged: line {max(indents, key=indents.__getitem__)} is indented "
                "more than others. Align the rows, and type '.' for floor at the edge."
            )
    return {number: list(row.replace(" ", ".")) for number, row in rows.items()}
