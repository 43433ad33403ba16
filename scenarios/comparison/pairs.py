"""Decides which pairs of agents differ by more than luck.

Eight agents make 28 pairs. If each pair were tested alone at the 5% level, equal agents would
often seem to differ. So the pairs of one experiment are tested together, and the chance of wrongly
ranking *any* of them is held to 5%.

SciPy's tests and statsmodels take a second to import, so they are imported only when needed.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

LEVEL = 0.05
FEWEST_RUNS = 3
"""An agent with fewer runs than this is never ranked."""
FEW_RUNS = 30
"""With fewer runs than this, the agents must also pass a permutation test."""

Pair = tuple[str, str]


@dataclass(frozen=True)
class Pairs:
    """The mean of each named sample, and each tested pair's p-value after Holm's correction.

    ``leads`` says how far the first of each tested pair is above the second.
    """

    means: Mapping[str, float]
    p_adjusted: Mapping[Pair, float]
    leads: Mapping[Pair, float]

    def p(self, one: str, other: str) -> float:
        """The pair's corrected p-value, which is NaN if the pair was not tested."""
        return self.p_adjusted.get((one, other), self.p_adjusted.get((other, one), np.nan))

    def above(self, one: str, other: str) -> bool:
        """Whether the mean of ``one`` is higher than that of ``other`` by more than luck."""
        lead = self.leads.get((one, other), -self.leads.get((other, one), 0))
        return self.p(one, other) < LEVEL and lead > 0


def compare_pairs(
    samples: Mapping[str, np.ndarray], among: Iterable[Pair] | None = None, paired: bool = False
) -> Pairs:
    """Test the pairs in ``among``, or else every pair.

    Each sample has one number for each run, which is NaN if the run failed. If ``paired``, the
    runs at one place in every sample met the same world, and the tests use their differences.
    """
    known = {name: values[~np.isnan(values)] for name, values in samples.items()}
    means = {name: float(values.mean()) for name, values in known.items() if len(values)}
    usable = {name: values for name, values in known.items() if len(values) >= FEWEST_RUNS}
    wanted = combinations(usable, 2) if among is None else among
    pairs = [(one, other) for one, other in wanted if one in usable and other in usable]
    if paired:
        both = {pair: side_by_side(*(samples[name] for name in pair)) for pair in pairs}
        both = {pair: runs for pair, runs in both.items() if runs.shape[1] >= FEWEST_RUNS}
        leads = {pair: float(np.mean(one - other)) for pair, (one, other) in both.items()}
    else:
        leads = {(one, other): means[one] - means[other] for one, other in pairs}
    if not leads:
        return Pairs(means, {}, {})
    from scenarios.analysis.holm import holm

    p = holm([_paired_p(*runs) for runs in both.values()] if paired else _p_values(usable, pairs))
    if len(p) > 1 and p.min() < LEVEL and min(map(len, usable.values())) < FEW_RUNS:
        dealt = side_by_side(*(samples[name] for name in usable)) if paired else usable.values()
        p = np.maximum(p, _p_that_all_are_alike(list(dealt), paired))
    return Pairs(means, dict(zip(leads, p.tolist(), strict=True)), leads)


def side_by_side(*samples: np.ndarray) -> np.ndarray:
    """Paired samples as rows, with a column for each world in which none of their runs failed."""
    rows = np.array([values[: min(map(len, samples))] for values in samples])
    return rows[:, ~np.isnan(rows).any(axis=0)]


def _paired_p(one: np.ndarray, other: np.ndarray) -> float:
    """The paired t-test, or McNemar's exact test if the runs have only two outcomes."""
    from scipy import stats

    wins, losses = int((one > other).sum()), int((one < other).sum())
    if not wins + losses:
        return 1.0
    if len(np.union1d(one, other)) == 2:
        return stats.binomtest(wins, wins + losses).pvalue
    with warnings.catch_warnings(action="ignore"):  # differences that all agree have no variance
        return stats.ttest_rel(one, other).pvalue


def _p_values(samples: Mapping[str, np.ndarray], pairs: Sequence[Pair]) -> np.ndarray:
    """Welch's test of each pair, or Fisher's exact test if its runs have only two outcomes."""
    from scipy import stats

    moments = {name: (v.mean(), v.std(ddof=1), len(v)) for name, v in samples.items()}
    columns = np.array([moments[one] + moments[other] for one, other in pairs]).T
    with warnings.catch_warnings(action="ignore"):  # runs that all agree have no variance
        p = stats.ttest_ind_from_stats(*columns, equal_var=False).pvalue
    outcomes = {name: set(np.unique(values)[:3]) for name, values in samples.items()}
    for index, pair in enumerate(pairs):
        if len(seen := outcomes[pair[0]] | outcomes[pair[1]]) <= 2:
            is_high = [samples[name] == max(seen) for name in pair]
            p[index] = stats.fisher_exact([[h.sum(), (~h).sum()] for h in is_high]).pvalue
    return p


def _p_that_all_are_alike(samples: Sequence[np.ndarray], paired: bool) -> float:
    """A permutation test of whether all the samples come from one distribution.

    Runs often fall into clusters, such as those that found the reward and those that did not. Among
    many agents with few runs, one may have only good runs and another only bad ones by chance, and
    Welch's test would be sure that they differ. This test deals the runs out to the agents at
    random, and asks how often each agent's runs then lie as close together as they really do.
    Paired runs are dealt out within their own world.
    """
    from scipy import stats

    if paired:
        if len(samples[0]) < FEWEST_RUNS:
            return 1.0
        samples = list(samples - np.mean(samples, axis=0))
    floor = 1e-12 * np.concatenate(samples).var()  # keeps the logarithm finite

    def log_spread(*dealt: np.ndarray, axis: int) -> np.ndarray:
        return np.sum([v.shape[axis] * np.log(v.var(axis=axis) + floor) for v in dealt], axis=0)

    kind = "samples" if paired else "independent"
    test = stats.permutation_test(
        samples,
        log_spread,
        permutation_type=kind,
        n_resamples=1999,
        batch=250,
        alternative="less",
        rng=0,
    )
    return float(test.pvalue)
