"""The cells of a table, from delimited text, a workbook or Parquet."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from scenarios.command import UsageError, unknown
from scenarios.report.spreadsheet import from_text
from scenarios.report.wording import listed

DELIMITERS = ",;\t| "
ENCODINGS = ["utf-8", "cp1252", "latin-1"]
# The header may stand this far down.
HEAD = 200
MAX_BYTES = 2 * 10**9
MAX_UNZIPPED = 5 * 10**8
TEXT = pa.dictionary(pa.int32(), pa.string())

# The first and last (row, column) of each merged range of a sheet.
Merged = list[tuple[tuple[int, int], tuple[int, int]]]


@dataclass(frozen=True)
class Sheet:
    """`cells` is indexed by row number in the file, and has no empty rows.

    A column holds numbers, or else categorical text, in which an empty cell is NaN.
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


class _Header(NamedTuple):
    """A row, ranked as a header by the wanted names in it, then by how well it spans the data."""

    score: tuple[int, int] = (0, 0)
    line: int = 0
    names: Sequence[str] = ()


def key(name: str) -> str:
    """What is left of a name without letter case, spacing and the variants of a character."""
    return " ".join(unicodedata.normalize("NFKC", from_text(name)).casefold().split())


def read_sheet(path: Path, wanted: Sequence[str], name: str | None = None) -> Sheet:
    """Read the table whose header has most of the `wanted` names. Content decides the format."""
    with path.open("rb") as file:
        magic = file.read(4)
    _require_room(path, path.stat().st_size, MAX_BYTES)
    is_workbook = magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
    if name is not None and not is_workbook:
        raise UsageError(f"--sheet is for a workbook, and {path} is not one")
    try:
        if magic == b"PAR1":
            sheet = _parquet(path)
        elif is_workbook:
            sheet = _workbook(path, wanted, name)
        else:
            sheet = _delimited(path, wanted)
    except (pa.ArrowException, csv.Error, zipfile.BadZipFile) as error:
        raise UsageError(f"{path} cannot be read as a table: {error}") from None
    pa.default_memory_pool().release_unused()
    if sheet.cells.empty:
        raise UsageError(f"{path} has no rows of data under a header")
    return sheet


def _require_room(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise UsageError(f"{path} holds {size:,} bytes, and the limit is {limit:,}")


def _parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        _require_room(path, 8 * file.metadata.num_rows * file.metadata.num_columns, MAX_BYTES)
        table = file.read()
    columns = [
        column.cast(pa.float64(), safe=False).to_pandas()
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
        else _text(column.cast(pa.string()).dictionary_encode())
        for column in table.columns
        if not pa.types.is_nested(column.type)
    ]
    names = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
    return Sheet(_cells(names, columns, 1))


def _workbook(path: Path, wanted: Sequence[str], name: str | None) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _require_room(path, sum(part.file_size for part in archive.infolist()), MAX_UNZIPPED)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        titles = [title for title in book.sheet_names if name is None or key(title) == key(name)]
        if not titles:
            raise unknown("--sheet", str(name), book.sheet_names)
        sheets = {title: _load(path, book, title) for title in titles}
    except CalamineError as error:
        raise UsageError(f"{path} cannot be read as a workbook: {error}") from None
    headers = {}
    for title, (sheet, merged) in sheets.items():
        # Filled only downward, or a merged title would be as wide as a header.
        downward = [((top, left), (bottom, left)) for (top, left), (bottom, _) in merged]
        headers[title] = _header(_rows(sheet, downward, HEAD), wanted)
    title = max(titles, key=lambda title: headers[title].score)
    (found, _), line, header = headers[title]
    if found and len(fit := [t for t in titles if headers[t].score[0] == found]) > 1:
        raise UsageError(f"the sheets {listed(fit)} all have those columns; give --sheet NAME")
    sheet, merged = sheets[title]
    rows = _rows(sheet, [(first, last) for first, last in merged if first[0] >= line])
    return Sheet(_from_rows(header, rows[line:], line + 1))


def _load(path: Path, book: Any, title: str) -> tuple[Any, Merged]:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # OpenDocument
        sheet, merged = book.get_sheet_by_name(title, load_merged_cells=False), []
    _require_room(path, 8 * sheet.total_height * sheet.total_width, MAX_UNZIPPED)
    return sheet, merged


def _rows(sheet: Any, merged: Merged, count: int | None = None) -> list[list[str]]:
    """Cells as text. The first cell of a merged range fills the others, which are stored empty."""
    rows = [
        [repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False, nrows=count)
    ]
    for (top, left), (bottom, right) in merged:
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = rows[top][left : left + 1] * len(row[left : right + 1])
    return rows


def _delimited(path: Path, wanted: Sequence[str]) -> Sheet:
    content = str(
        UnicodeDammit(path.read_bytes(), user_encodings=ENCODINGS).unicode_markup
    ).encode()
    if b"\0" in content:
        raise UsageError(f"{path} is not text, a workbook or Parquet; save it as CSV in UTF-8")

    def rows(delimiter: str) -> Iterator[list[str]]:
        with io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="") as file:
            lines: Iterable[str] = file
            if delimiter == " ":
                # Beside another delimiter, spaces only pad cells.
                lines = (re.sub(r"\s*([;|]|,(?=\s))\s*", r"\1", line.strip()) for line in lines)
            yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)

    headers = {
        delimiter: _header(islice(rows(delimiter), HEAD), wanted) for delimiter in DELIMITERS
    }
    delimiter = max(headers, key=lambda delimiter: headers[delimiter].score)
    _, line, header = headers[delimiter]
    places = [str(i) for i in range(len(header))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=places, skip_rows_after_names=line),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, ignore_empty_lines=False, newlines_in_values=True
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places, TEXT), null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:  # Arrow takes only rows of equal length
        table = None
    if table is None or delimiter == " ":
        return Sheet(_from_rows(header, islice(rows(delimiter), line, None), line + 1), delimiter)
    content = b""  # free the text before the columns are converted
    return Sheet(_cells(header, map(_measured, table.columns), line + 1), delimiter)


