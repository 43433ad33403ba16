"""Finds which columns are factors, if the user names none.

Mistaking a measurement for a factor would give a wrong model. So unless a tool has marked its
settings, the columns must look as if someone chose their values. Each must have a hyperparameter's
name, or be balanced as in a design, or be drawn uniformly at random. The columns must also be
unrelated to each other. If the table leaves this in doubt, it is refused.
"""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from scenarios.command import UsageError
from scenarios.reading import Doubt, exports
from scenarios.reading.cells import has_numbers, whole_numbers
from scenarios.reading.names import HYPERPARAMETER, LABEL, MEASUREMENT, key, stem
from scenarios.reading.scales import FEW_LEVELS
from scenarios.reading.unset import explanation
from scenarios.report.wording import listed

SAMPLE = 2_000
MOST_COLUMNS = 200


def candidates(cells: pd.DataFrame, responses: Sequence[str], block: str | None) -> list[str]:
    """The columns that a tool marked as settings or, without any, all that could be settings."""
    others = [name for name in cells if name not in (*responses, block)]
    if marked := [name for name in exports.marked_settings(cells) if name in others]:
        others = marked
    elif exports.is_web_export(cells):
        others = [name for name in others if not exports.RECORDS.fullmatch(key(name))]
    columns = varied(cells, set(others) - {exports.state_column(cells)})
    if len(columns) > MOST_COLUMNS:
        raise UsageError(f"over {MOST_COLUMNS} columns vary; name the factors with --factor")
    if not columns:
        raise UsageError("no column looks like a factor; name them with --factor")
    before = list(cells)[: list(cells).index(responses[0])]
    return _set_by_run_id(cells, {n: cells[n] for n in columns if n in before}) or columns


def varied(cells: pd.DataFrame, names: Collection[str]) -> list[str]:
    """The named columns whose values vary, except for labels and notes."""
    table = cells.loc[:, [name in names and not LABEL.fullmatch(stem(name)) for name in cells]]
    table = table.loc[
        :, [(column != column.iloc[0]).any() and column.count() > 0 for _, column in table.items()]
    ]
    return [name for name, column in table.items() if not _is_label_or_note(column, table)]


def _is_label_or_note(column: pd.Series, table: pd.DataFrame) -> bool:
    """Whether a column is a label: it never repeats, names each setting, or is mostly empty."""
    if exports.is_jmp_pattern(column):
        return True
    if has_numbers(column):
        return False
    others, texts = table.drop(columns=column.name), column.nunique()
    if texts == column.count():
        return True
    if texts > FEW_LEVELS and others.size and len(table.drop_duplicates()) == texts:
        return True
    return 2 * column.count() < len(column) and not explanation(others, column.notna())


def settings_among(table: pd.DataFrame, cells: pd.DataFrame, response: str) -> list[str]:
    """The columns of `table`, which holds the parsed `candidates`, that are not measurements."""
    counts = {name: n for name, column in table.items() if len(n := _counts(column))}
    before = [name for name in list(cells)[: list(cells).index(response)] if name in counts]
    familiar = {name for name in counts if HYPERPARAMETER.fullmatch(stem(name))}
    results = {name for name in counts if MEASUREMENT.fullmatch(stem(name))}
    listed_first = [name for name in exports.listed_first(cells, response) if name in counts]
    named = familiar.intersection(before or counts).union(listed_first)
    balanced = {name for name, n in counts.items() if _is_balanced(n, max(2, n.sum() / 100))}
    # Accept the parents of conditional settings. They are seldom balanced, because a level that has
    # settings of its own gets more runs.
    for child in (named | balanced) & set(table.columns[table.isna().any()]):
        named.update(dict(explanation(table.drop(columns=child), table[child].notna())))
    even = {name for name in counts if _is_even(table[name], counts[name])}
    is_design, is_web_export = exports.is_design(cells), exports.is_web_export(cells)

    def is_measured(name: str) -> bool:
        """Whether a column is a measurement, judged by its name, its place and its values."""
        is_after = bool(before) and name not in before
        if is_after and is_web_export:
            return name not in familiar & balanced
        if name in named | familiar | balanced or table[name].dtype == "category":
            return False
        is_beyond = is_after and (name not in even or set(before) <= balanced | named | results)
        return _has_many(counts[name]) and (name in results or is_beyond or is_design)

    kept = [name for name in counts if not is_measured(name)]
    if not kept:
        raise UsageError("no column looks like a factor; name them with --factor")
    guess = [name for name in kept if name in before or name in familiar] or kept
    likely = [name for name in guess if name in familiar or not _has_many(counts[name])]
    if listed_first and (late := [name for name in kept if name not in named]):
        doubt = f"the order of the columns puts {listed(late)} among the results"
        guess = [name for name in kept if name in named]
    elif (doubt := _doubt(table[kept], named, before, response)) and balanced:
        guess = likely if 2 * len(likely) > len(guess) else guess
    if doubt:
        raise Doubt(
            f"which of the columns {listed(kept, 30)} were set, and which measured? Here {doubt}",
            f"If the factors are {listed(guess, 30)}",
            *(("--factor", name) for name in guess),
        )
    return kept


