"""Tables as CSV that a spreadsheet opens without running anything."""

import pandas as pd

from sinks.csv_log import FORMULA_STARTS, as_text


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def csv_bytes(table: pd.DataFrame) -> bytes:
    safe = table.rename(columns=as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(as_text)
    return safe.to_csv(index=False, lineterminator="\n").encode()
