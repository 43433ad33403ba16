"""How agents did over several domains, after Agarwal et al.'s (2021) rliable.

A *normalised score* puts a domain's first measure on a scale from 0 to 1. By default, 0 is the
worst run of any agent there, and 1 is the best.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from scenarios.comparison.intervals import bootstrap, interquartile_mean

THRESHOLDS = np.arange(21) / 20
MOST_RUNS = 500
"""The runs on each domain that are used. It bounds the time that the bootstrap takes."""

Scores = Mapping[str, np.ndarray]


def normalized_scores(
    results: Any, ranges: Mapping[str, tuple[float, float]] | None = None
) -> dict[str, np.ndarray]:
    """For each agent that ran on every domain, an array with a row per run and a column per domain.

    ``ranges`` may give a domain's own values for the scores 0 and 1. Every domain gives as many
    runs as the one with the fewest, so that each has the same weight. Sweeps are left out.
    """
    by_domain: dict[str, dict[str, np.ndarray]] = {}
    for domain, cases in results.by_domain().items():
        for measure in results.numbers(*cases)[:1]:
            having = [case for case in cases if measure in results.numbers(case)]
            runs = {case.agent: results.estimate(case, measure.name).values for case in having}
            every = np.concatenate(list(runs.values()))
            if not len(every):
                continue
            ends = (every.min(), every.max())[:: 1 if measure.best == "high" else -1]
            worst, best = (ranges or {}).get(domain, ends)
            by_domain[domain] = {
                agent: (values - worst) / (best - worst or 1)
                for agent, values in runs.items()
                if len(values)
            }
    scores = {}
    for agent in next(iter(by_domain.values()), ()):
        if all(agent in some for some in by_domain.values()):
            columns = [some[agent][:MOST_RUNS] for some in by_domain.values()]
            scores[agent] = np.column_stack([each[: min(map(len, columns))] for each in columns])
    return scores


def aggregates(scores: Scores) -> pd.DataFrame:
    """Each agent's mean and interquartile mean over all its runs, with 95% intervals."""
    rows = [
        [agent, name, *_stratified(runs, statistic), *runs.shape]
        for agent, runs in scores.items()
        for name, statistic in (("iqm", interquartile_mean), ("mean", np.mean))
    ]
    columns = ["agent", "statistic", "score", "low", "high", "runs", "domains"]
    return pd.DataFrame(rows, columns=columns)


def profiles(scores: Scores, thresholds: np.ndarray = THRESHOLDS) -> pd.DataFrame:
    """Each agent's *performance profile*: the share of its runs that score above each threshold."""
    tables = []
    for agent, runs in scores.items():
        share, low, high = _stratified(runs, partial(_shares_above, thresholds))
        columns = {"threshold": thresholds, "share": share, "low": low, "high": high}
        tables.append(pd.DataFrame({"agent": agent, **columns}))
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True)


def _shares_above(thresholds: np.ndarray, scores: np.ndarray, axis: int) -> np.ndarray:
    counts = [np.count_nonzero(scores > each, axis=axis) for each in thresholds]
    return np.array(counts) / scores.shape[axis]


def _stratified(runs: np.ndarray, statistic: Callable[..., Any]) -> tuple[Any, Any, Any]:
    """A statistic of all the runs, and its interval when each domain's are resampled apart."""

    def pooled(*domains: np.ndarray, axis: int = -1) -> Any:
        return statistic(np.concatenate(domains, axis=axis), axis=axis)

    low, high = bootstrap(list(runs.T), pooled) if len(runs) > 1 else (np.nan, np.nan)
    return pooled(*runs.T), low, high
