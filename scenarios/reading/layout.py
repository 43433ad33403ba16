"""Which of a table's rows are runs, and which of its columns are factors if the user names none."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from scenarios.command import UsageError
from scenarios.reading.cells import has_numbers
from scenarios.reading.sheets import key
from scenarios.report.wording import listed

LABEL = re.compile(
    r"|(run|trial|std)[ _]?(order|id|no\.?|number)?|id|index|order|#|no\.|unnamed: 0|seed|rep"
    r"|replicate|pttype|centerpt|failure|(note|comment|remark)s?"
)
SUMMARY = re.compile(
    r"((grand )?totals?|sum|means?|average|avg|median|min(imum)?|max(imum)?|count|sd"
    r"|std?\.? ?(dev)?|standard deviation)[.:]?"
)


def without_summary(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop the last rows while they begin with a word like Total, found nowhere else above it."""
    end = len(cells)
    while end > 1:
        column = cells.iloc[:, cells.iloc[end - 1].notna().argmax()]
        word = column.iloc[end - 1]
        if not (SUMMARY.fullmatch(key(str(word))) and (column == word).sum() == 1):
            break
        end -= 1
    return cells if end == len(cells) else cells.iloc[:end].apply(_without_unused_texts)


def _without_unused_texts(column: pd.Series) -> pd.Series:
    return column.cat.remove_unused_categories() if column.dtype == "category" else column


def default_factors(cells: pd.DataFrame, responses: Sequence[str], block: str | None) -> list[str]:
    """The other columns, less labels and notes. A table that leaves real doubt is refused."""
    columns = {
        name: column
        for name, column in cells.items()
        if name not in (*responses, block) and not _is_label_or_note(name, column)
    }
    if not columns:
        raise UsageError("no column looks like a factor; name them with --factor")
    names = list(cells)
    before = [name for name in columns if names.index(name) < names.index(responses[0])]
    if factors := _set_by_run_id(cells, {name: columns[name] for name in before}):
        return factors
    counts = {name: _counts(c) for name, c in columns.items() if has_numbers(c)}
    unrepeated = [name for name, n in counts.items() if 2 * (n == 1).sum() > n.sum()]
    grid = [name for name, n in counts.items() if name not in unrepeated and len(n) > 1]
    if unrepeated and grid:
        doubt = f"values repeat in {listed(grid)}, but not in {listed(unrepeated)}"
    elif before and (after := [name for name in unrepeated if name not in before]):
        doubt = f"{responses[0]} has {listed(before)} to its left, but {listed(after)} to its right"
    else:
        return list(columns)
    raise UsageError(
        f"which columns were set, and which measured? Here {doubt}. Name each factor with --factor"
    )


def _counts(column: pd.Series) -> np.ndarray:
    """How often each value occurs. Sorting a million distinct floats beats hashing them."""
    if column.dtype == "category":
        return column.value_counts().to_numpy()
    return np.unique_counts(column.dropna().to_numpy()).counts


def _is_label_or_note(name: str, column: pd.Series) -> bool:
    """By its name; or it is empty; or it is text that is mostly empty or never repeats."""
    filled = column.count()
    if LABEL.fullmatch(key(name)) or not filled:
        return True
    return not has_numbers(column) and (2 * filled < len(column) or column.nunique() == filled)


def _set_by_run_id(cells: pd.DataFrame, columns: dict[str, pd.Series]) -> list[str]:
    """In a study's runs.csv, the columns that a run's design point decides; else none.

    Its ids are replicate × points + point, shuffled within each replicate, and so show the points.
    """
    if cells.columns[0] != "run":
        return []
    ids, place = pd.to_numeric(cells.iloc[:, 0], errors="coerce").to_numpy(), np.arange(len(cells))
    if not np.array_equal(np.sort(ids), place):
        return []
    sizes = place[1:][len(place) % place[1:] == 0]
    points = next((size for size in sizes if (ids // size == place // size).all()), 1)
    if points == 1:
        return []
    return [name for name, c in columns.items() if c.groupby(ids % points).nunique().max() == 1]
