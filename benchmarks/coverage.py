"""How often a comparison's intervals cover the truth, and how many runs pairing saves.

`python -m benchmarks.coverage` prints the tables of docs/comparisons.md, in about two minutes.
"""

from collections.abc import Iterator
from tempfile import TemporaryDirectory

import numpy as np
from scipy import stats

from scenarios.comparison.intervals import Estimate, interquartile_mean, limits_of

RUNS, TRIES = 30, 1000
DISTRIBUTIONS = {
    "normal": stats.norm(),
    "exponential": stats.expon(),
    "log-normal": stats.lognorm(1),
    "a share near 1, Beta(5, 0.5)": stats.beta(5, 0.5),
    "success, with probability 0.2": stats.bernoulli(0.2),
}
RIVALS = [
    ("epsilon-greedy", "epsilon-greedy:epsilon=0.01"),
    ("epsilon-greedy", "ucb1"),
    ("ucb1", "thompson"),
]


def coverage(name: str, tries: int = TRIES) -> dict[str, float]:
    """The share of simulated comparisons in which each kind of interval covers the truth."""
    distribution, covered = DISTRIBUTIONS[name], []
    iqm = interquartile_mean(distribution.ppf((np.arange(10_000) + 0.5) / 10_000))
    for runs in distribution.rvs((tries, 2, RUNS), random_state=np.random.default_rng(0)):
        one, other = (Estimate.of(1.0 * values, limits_of(runs)) for values in runs)
        gaps = Estimate.of(one.values - other.values)
        intervals = {
            "mean": (distribution.mean(), one.low, one.high),
            "IQM": (iqm, *one.iqm[1:]),
            "difference": (0, *one.minus(other)[1:]),
            "paired difference": (0, gaps.low, gaps.high),
        }
        curve = Estimate.of(one.values[:, None], one.limits)
        intervals["point of a curve"] = distribution.mean(), curve.low[0], curve.high[0]
        covered.append([low <= truth <= high for truth, low, high in intervals.values()])
    return dict(zip(intervals, np.mean(covered, axis=0), strict=True))


def coverage_table() -> Iterator[list[str]]:
    shares = {name: coverage(name) for name in DISTRIBUTIONS}
    yield ["runs", *shares["normal"]]
    for name, each in shares.items():
        yield [name, *(f"{100 * share:.1f}" for share in each.values())]


def pairing_table() -> Iterator[list[str]]:
    """The runs needed for one standard error are in proportion to the difference's variance."""
    from scenarios import bandits

    agents, measures = list(dict.fromkeys(sum(RIVALS, ()))), ["return", "late_reward", "regret"]
    with TemporaryDirectory() as folder:
        choices = {"domains": ["testbed"], "agents": agents, "paired": True, "report": False}
        runs = bandits.comparison().run(folder, **choices).runs.set_index(["agent", "pair"])
    yield ["agents", *(f"`{name}`" for name in measures)]
    for pair in RIVALS:
        one, other = (runs.loc[agent, measures] for agent in pair)
        gains = (one.var() + other.var()) / (one - other).var()
        yield [" and ".join(f"`{agent}`" for agent in pair), *(f"{gain:.1f}" for gain in gains)]


if __name__ == "__main__":
    for table in (coverage_table, pairing_table):
        header, *rows = table()
        for row in (header, ["---"] * len(header), *rows):
            print(f"| {' | '.join(row)} |")
        print(flush=True)
