"""Which columns are factors, if the user names none.

A second measurement taken for a factor would give a wrong model, so a table is refused unless its
columns look set: balanced as in a design or drawn evenly at random, and unrelated to each other.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from scenarios.command import UsageError
from scenarios.reading.cells import has_numbers, whole_numbers
from scenarios.reading.scales import FEW_LEVELS
from scenarios.reading.sheets import key
from scenarios.report.wording import listed

LABEL = re.compile(
    r"|(run|trial|std)[ _]?(order|id|no\.?|number)?|id|index|order|#|no\.|unnamed: 0|seed|rep"
    r"|replicate|pttype|centerpt|failure|(note|comment|remark)s?"
)
SAMPLE = 2_000
MOST_COLUMNS = 200


def candidates(cells: pd.DataFrame, responses: Sequence[str], block: str | None) -> list[str]:
    """The other columns, less labels and notes."""
    if cells.shape[1] > MOST_COLUMNS:
        raise UsageError(
            f"name the factors with --factor, in a table of over {MOST_COLUMNS} columns"
        )
    columns = {
        name: column
        for name, column in cells.items()
        if name not in (*responses, block) and not _is_label_or_note(name, column)
    }
    if not columns:
        raise UsageError("no column looks like a factor; name them with --factor")
    before = list(cells)[: list(cells).index(responses[0])]
    return _set_by_run_id(cells, {n: c for n, c in columns.items() if n in before}) or list(columns)


def require_settings(table: pd.DataFrame, header: Sequence[str], response: str) -> None:
    """Refuse the `candidates`, now read as numbers or levels, if one may have been measured."""
    if doubt := _doubt(table, header, response):
        raise UsageError(
            f"which of the columns {listed(table, 30)} were set, and which measured? Here {doubt}. "
            "Name each factor with --factor"
        )


def _doubt(table: pd.DataFrame, header: Sequence[str], response: str) -> str:
    counts = {name: n for name, column in table.items() if len(n := _counts(column)) > 1}
    if len(counts) < 2:
        return ""
    table = table[list(counts)]
    others = [name for name, n in counts.items() if not _is_balanced(n, max(2, n.sum() / 100))]
    before = [name for name in counts if header.index(name) < header.index(response)]
    if before and (after := [name for name in others if name not in before]):
        return f"{response} has {listed(before)} to its left, but {listed(after)} to its right"
    sample = table.sample(min(len(table), SAMPLE), random_state=0)
    if (sample != sample.mode().iloc[0]).sum(axis=1).max() == 1:  # one at a time from a baseline
        return ""
    if others and _is_unequally_replicated(table, counts.values()):
        others = []
    if others:
        balanced = [name for name in counts if name not in others]
        # Settings drawn at random can be balanced by chance, but hardly half of them.
        if len(balanced) >= len(others):
            return f"the levels of {listed(balanced)} are balanced, but not of {listed(others)}"
        if uneven := [name for name in others if not _is_even(table[name], counts[name])]:
            return f"the values of {listed(uneven)} are not clearly spread evenly, as settings are"
    pair = _related(sample, 4.2 / np.sqrt(len(sample)))
    if not (pair or others):
        # A design's points are unrelated, or as little as the loss of two of them leaves them.
        points = sample.drop_duplicates()
        pair = _related(points, min(max(0.3, 3.1 / len(points)), 0.6))
    return f"{pair[1]} goes with {pair[0]}, as a result would" if pair else ""


def _related(table: pd.DataFrame, limit: float) -> list[str]:
    """The two columns whose ranks are the most correlated, if more than the limit."""
    ranks = table.apply(lambda c: c.cat.codes if c.dtype == "category" else c).rank()
    related = np.triu(ranks.corr().abs().fillna(0), 1)
    pair = ranks.columns[list(np.unravel_index(related.argmax(), related.shape))]
    return list(pair) if related.max() > limit else []


def _counts(column: pd.Series) -> np.ndarray:
    """How often each value occurs, in order. Sorting a million floats beats hashing them."""
    if column.dtype == "category":
        return np.sort(column.value_counts().to_numpy())
    return np.unique(column.dropna().to_numpy(), return_counts=True)[1]


def _is_balanced(counts: np.ndarray, lost: float) -> bool:
    """Most runs share their level, and as many lie above the centre as below, but for `lost`."""
    # Four levels may be a composite design's five, less a star point.
    whole = [counts, np.r_[0, counts], np.r_[counts, 0]] if len(counts) == 4 else [counts]
    repeats = 2 * (counts == 1).sum() <= counts.sum()
    return repeats and any(np.abs(n - n[::-1]).sum() / 2 <= lost for n in whole)


def _is_unequally_replicated(table: pd.DataFrame, counts: Iterable[np.ndarray]) -> bool:
    """The distinct settings are balanced, and no side has over three times the other's runs."""
    if not all(_is_balanced(n, n.sum() / 2) for n in counts):
        return False
    points = table.drop_duplicates()
    return all(_is_balanced(_counts(c), max(2, len(points) / 20)) for _, c in points.items())


def _is_even(column: pd.Series, counts: np.ndarray) -> bool:
    """Whether the values could be uniform draws: of the levels, or on a linear or a log scale."""
    if column.dtype == "category" or len(counts) <= min(FEW_LEVELS, counts.sum() / 5):
        return chdtrc(len(counts) - 1, counts.var() * len(counts) / counts.mean()) > 0.001
    values = np.sort(column.dropna().sample(min(counts.sum(), SAMPLE), random_state=0).to_numpy())
    return _is_uniform(values) or (values[0] > 0 and _is_uniform(np.log(values)))


def _is_uniform(ordered: np.ndarray) -> bool:
    """Clearly likelier under a uniform law than a normal one, and near it by Kolmogorov's test."""
    n = len(ordered)
    with np.errstate(all="ignore"):
        unit = (ordered - ordered[0]) / np.ptp(ordered)
        log_odds = n * np.log(np.sqrt(2 * np.pi * np.exp(1)) * unit.std() * (n - 1) / (n + 1))
    return log_odds > 2 and np.abs(unit - np.linspace(0, 1, n)).max() < 0.05 + 1.63 / np.sqrt(n)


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
    ids = whole_numbers(cells.iloc[:, 0]) if cells.columns[0] == "run" else None
    place = np.arange(len(cells))
    if ids is None or not np.array_equal(np.sort(ids), place):
        return []
    sizes = place[1:][len(place) % place[1:] == 0]
    points = next((size for size in sizes if (ids // size == place // size).all()), 1)
    if points == 1:
        return []
    return [name for name, c in columns.items() if c.groupby(ids % points).nunique().max() == 1]
