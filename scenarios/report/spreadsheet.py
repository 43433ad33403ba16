"""Tables as CSV that a spreadsheet opens without running anything."""

import pandas as pd


def as_text(cell: object) -> object:
    """Escape text as the CSV log does. Plain words return early, to avoid importing `sinks`."""
    if not isinstance(cell, str) or cell[:1].isalnum():
        return cell
    from sinks import csv_log

    return csv_log.as_text(cell)


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def csv_bytes(table: pd.DataFrame) -> bytes:
    safe = table.rename(columns=as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(as_text)
    return safe.to_csv(index=False, lineterminator="\n").encode()
