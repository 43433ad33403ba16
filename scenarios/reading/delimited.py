"""The cells of delimited text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from scenarios.command import UsageError
from scenarios.reading.cells import texts_of, where
from scenarios.reading.sheets import (
    HEAD,
    REPEATED,
    Header,
    Sheet,
    find_header,
    from_columns,
    from_rows,
    require_size,
)

DELIMITERS = ",;\t| "
ENCODINGS = ["utf-8", "cp1252", "latin-1"]


def read_delimited(path: Path, wanted: Sequence[str]) -> Sheet:
    content = path.read_bytes()
    if not content.isascii():  # which is UTF-8 already, and spares a large file two copies
        from bs4.dammit import UnicodeDammit

        content = str(UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup).encode()
    if b"\0" in content:
        raise UsageError(f"{path} is not text, a workbook or Parquet; save it as CSV in UTF-8")
    heads = {each: _head(content, each) for each in DELIMITERS}
    headers = {each: find_header(rows, wanted) for each, rows in heads.items()}
    delimiter = max(headers, key=lambda each: headers[each].score)
    header = headers[delimiter]
    require_size(len(heads[delimiter][header.line :]), len(header.names))
    # Past the first line, where programs quote the names even if nothing else needs it.
    is_quoted = content.rfind(b'"') > len(re.split(rb"[\r\n]", content[:100_000])[0])
    columns = _by_arrow(content, delimiter, header, heads[delimiter][header.line :], is_quoted)
    if columns is None:
        cells = from_rows(header, islice(_rows(content, delimiter), header.line, None))
    else:
        del content  # before the columns are converted
        cells = from_columns(header, columns)
    sheet = Sheet(cells, delimiter)
    if is_quoted:
        _require_closed_quotes(sheet)
    return sheet


def _rows(content: bytes, delimiter: str) -> Iterator[list[str]]:
    with io.TextIOWrapper(io.BytesIO(content), "utf-8", "replace", newline="") as file:
        lines: Iterable[str] = file
        if delimiter == " ":
            lines = map(_unpadded, lines)
        yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _unpadded(line: str) -> str:
    """Beside another delimiter, spaces only pad cells."""
    line = line.strip()
    if ";" in line or "|" in line or "," in line:
        return re.sub(r" ?([;|]|,(?= )) ?", r"\1", " ".join(line.split()))
    return line


def _head(content: bytes, delimiter: str) -> list[list[str]]:
    """The first rows. Under the wrong delimiter, a wide row is one cell too long to be read."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(_rows(content, delimiter), HEAD))
    return rows


def _by_arrow(
    content: bytes, delimiter: str, header: Header, sample: Sequence[Sequence[str]], is_quoted: bool
) -> list[pa.ChunkedArray] | None:
    """None for text that Arrow cannot take: rows of unequal length, or padding that matters."""
    if delimiter == " " or f'{delimiter} "'.encode() in content[:100_000]:
        return None
    # Settings repeat, and are kept once each. Looking up measurements would be wasted time.
    types = {
        str(i): REPEATED if len({tuple(r[i : i + 1]) for r in sample}) < HEAD / 2 else pa.string()
        for i in range(len(header.names))
    }
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=list(types), skip_rows_after_names=header.line),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, ignore_empty_lines=False, newlines_in_values=is_quoted
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=[""], strings_can_be_null=True, check_utf8=False
            ),
        ).columns
    except pa.ArrowInvalid:
        return None


def _require_closed_quotes(sheet: Sheet) -> None:
    """A quote that is left open makes one cell of the rows below it, which would be lost."""
    row = rf"[\r\n]([^\r\n{sheet.delimiter}]*[{sheet.delimiter}]){{{sheet.cells.shape[1] - 1}}}"
    for _, column in sheet.cells.items():
        texts = texts_of(column)
        for text in texts[texts.str.contains(r"[\r\n]", na=False)]:
            if re.search(row, text):
                raise UsageError(f"{where(column, text)}: an open quote takes in the next rows")
