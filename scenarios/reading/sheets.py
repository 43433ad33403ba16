"""The cells of a table, from delimited text, a workbook or Parquet."""

import csv
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from scenarios.command import UsageError, unknown
from scenarios.report.spreadsheet import from_text

DELIMITERS = ",;\t| "
# The header may stand this far down.
HEAD = 200
MAX_BYTES = 2 * 10**9
MAX_UNZIPPED = 5 * 10**8
TEXT = pa.dictionary(pa.int32(), pa.string())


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


def key(name: str) -> str:
    """What is left of a name without letter case, spacing and the variants of a character."""
    return " ".join(unicodedata.normalize("NFKC", from_text(name)).casefold().split())


def read_sheet(path: Path, wanted: Sequence[str]) -> Sheet:
    """Read the table whose header has most of the `wanted` names. Content decides the format."""
    with path.open("rb") as file:
        magic = file.read(4)
    _require_room(path, path.stat().st_size, MAX_BYTES)
    try:
        if magic == b"PAR1":
            sheet = _parquet(path)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            sheet = _workbook(path, wanted)
        else:
            sheet = _delimited(path, wanted)
    except (pa.ArrowException, csv.Error, UnicodeError, zipfile.BadZipFile) as error:
        raise UsageError(f"{path} cannot be read as a table: {error}") from None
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


def _workbook(path: Path, wanted: Sequence[str]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _require_room(path, sum(part.file_size for part in archive.infolist()), MAX_UNZIPPED)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
    except CalamineError as error:
        raise UsageError(f"{path} cannot be read as a workbook: {error}") from None
    for sheet in sheets:
        _require_room(path, 8 * sheet.total_height * sheet.total_width, MAX_UNZIPPED)

    def rows(index: int, count: int | None = None) -> Iterator[list[str]]:
        for row in sheets[index].to_python(skip_empty_area=False, nrows=count):
            yield [repr(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in row]

    index, line, header = _header([rows(i, HEAD) for i in range(len(sheets))], wanted)
    return Sheet(_from_rows(header, islice(rows(index), line, None), line + 1))


def _delimited(path: Path, wanted: Sequence[str]) -> Sheet:
    with path.open("rb") as file:
        head = file.read(2**20) + file.readline(2**20)
        head += b"\0" * (file.read(1) == b"\0")  # the other half of a UTF-16 line end
    text = UnicodeDammit(head or b"\n", user_encodings=["utf-8", "cp1252", "latin-1"])
    if "\0" in (text.unicode_markup or ""):
        raise UsageError(f"{path} is not text, a workbook or Parquet; save it as CSV in UTF-8")
    encoding = text.original_encoding or "utf-8"

    def rows(delimiter: str) -> Iterator[list[str]]:
        with path.open(encoding=encoding, newline="") as file:
            lines = (line.lstrip("\ufeff") for line in file)
            if delimiter == " ":
                # Beside another delimiter, spaces only pad cells.
                lines = (re.sub(r"\s*([;|]|,(?=\s))\s*", r"\1", line.strip()) for line in lines)
            yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)

    index, line, header = _header([islice(rows(d), HEAD) for d in DELIMITERS], wanted)
    delimiter, places = DELIMITERS[index], [str(i) for i in range(len(header))]
    try:
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(
                column_names=places, skip_rows_after_names=line, encoding=encoding
            ),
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
    return Sheet(_cells(header, map(_measured, table.columns), line + 1), delimiter)


def _header(
    readings: Sequence[Iterable[list[str]]], wanted: Sequence[str]
) -> tuple[int, int, list[str]]:
    """Of several readings of a file, the one, the row number and the row most like the header."""
    keys = set(map(key, wanted))
    best: tuple[int, int, list[str]] = (0, 0, [])
    most = (0, 0)
    for index, reading in enumerate(readings):
        rows = [(n, row) for n, row in enumerate(reading, 1) if any(map(str.strip, row))]
        # A title can name columns too, but it is not as wide as the data.
        widths = [sum(map(bool, map(str.strip, row))) for _, row in rows]
        usual = int(np.median(widths[len(widths) // 2 :] or 0))
        for (line, row), width in zip(rows, widths, strict=True):
            score = (len(keys & set(map(key, row))) * (usual > 1), min(width, usual))
            if score > most:
                best, most = (index, line, row), score
    return best


def _from_rows(header: list[str], rows: Iterable[list[str]], first: int) -> pd.DataFrame:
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