def _has_many(counts: np.ndarray) -> bool:
    """Whether there are too many values for the levels of a design."""
    return len(counts) > min(FEW_LEVELS, counts.sum() / 2)


def _without_seeds(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each point, if a random search ran each with several seeds. Else all rows."""
    points = table.drop_duplicates()
    if not 5 < len(points) <= len(table) / 2:
        return table
    repeats = table.groupby(list(table), dropna=False).size()
    counts = [_counts(column) for _, column in points.items()]
    is_repeated = repeats.min() > 1 and repeats.max() <= 2 * repeats.min()
    is_search = max(map(len, counts)) == len(points) or (
        is_repeated and 2 * sum(_is_balanced(n, 0) for n in counts) < len(counts)
    )
    return points if is_search else table


def _doubt(table: pd.DataFrame, named: set[str], left: Sequence[str], response: str) -> str:
    points = _without_seeds(table)
    counts = {name: n for name, column in points.items() if len(n := _counts(column)) > 1}
    if has_seeds := len(points) < len(table):  # a measured quantity would differ from seed to seed
        named = named | {name for name, n in counts.items() if _has_many(n)}
    if len(counts) < 2 or named >= set(counts):
        return ""
    table = points[list(counts)]
    others = [name for name, n in counts.items() if not _is_balanced(n, max(2, n.sum() / 100))]
    before = [name for name in counts if name in left]
    if before and (after := [name for name in others if name not in {*before, *named}]):
        return f"{response} has {listed(before)} to its left, but {listed(after)} to its right"
    sample = table.sample(min(len(table), SAMPLE), random_state=0)
    if (sample != sample.mode().iloc[0]).sum(axis=1).max() == 1:  # one at a time from a baseline
        return ""
    if others and _is_unequally_replicated(table, counts.values()):
        others = []
    if unnamed := [name for name in others if name not in named]:
        balanced = [name for name in counts if name not in others]
        # Settings drawn at random can be balanced by chance, but hardly half of them.
        if len(balanced) >= len(others) and not has_seeds:
            return f"the levels of {listed(balanced)} are balanced, but not of {listed(unnamed)}"
        if uneven := [name for name in unnamed if not _is_even(table[name], counts[name])]:
            return f"the values of {listed(uneven)} are not clearly spread evenly, as settings are"
    pair = _related(sample, 4.2 / np.sqrt(len(sample)))
    if not (pair or others):
        # A design's points are unrelated, or as little as the loss of two of them leaves them.
        points = sample.drop_duplicates()
        pair = _related(points, min(max(0.3, 3.1 / len(points)), 0.6))
    return f"{pair[1]} is correlated with {pair[0]}, so one may be a result" if pair else ""


def _related(table: pd.DataFrame, limit: float) -> list[str]:
    """The two columns whose ranks are the most correlated, if more than the limit."""
    ranks = table.apply(lambda c: c.cat.codes if c.dtype == "category" else c).rank()
    related = np.triu(ranks.corr().abs().fillna(0), 1)
    pair = ranks.columns[list(np.unravel_index(related.argmax(), related.shape))]
    return list(pair) if related.max() > limit else []


def _counts(column: pd.Series) -> np.ndarray:
    """How often each value occurs, in order."""
    if column.dtype == "category":
        return np.sort(column.value_counts().to_numpy())
    return np.unique(column.dropna().to_numpy(), return_counts=True)[1]


def _is_balanced(counts: np.ndarray, lost: float) -> bool:
    """Whether the counts are symmetric about the middle level, as in a design.

    Up to `lost` runs may be missing. At least half of the runs must share their level with another.
    """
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
    if len(counts) < 2:
        return False
    if column.dtype == "category" or len(counts) <= min(FEW_LEVELS, counts.sum() / 5):
        return chdtrc(len(counts) - 1, counts.var() * len(counts) / counts.mean()) > 0.001
    values = np.sort(column.dropna().sample(min(counts.sum(), SAMPLE), random_state=0).to_numpy())
    return _is_uniform(values) or (values[0] > 0 and _is_uniform(np.log(values)))


def _is_uniform(ordered: np.ndarray) -> bool:
    """Whether the values fit a uniform law clearly better than a normal, and pass Kolmogorov's
    test.
    """
    n = len(ordered)
    with np.errstate(all="ignore"):
        unit = (ordered - ordered[0]) / np.ptp(ordered)
        log_odds = n * np.log(np.sqrt(2 * np.pi * np.exp(1)) * unit.std() * (n - 1) / (n + 1))
    return log_odds > 2 and np.abs(unit - np.linspace(0, 1, n)).max() < 0.05 + 1.63 / np.sqrt(n)


def _set_by_run_id(cells: pd.DataFrame, columns: dict[str, pd.Series]) -> list[str]:
    """In a study's runs.csv, the columns that are constant within each design point; else none.

    A run's id is replicate × points + point, and the rows are shuffled only within each replicate.
    The ids therefore reveal the number of points, and each run's point.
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
