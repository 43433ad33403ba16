"""Reads the cells of a delimited text file, such as CSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from bs4.dammit import UnicodeDammit

from scenarios.command import UsageError
from scenarios.reading.cells import where
from scenarios.reading.sheets import HEAD, Header, Sheet, find_header, require_size, under

DELIMITERS = ",;\t| "
ENCODINGS = ["utf-8", "cp1252", "latin-1"]
TEXT = pd.ArrowDtype(pa.string())
Rows = list[list[str]]


def read_delimited(path: Path, wanted: Sequence[str]) -> Sheet:
    text = str(UnicodeDammit(path.read_bytes() or b"\n", user_encodings=ENCODINGS).unicode_markup)
    if "\0" in text:
        raise UsageError(f"{path} is not text, a workbook or Parquet; save it as CSV in UTF-8")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    start = "\n".join(text.split("\n", 10 * HEAD)[: 10 * HEAD])
    heads = {each: _head(_unpadded(start) if each == " " else start, each) for each in DELIMITERS}
    headers = {each: find_header(rows, wanted) for each, rows in heads.items()}

    def merit(each: str) -> tuple[int, bool, int]:  # spaces also stand within cells
        found, span = headers[each].score
        return found, each != " " and span > 1, span

    delimiter = max(DELIMITERS, key=merit)
    header, head = headers[delimiter], heads[delimiter]
    if not header.names:
        return Sheet(pd.DataFrame())
    if delimiter == " " and (lines := _aligned(text)):
        header = find_header(lines[:HEAD], wanted)
        return Sheet(under(header, pd.DataFrame(lines[header.line :])), delimiter)
    if text.startswith(("# ", "```")):  # NumPy's header and footer, or Markdown's fences
        text = re.sub("(?m)^(# |```).*", "", text)
    if delimiter == " ":
        text = _unpadded(text)
    if _has_row_names(header, head[header.line :]) and (delimiter != "," or text[0] == '"'):
        header = header._replace(names=["", *header.names])
    width = max(len(header.names), *map(len, head))
    require_size(len(head), width)
    rows = _parsed(text, delimiter, width).iloc[header.line :].reset_index(drop=True)
    sheet = Sheet(under(header, rows), delimiter)
    _require_closed_quotes(sheet)
    return sheet


def _parsed(text: str, delimiter: str, width: int) -> pd.DataFrame:
    """Every row as text, with a spare column for a row that is too long."""
    source = io.BytesIO(f"{delimiter.join('_' * (width + 1))}\n{text}".encode())
    options = {"keep_default_na": False, "skip_blank_lines": False, "skipinitialspace": True}
    try:
        table = pd.read_csv(source, sep=delimiter, header=None, dtype=TEXT, **options)
    except pd.errors.ParserError as error:
        if place := re.search(r"starting at row (\d+)", str(error)):
            raise UsageError(f"row {place[1]}: an open quote takes in the next rows") from None
        if place := re.search(r"line (\d+), saw (\d+)", str(error)):
            row = int(place[1]) - 1
            raise UsageError(f"row {row} has {place[2]} cells, more than the header") from None
        raise
    return table.iloc[1:]


def _unpadded(text: str) -> str:
    """Remove the spaces that only pad cells, so that the text can be split at those that remain."""
    text = re.sub(r"(?m)^[ \t]+|[ \t]+$", "", text)
    return re.sub(r"[ \t]*([;|]|,(?= ))[ \t]*", r"\1", text)


def _head(text: str, delimiter: str) -> Rows:
    """The first rows. Reading stops early if a wrong delimiter makes a cell too long for `csv`."""
    rows: Rows = []
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows.extend(islice(reader, HEAD))
    width = Counter(len(row) for row in reversed(rows) if row).most_common(1) or [(0, 0)]
    return [_uncommented(row, delimiter, width[0][0]) for row in rows]


def _uncommented(row: list[str], delimiter: str, width: int) -> list[str]:
    """Split a header that NumPy wrote: it follows a #, and may have a delimiter of its own."""
    if not row or not row[0].startswith("#") or (row[0] == "#" and len(row) == width):
        return row
    line = delimiter.join(row).lstrip("# ")
    splits = (re.split(f" *[{each}] *", line) for each in delimiter + DELIMITERS)
    return next((names for names in splits if len(names) == width), [])


def _has_row_names(header: Header, rows: Rows) -> bool:
    """Whether each row begins with a name or number that has no heading, as R and pandas write."""
    rows = [row for row in rows if len(row) > 1]
    names = {row[0] for row in rows if not re.fullmatch(r"-?\d*[.,]\d+", row[0])}
    is_longer = all(len(row) == len(header.names) + 1 for row in rows)
    return is_longer and len(names) == len(rows) < 2 * sum(bool(row[-1].strip()) for row in rows)


def _aligned(text: str) -> Rows:
    """The rows of a table that is padded into columns, as pandas prints one. Otherwise no rows."""
    lines = text.rstrip("\n").split("\n")
    if len(set(map(len, lines))) > 1 or "  " not in text or '"' in lines[0]:
        return []
    is_filled = (np.array([list(line) for line in lines]) != " ").any(axis=0)
    words = np.flatnonzero(np.diff(is_filled, append=False) & is_filled) + 1
    # Columns are aligned on the right, so a word with nothing under it begins the next name.
    ends = [b for a, b in pairwise([0, *words]) if any(line[a:b].strip() for line in lines[1:HEAD])]
    return [[line[a:b].strip() for a, b in pairwise([0, *ends])] for line in lines]


def _require_closed_quotes(sheet: Sheet) -> None:
    """Refuse an unclosed quote, which would silently swallow the rows below it into one cell."""
    row = rf"\n([^\n{sheet.delimiter}]*[{sheet.delimiter}]){{{sheet.cells.shape[1] - 1}}}"
    for _, column in sheet.cells.items():
        for text in column[column.str.contains("\n", regex=False)]:
            if re.search(row, text):
                raise UsageError(f"{where(column, text)}: an open quote takes in the next rows")
