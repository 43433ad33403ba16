"""Reads the cells of a file, which may be delimited text, a workbook or Parquet."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd
import pyarrow as pa

from scenarios.command import UsageError, unknown
from scenarios.reading import Doubt
from scenarios.reading.delimited import read_delimited
from scenarios.reading.names import key
from scenarios.reading.sheets import HEAD, Header, Sheet, find_header, require_size, under
from scenarios.report.wording import listed

MAX_BYTES = 2 * 10**9
MAX_UNZIPPED = 5 * 10**8
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# What the libraries raise on damaged files.
DAMAGE = (
    pa.ArrowException,
    OSError,
    UnicodeError,
    pd.errors.ParserError,
    ElementTree.ParseError,
    zipfile.BadZipFile,
    NotImplementedError,
)

# The first and last (row, column) of each merged range of a sheet.
Merged = list[tuple[tuple[int, int], tuple[int, int]]]


def read_sheet(path: Path, wanted: Sequence[str], name: str | None = None) -> Sheet:
    """Read the table whose header has most of the `wanted` names. Content decides the format."""
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a plain file; save the table to one first")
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
            sheet = read_delimited(path, wanted)
    except MemoryError:  # Arrow's is also one of those below
        raise
    except DAMAGE as error:
        cause = " ".join(str(error).split())
        raise UsageError(f"{path} cannot be read as a table: {cause}") from None
    if sheet.cells.empty:
        raise UsageError(f"{path} has no rows of data under a header")
    return sheet


def _require_room(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise UsageError(f"{path} holds {size:,} bytes, and the limit is {limit:,}")


def _parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path, page_checksum_verification=True) as file:
        require_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    table.validate(full=True)  # the reader does not check that text is UTF-8
    table = table.flatten()  # a column of dictionaries becomes config.lr and so on
    table = table.select([i for i, c in enumerate(table.columns) if not pa.types.is_nested(c.type)])
    texts = {i: column.cast(pa.string()).to_pandas() for i, column in enumerate(table.columns)}
    return Sheet(under(Header(names=table.column_names), pd.DataFrame(texts)))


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
        # Fill merged cells only downward here. Otherwise a merged title would look like a header.
        downward = [((top, left), (bottom, left)) for (top, left), (bottom, _) in merged]
        headers[title] = find_header(_rows(sheet, downward, HEAD), wanted)
    title = max(titles, key=lambda title: headers[title].score)
    (found, _), line, _ = headers[title]
    if found and len(fit := [t for t in titles if headers[t].score[0] == found]) > 1:
        raise Doubt(
            f"the sheets {listed(fit)} all have those columns",
            "To read the first",
            ("--sheet", fit[0]),
        )
    sheet, merged = sheets[title]
    rows = _rows(sheet, [(first, last) for first, last in merged if first[0] >= line])
    return Sheet(under(headers[title], pd.DataFrame(rows[line:])))


def _load(path: Path, book: Any, title: str) -> tuple[Any, Merged]:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # OpenDocument
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        merged = _merged_in_ods(path, title)
    _require_room(path, 8 * sheet.total_height * sheet.total_width, MAX_UNZIPPED)
    return sheet, merged


def _merged_in_ods(path: Path, title: str) -> Merged:
    """The merged ranges of an OpenDocument sheet, which Calamine does not report."""
    with zipfile.ZipFile(path) as archive:
        content = ElementTree.fromstring(archive.read("content.xml"))

    def count(element: ElementTree.Element, what: str) -> int:
        text = element.get(f"{ODS}number-{what}", "")
        return int(text) if text.isdecimal() else 1

    merged, top = Merged(), 0
    tables = [table for table in content.iter(f"{ODS}table") if table.get(f"{ODS}name") == title]
    for row in (row for table in tables for row in table.iter(f"{ODS}table-row")):
        left = 0
        for cell in row:
            height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            if height * width > 1:
                merged.append(((top, left), (top + height - 1, left + width - 1)))
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")
    return merged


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
