"""A log of sensors: a row for each moment, a column for each sensor, and perhaps for the time."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from scenarios.command import UsageError
from scenarios.reading.cells import decimal_mark, is_number, is_word, numbers
from scenarios.reading.formats import read_sheet
from scenarios.reading.names import stem
from scenarios.reading.sheets import without_summary, without_units
from scenarios.report.wording import listed

CALENDAR = re.compile(r"time|timestamp|date|datetime|year|month|day|hour|minute|second")
CLOCK = re.compile(
    r".*(time|stamp|date|elapsed|epoch|clock|zeit|temps).*"
    r"|(t|ts|n|i|k|id|index|idx|row|seq|step|tick|frame|sample|secs?|seconds|minutes|hours|days"
    r"|s|ms|us|ns|millis\w*|micros\w*|nanos\w*|unix|utc|unnamed: \d+|#|)([\W_].*)?"
)
"""Names that a time column may have. A sensor such as T may have one too, so the values decide."""
SYMBOL = re.compile(r"[tinks]([\W_].*)?")
"""Such a name may well be a sensor's, as with a temperature T that only rises."""
SAMPLED = 10_000
"""So many of a column's cells tell whether it holds numbers."""
PAUSE = 5
"""The log has paused where two rows are this many times further apart than usual."""


@dataclass(frozen=True)
class SensorLog:
    """`readings` has a column for each sensor, and is indexed by row number in the file.

    A missing reading is NaN. `times` holds the text of the time columns, if there are any, and
    `follows_pause` flags the rows before which the clock has jumped.
    """

    readings: pd.DataFrame
    times: pd.Series | None
    follows_pause: np.ndarray
    remarks: list[str]


def read_sensor_log(
    path: Path, sensors: Sequence[str], decimal: str | None = None, sheet_name: str | None = None
) -> SensorLog:
    """Read the log, oldest row first. Without `sensors`, use every numeric column except time."""
    sheet = read_sheet(path, sensors, sheet_name)
    named = list(dict.fromkeys(sheet.find("--sensor", name) for name in sensors))
    cells = without_summary(without_units(sheet.cells))
    cells = cells[~(cells == cells.columns.to_numpy()).all(axis=1)]  # a header that is repeated
    if is_number(pd.Series(cells.columns, dtype=str)).all() and len(cells.columns) and not named:
        _require_header(path, cells)
    cells = cells.set_axis(_distinct(cells.columns), axis=1).dropna(axis=1, how="all")
    for name in set(named) - set(cells):
        raise UsageError(f"--sensor {name}: the column is empty")
    others = [name for name in cells if name not in named]
    clocks = {name: clock for name in others if (clock := _clock(cells[name])) is not None}
    clocks = _without_sensors(clocks)
    remarks = [f"Time is in {listed(clocks)}."] if clocks else []
    if not named:
        named = [name for name in others if name not in clocks and _is_numeric(cells[name])]
        if words := [name for name in others if name not in (*clocks, *named)]:
            remarks.append(f"Left out, as they are not numbers: {listed(words)}.")
    if not named:
        raise UsageError(f"{path} has no column of numbers but time; name one with --sensor")
    mark = decimal or decimal_mark(cells[named], sheet.delimiter)
    readings = pd.DataFrame({name: numbers(cells[name], mark) for name in named})
    readings = readings.where(np.isfinite(readings))
    times = None
    for name in clocks:
        times = cells[name] if times is None else times.str.cat(cells[name], " ", na_rep="")
    clock = max(clocks.values(), key=pd.Series.nunique, default=pd.Series(np.nan, cells.index))
    if _share_falling(clock) > 0.9:
        readings, clock = readings[::-1], clock[::-1]
        remarks.append("The newest row is first, so the rows are read from the bottom up.")
    elif _share_falling(clock) > 0.1 and clock.notna().all() and clock.is_unique:
        clock = clock.sort_values()
        readings = readings.loc[clock.index]
        remarks.append("The rows are out of order, so they are read in the order of their times.")
    if (pauses := _pauses(clock)).any():
        remarks.append(f"Jumps of the clock ({pauses.sum():,}) add no surprise.")
    return SensorLog(readings, None if times is None else times[readings.index], pauses, remarks)