def _header(reading: Iterable[list[str]], wanted: Sequence[str]) -> _Header:
    """The row most like a header."""
    keys = set(map(key, wanted))
    rows = [(line, row) for line, row in enumerate(reading, 1) if any(map(str.strip, row))]
    # A title can name columns too, but it is not as wide as the data.
    widths = [sum(map(bool, map(str.strip, row))) for _, row in rows]
    usual = int(np.median(widths[len(widths) // 2 :] or 0))
    headers = (
        _Header((len(keys & set(map(key, row))) * (usual > 1), min(width, usual)), line, row)
        for (line, row), width in zip(rows, widths, strict=True)
    )
    return max(headers, key=lambda header: header.score, default=_Header())


def _from_rows(header: Sequence[str], rows: Iterable[list[str]], first: int) -> pd.DataFrame:
    columns: list[list[str]] = [[] for _ in header]
    for line, row in enumerate(rows, first):
        if any(map(str.strip, row[len(header) :])):
            raise UsageError(f"row {line} has {len(row)} cells, but the header has {len(header)}")
        for column, cell in zip(columns, row + [""] * len(header), strict=False):
            column.append(cell)
    return _cells(header, (_text(pa.array(column, TEXT)) for column in columns), first)


def _measured(column: pa.ChunkedArray) -> pd.Series:
    """Floats at once for a long column of plain numbers, whose texts are nearly all distinct."""
    texts = pa.chunked_array([chunk.dictionary for chunk in column.chunks], pa.string())
    if len(texts) > max(len(column) / 2, 10_000):
        # Points that all stand before three digits may separate thousands.
        points, groups = (
            pc.sum(pc.match_substring_regex(texts[:1000], p)).as_py() for p in (r"\.", r"\.\d{3}$")
        )
        if points > groups or not pc.any(pc.match_substring(texts, ".")).as_py():
            with suppress(pa.ArrowInvalid):
                return column.cast(pa.float64()).to_pandas()
    return _text(column)


def _text(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Categorical text without padding. Only the distinct cells are looked at."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    distinct = pd.Series(column.dictionary, dtype="string[pyarrow]").str.strip()
    codes, texts = distinct.mask(distinct == "").factorize()
    codes = np.append(codes, -1)[column.indices.fill_null(-1).to_numpy()]
    return pd.Series(pd.Categorical.from_codes(codes, texts, validate=False))


def _cells(header: Sequence[str], columns: Iterable[pd.Series], first: int) -> pd.DataFrame:
    cells = pd.DataFrame(dict(enumerate(columns)), copy=False)
    cells.index += first
    cells.columns = [from_text(name.strip()) for name in header]
    filled = cells.notna().any(axis=1)
    return cells if filled.all() else cells[filled]
