"""The cells of a table under its header, whatever file they came from."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scenarios.command import UsageError, unknown
from scenarios.report.spreadsheet import from_text

# The header may stand this far down.
HEAD = 200
LONG = 2_000
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 20_000_000, 5_000, 250_000_000
REPEATED = pa.dictionary(pa.int32(), pa.string())
SUMMARY = re.compile(
    r"((grand )?totals?|sum|means?|average|avg|median|min(imum)?|max(imum)?|count|sd"
    r"|std?\.? ?(dev)?|standard deviation)[.:]?"
)


@dataclass(frozen=True)
class Sheet:
    """`cells` is indexed by row number in the file, and has no empty rows.

    A column holds numbers if the file stored it so, or else text, in which an empty cell is NaN.
    Text is categorical, so that each value is read once, unless it is long and hardly repeats.
    """

    cells: pd.DataFrame
    delimiter: str = ""

    def find(self, kind: str, name: str) -> str:
        """The column's name as the file spells it."""
        names = list(self.cells)
        found = [n for n in names if n == name] or [n for n in names if key(n) == key(name)]
        if not found:
            raise unknown(f"{kind} column", name, list(filter(None, names)))
        if len(found) > 1:
            raise UsageError(f"{len(found)} columns are named {name!r}; rename all but one")
        return found[0]


class Header(NamedTuple):
    """A row, ranked as a header by the wanted names in it, then by how well it spans the data."""

    score: tuple[int, int] = (0, 0)
    line: int = 0
    names: Sequence[str] = ()


def key(name: str) -> str:
    """What is left of a name without letter case, spacing and the variants of a character."""
    return " ".join(unicodedata.normalize("NFKC", from_text(name)).casefold().split())


def require_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise UsageError(
            f"a table of {rows:,} rows and {columns:,} columns is too large (the limits: "
            f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns, {MAX_CELLS:,} cells)"
        )


def find_header(reading: Iterable[list[str]], wanted: Sequence[str]) -> Header:
    """The row most like a header."""
    keys = set(map(key, wanted))
    rows = [(line, row) for line, row in enumerate(reading, 1) if any(map(str.strip, row))]
    # A title can name columns too, but it is not as wide as the data.
    widths = [sum(map(bool, map(str.strip, row))) for _, row in rows]
    usual = int(np.median(widths[len(widths) // 2 :] or 0))
    found = (len(keys & set(map(key, row))) for _, row in rows)
    headers = (
        Header((names * (usual > 1), min(width, usual)), line, row)
        for (line, row), names, width in zip(rows, found, widths, strict=True)
    )
    return max(headers, key=lambda header: header.score, default=Header())


def from_rows(header: Header, rows: Iterable[Sequence[str]]) -> pd.DataFrame:
    """Rows of any length. They are taken in batches, since Python's strings are large."""
    width, rows, first = len(header.names), iter(rows), header.line + 1
    chunks: list[list[pa.Array]] = [[] for _ in header.names]
    while batch := list(islice(rows, 2_000)):
        require_size(first - header.line - 1 + len(batch), width)
        for line, row in enumerate(batch, first):
            if len(row) > width and any(map(str.strip, row[width:])):
                raise UsageError(f"row {line} has {len(row)} cells, but the header has {width}")
        first += len(batch)
        columns = zip_longest(header.names, *batch, fillvalue="")
        for column, cells in zip(chunks, columns, strict=False):
            column.append(pa.array(cells[1:], pa.string()))
    return from_columns(header, [pa.chunked_array(column, pa.string()) for column in chunks])


def from_columns(header: Header, columns: list[pa.ChunkedArray]) -> pd.DataFrame:
    """The cells of a `Sheet`. The list is emptied, to free each column once it is converted."""
    require_size(max(map(len, columns), default=0), len(columns))
    cells = pd.DataFrame({i: _converted(columns.pop(0)) for i in range(len(columns))}, copy=False)
    cells.index += header.line + 1
    cells.columns = [from_text(name.strip()) for name in header.names]
    if any(not column.hasnans for _, column in cells.items()):
        return cells
    return cells[cells.notna().any(axis=1)]


def _converted(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.float64(), safe=False).to_pandas()
    if column.type != REPEATED:
        column = column.cast(pa.string())
        if len(column) > LONG and len(column[:LONG].unique()) > LONG / 2:
            return _stripped(column)
        column = column.dictionary_encode()
    whole = column.combine_chunks()
    codes, texts = _stripped(whole.dictionary).factorize()
    codes = np.append(codes, -1).astype(np.min_scalar_type(-len(codes) - 1))
    codes = codes[whole.indices.fill_null(-1).to_numpy()]
    return pd.Series(pd.Categorical.from_codes(codes, texts, validate=False))


def _stripped(cells: pa.Array | pa.ChunkedArray) -> pd.Series:
    texts = pd.Series(pc.utf8_trim_whitespace(cells), dtype="string[pyarrow]")
    return texts.mask(empty) if (empty := (texts == "").fillna(False)).any() else texts


def without_summary(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop the last rows while they begin with a word like Total, found nowhere else above it."""
    end = len(cells)
    while end > 1:
        column = next(c for _, c in cells.items() if pd.notna(c.iloc[end - 1]))
        word = column.iloc[end - 1]
        if not (SUMMARY.fullmatch(key(str(word))) and (column == word).sum() == 1):
            break
        end -= 1
    return cells if end == len(cells) else cells.iloc[:end].apply(_without_unused_texts)


def _without_unused_texts(column: pd.Series) -> pd.Series:
    return column.cat.remove_unused_categories() if column.dtype == "category" else column
