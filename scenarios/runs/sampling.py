"""Chooses which saved runs to make again, as a check on them all."""

from collections.abc import Callable, Iterator, Sequence
from time import perf_counter

import numpy as np

from scenarios.runs.jobs import Jobs

# Check every run if that takes at most ALL_SECONDS. Otherwise check for about SAMPLE_SECONDS.
ALL_SECONDS, SAMPLE_SECONDS = 10.0, 2.0
# If a numeric setting has at most this many values, the sample includes each of them.
_FEW_LEVELS = 8


def samples(
    groups: Sequence[Jobs], failed: np.ndarray, smallest: Callable[[Jobs], int]
) -> Iterator[list[Jobs]]:
    """Ever larger samples of the groups' runs, for as long as checking them is quick.

    The first sample covers every category and agent, the least and greatest value of every numeric
    setting, and one failed run. A group gives a multiple of ``smallest(group)`` runs, or all that
    it has left. Batches of other sizes would be little quicker, and would each need compiling.
    """
    saved, ends = Jobs.joined(groups), np.cumsum([0, *map(len, groups)])
    order = np.random.default_rng(0).permutation(len(saved))
    order = order[np.isin(saved.runs[order], failed).argsort(kind="stable")]
    rank, is_left = order.argsort(), np.ones(len(saved), bool)

    def around(rows: np.ndarray) -> Iterator[Jobs]:
        """Take these rows, and fill their batches with other runs of the same groups."""
        rank[rows] = -1
        holders, counts = np.unique(ends.searchsorted(rows, "right") - 1, return_counts=True)
        for holder, count in zip(holders, counts, strict=True):
            left = ends[holder] + np.flatnonzero(is_left[ends[holder] : ends[holder + 1]])
            size = min(count + -count % smallest(groups[holder]), len(left))
            taken = left[rank[left].argpartition(size - 1)[:size]]
            is_left[taken] = False
            yield saved[np.sort(taken)]

    needed, start = {*_cover(saved[order]), *[len(saved) - 1] * bool(len(failed))}, perf_counter()
    yield list(around(order[list(needed)]))

    # The first sample's time includes imports and compiling, so restart the clock for the others.
    is_slow, start = perf_counter() - start > 6 * ALL_SECONDS, perf_counter()
    rest, count = is_left.sum(), 1
    while is_left.any() and not is_slow:
        yield list(around(order[is_left[order]][:count]))
        done, seconds = rest - is_left.sum(), perf_counter() - start
        is_slow = seconds > SAMPLE_SECONDS and seconds * rest / done > ALL_SECONDS
        count *= 2


def _cover(jobs: Jobs) -> list[int]:
    """A few rows, early if possible, with every category and the extremes of every number."""
    rows = [0]
    for values in jobs.settings.values():
        if values.dtype == object:
            firsts = {value: row for row, value in reversed(list(enumerate(values.tolist())))}
        else:
            levels, places = np.unique(values, return_index=True)
            chosen = slice(None) if len(levels) <= _FEW_LEVELS else [0, -1]
            firsts = dict(zip(levels[chosen].tolist(), places[chosen].tolist(), strict=True))
        covered = set(values[rows].tolist())
        rows += [row for value, row in firsts.items() if value not in covered]
    return rows