def _require_header(path: Path, cells: pd.DataFrame) -> None:
    """Refuse a header that is a row of data. pandas' default names 0, 1, 2, ... are allowed."""
    if list(cells) != [str(i) for i in range(cells.shape[1])]:
        raise UsageError(f"{path} begins with numbers; add a first row that names the columns")


def _distinct(names: Sequence[str]) -> list[str]:
    """The names, made unique by adding the column's number to any that is repeated."""
    repeats = pd.Index(names).duplicated()
    return [f"{name} (column {i + 1})" if repeats[i] else name for i, name in enumerate(names)]


def _is_numeric(column: pd.Series) -> bool:
    """Whether most cells are numbers. Words among them are mistakes, which `numbers` reports."""
    texts = column.dropna()
    texts = texts.sample(min(len(texts), SAMPLED), random_state=0)
    return (is_word(texts) & ~texts.str.lower().isin(["true", "false"])).mean() < 0.5


def _clock(column: pd.Series) -> pd.Series | None:
    """If the column holds times, those times as numbers. Otherwise None."""
    name = stem(str(column.name))
    is_named = bool(CLOCK.fullmatch(name) or CALENDAR.fullmatch(name))
    if not _is_numeric(column):
        if not column.dropna().head(100).str.contains(r"\d[-/:. ]\w|\dT\d").all():
            return None
        clock = max((_dates(column, first) for first in (False, True)), key=_orderliness)
        return clock if is_named or clock.notna().mean() > 0.9 else None
    if not is_named:
        return None
    clock = pd.to_numeric(column.str.replace(",", "."), errors="coerce").astype(float)
    is_ordered = not 0.02 < _share_falling(clock) < 0.98 and clock.nunique() > 2
    return clock if is_ordered or CALENDAR.fullmatch(name) else None


def _without_sensors(clocks: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Beside a surer clock, a symbol is time only if it keeps pace with that, or with the rows."""
    sure = [clock for name, clock in clocks.items() if not SYMBOL.fullmatch(stem(name))]
    if not sure:
        return clocks
    paces = [clock for clock in (*sure, sure[0].index.to_series()) if clock.nunique() > 1]
    return {
        name: clock
        for name, clock in clocks.items()
        if not SYMBOL.fullmatch(stem(name)) or any(abs(clock.corr(pace)) > 0.999 for pace in paces)
    }


def _dates(column: pd.Series, is_day_first: bool) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):  # that it has had to guess the format
        dates = pd.to_datetime(column, errors="coerce", dayfirst=is_day_first, utc=True)
        if dates.isna().sum() > column.isna().sum():  # as when whole seconds have no fraction
            options = {"errors": "coerce", "dayfirst": is_day_first, "utc": True}
            dates = dates.fillna(pd.to_datetime(column[dates.isna()], format="mixed", **options))
    return (dates - dates.min()).dt.total_seconds()


def _orderliness(clock: pd.Series) -> tuple[int, float]:
    """Rank day-first against month-first: prefer more valid dates, and then smaller jumps."""
    return clock.count(), -clock.diff().abs().sum()


def _share_falling(clock: pd.Series) -> float:
    steps = clock.dropna().diff()
    return (steps < 0).sum() / max((steps.abs() > 0).sum(), 1)


def _pauses(clock: pd.Series) -> np.ndarray:
    """Flag the rows that follow an unusually long gap. A clock that wraps round makes no pause."""
    steps = clock.diff()
    return (steps > PAUSE * steps[steps > 0].quantile(0.9)).to_numpy()
