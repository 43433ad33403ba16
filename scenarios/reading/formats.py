"""The cells of a file: delimited text, a workbook or Parquet."""

import csv
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from scenarios.command import UsageError, unknown
from scenarios.reading.delimited import read_delimited
from scenarios.reading.sheets import (
    HEAD,
    Header,
    Sheet,
    find_header,
    from_columns,
    from_rows,
    key,
    require_size,
)
from scenarios.report.wording import listed

MAX_BYTES = 2 * 10**9
MAX_UNZIPPED = 5 * 10**8
# What Arrow, csv and zipfile raise on damaged files.
DAMAGE = (
    pa.ArrowException,
    OSError,
    UnicodeError,
    csv.Error,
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
    pa.default_memory_pool().release_unused()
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
    table = table.select([i for i, c in enumerate(table.columns) if not pa.types.is_nested(c.type)])
    return Sheet(from_columns(Header(names=table.column_names), table.columns))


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
        headers[title] = find_header(_rows(sheet, downward, HEAD), wanted)
    title = max(titles, key=lambda title: headers[title].score)
    (found, _), line, _ = headers[title]
    if found and len(fit := [t for t in titles if headers[t].score[0] == found]) > 1:
        raise UsageError(f"the sheets {listed(fit)} all have those columns; give --sheet NAME")
    sheet, merged = sheets[title]
    rows = _rows(sheet, [(first, last) for first, last in merged if first[0] >= line])
    return Sheet(from_rows(headers[title], rows[line:]))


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
