"""Chooses which saved runs to make again, as a check on them all."""

from collections.abc import Callable, Iterator
from time import perf_counter

import numpy as np

from scenarios.runs.jobs import Jobs

# Check every run if that takes at most ALL_SECONDS. Otherwise check for about SAMPLE_SECONDS.
ALL_SECONDS, SAMPLE_SECONDS = 10.0, 2.0
# If a numeric setting has at most this many values, the sample includes each of them.
_FEW_LEVELS = 8


def samples(saved: Jobs, failed: np.ndarray, smallest: Callable[[Jobs], int]) -> Iterator[Jobs]:
    """Ever larger samples of the saved runs, for as long as checking them is quick.

    The first sample covers every category and agent, the least and greatest value of every numeric
    setting, and one failed run. ``smallest(group)`` is how many of a group's runs can be made in
    the same time as one.
    """
    order = np.random.default_rng(0).permutation(len(saved))
    order = order[np.isin(saved.runs[order], failed).argsort(kind="stable")]
    needed = {*_cover(saved[order]), *[len(saved) - 1] * bool(len(failed))}
    ids, first = saved.runs[order[sorted(needed)]], []
    for group in saved.groups():
        if count := int((is_needed := np.isin(group.runs, ids)).sum()):
            ranked = group.runs[(~is_needed).argsort(kind="stable")]
            first.append(ranked[: max(count, smallest(group))])
    in_first, start = np.isin(saved.runs, np.concatenate(first)), perf_counter()
    yield saved[in_first]

    # The first sample's time includes imports and compiling, so restart the clock for the others.
    rest, done = order[~in_first[order]], 0
    is_slow, start = perf_counter() - start > 6 * ALL_SECONDS, perf_counter()
    size = min(int(in_first.sum()), smallest(saved[in_first].groups()[0]))
    while done < len(rest) and not is_slow:
        yield saved[np.sort(rest[done : done + size])]
        done, seconds = done + size, perf_counter() - start
        is_slow = seconds > SAMPLE_SECONDS and seconds * len(rest) / done > ALL_SECONDS
        size = done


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
