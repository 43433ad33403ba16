"""Reads a grid world's map from text, in the many ways that people type one."""

import re
from collections.abc import Iterable
from itertools import pairwise
from statistics import mode
from typing import Any

import numpy as np

from streams import GraphError

MAX_CELLS = 4_000_000
MAX_LINES = 100_000
MAX_CHARACTERS = 5 * MAX_CELLS
FLOOR = "Type '.' for floor."


def read_map(text: str | Iterable[str], symbols: str) -> np.ndarray:
    """The map's cells as upper-case `symbols`, with "." for a space or an empty cell.

    Indentation and blank lines are ignored. Cells may be set apart by spaces, tabs or commas.

    >>> read_map("s . #\\n. . g", "SG#.").tolist()
    [['S', '.', '#'], ['.', '.', 'G']]
    """
    lines = _lines(text)
    rows, upper = _cells(lines), {each.lower(): each for each in symbols}
    known = {" ", *symbols, *upper}
    for number, row in rows.items():
        if not known.issuperset(row):
            unknown = next(cell for cell in row if cell not in known)
            raise GraphError(
                f"Line {number} of the map has {unknown[:20]!r}, which means nothing. "
                f"The choices are {' '.join(symbols)}, and any symbol given in rewards."
            )
    blanks = any(" " in row for row in rows.values())
    if blanks and (gap := next((a + 1 for a, b in pairwise(lines) if b > a + 1), None)):
        raise GraphError(
            f"Line {gap} of the map is blank, in a map whose blanks are floor. Remove the line, "
            "or type '.' for its floor."
        )
    usual = mode(map(len, rows.values()))
    for number, row in rows.items():
        if len(row) != usual:
            raise GraphError(
                f"The map is ragged: line {number}, {lines[number].strip()!r:.60}, has {len(row)} "
                f"cells where others have {usual}. Fill it out with '.' for floor or '#' for wall."
            )
    if len(rows) * usual > MAX_CELLS:
        raise GraphError(f"A map may have at most {MAX_CELLS:,} cells.")
    standard = {ord(typed): each for typed, each in upper.items() if len(typed) == 1}
    cells = "".join(map("".join, rows.values())).translate(standard | {ord(" "): "."})
    return np.array([cells]).view("U1").reshape(-1, usual)


def _lines(text: Any) -> dict[int, str]:
    """The lines that hold a symbol, by their number."""
    try:
        rows = text.tolist() if isinstance(text, np.ndarray) else text
        whole = _text(rows) if isinstance(rows, str | bytes) else "\n".join(map(_line, rows))
    except (TypeError, UnicodeError):
        raise GraphError(f"A map is text, or a list of its rows; not {text!r:.60}.") from None
    if len(whole) > MAX_CHARACTERS:
        raise GraphError(f"A map may have at most {MAX_CELLS:,} cells.")
    every = whole.removeprefix("\ufeff").replace("\xa0", " ").splitlines()
    if len(every) > MAX_LINES:
        raise GraphError(f"A map may have at most {MAX_LINES:,} lines.")
    lines = {n: line for n, line in enumerate(every, 1) if re.search(r"[^\s,;]", line)}
    if not lines:
        raise GraphError("The map is empty.")
    return lines


def _line(row: Any) -> str:
    """One row as text. In a list of cells, a blank cell is floor, even at the ends of the row."""
    if isinstance(row, str | bytes):
        return _text(row).rstrip("\r\n")
    return "".join([str.strip(_text(cell)) or "." for cell in row])


def _text(given: Any) -> Any:
    """Gymnasium keeps a map's cells as bytes."""
    return given.decode() if isinstance(given, bytes) else given


def _cells(lines: dict[int, str]) -> dict[int, str | list[str]]:
    rows = [line.strip() for line in lines.values()]
    typed = "\n".join(rows)
    has_floor = any(symbol in typed for symbol in ".Ff")
    if separators := [each for each in ",;\t" if each in typed]:
        return dict(zip(lines, _delimited(lines.values(), separators[0]), strict=True))
    touching = re.search(r"\S\S", typed)
    if len(set(map(len, lines.values()))) == 1 or not (has_floor or " " in typed):
        _require_alignment(lines)
    elif not has_floor or (touching and " " in typed):  # line 1 may follow opening quotes
        _require_alignment({number: line for number, line in lines.items() if number > 1})
    if touching:
        return dict(zip(lines, rows, strict=True))
    gaps = set(re.findall(" +", typed))
    if gaps - {" "} and not (has_floor and len(gaps) == 1):
        raise GraphError(f"The map's spaces could be floor, or only set cells apart. {FLOOR}")
    return dict(zip(lines, map(str.split, rows), strict=True))


def _delimited(lines: Iterable[str], separator: str) -> list[list[str]]:
    """A spreadsheet's cells, without the empty columns on either side."""
    rows = [[cell.strip(" \t\"'") or " " for cell in line.split(separator)] for line in lines]
    used = {column for row in rows for column, cell in enumerate(row) if cell != " "} or {0}
    first, last = min(used), max(used)
    return [row[first : last + 1] for row in rows]


def _require_alignment(lines: dict[int, str]) -> None:
    """Refuse rows with unequal indentation, since their leading spaces might be meant as floor."""
    indents = {number: len(line) - len(line.lstrip()) for number, line in lines.items()}
    if len(set(indents.values())) > 1:
        raise GraphError(
            f"The map is ragged: line {max(indents, key=indents.__getitem__)} is indented more "
            f"than others. Align the rows. {FLOOR}"
        )
