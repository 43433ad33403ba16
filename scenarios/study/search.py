"""Searches the factors' whole ranges with CMA-ES (Hansen, 2016), adapted to noisy responses.

Three things keep a lucky run from deciding the result. First, each generation is a large
population, whose members are ranked by their means over several runs. Second, the candidates are
the populations' centres, never their best members. Third, the last few centres compete on new runs.
"""

from collections.abc import Callable, Sequence
from math import isqrt
from typing import Any

import numpy as np

from scenarios.command import progress_bar
from scenarios.runs.jobs import Jobs
from scenarios.runs.recipe import Progress
from scenarios.study.factors import Factor
from scenarios.study.plan import fresh_jobs

# A function that makes the runs, and returns each run's score, or NaN if the run failed.
Score = Callable[[Jobs, Progress], np.ndarray]

_MOST_GENERATIONS = 40
_LARGEST_POPULATION = 250
_FINALISTS = 5


def search(
    factors: Sequence[Factor], score: Score, budget: int, seed: int
) -> tuple[dict[str, Any], int]:
    """The settings of highest score found in ``budget`` runs, and how many runs failed.

    The same seed retraces the search.
    """
    import cma

    spent = failed = 0

    def decode(shares: np.ndarray) -> dict[str, np.ndarray]:
        # Round the shares, so that tiny differences in the linear algebra give the same run ids.
        return {f.name: f.quantile(shares[:, i].round(9)) for i, f in enumerate(factors)}

    def ranks(shares: np.ndarray, repeats: int, purpose: str) -> np.ndarray:
        """Run the candidates and rank them, from 0 for the best. Fewer failures rank first."""
        nonlocal spent, failed
        jobs = fresh_jobs(decode(shares), repeats, purpose)
        values = score(jobs, lambda done: progress(spent + done)).reshape(-1, repeats)
        spent += len(jobs)
        failed += int(np.isnan(values).sum())
        return np.lexsort((-np.nansum(values, axis=1), np.isnan(values).sum(axis=1))).argsort()

    generations = min(isqrt(budget) // 2, _MOST_GENERATIONS)
    per_generation = budget * 9 // 10 // generations
    repeats = -(-per_generation // _LARGEST_POPULATION)
    random = np.random.default_rng(seed)
    options = {
        "bounds": [0, 1],
        "popsize": per_generation // repeats,
        "randn": lambda *shape: random.standard_normal(shape),
        "seed": np.nan,  # leaves NumPy's global generator alone
        "verbose": -10,
    }
    # The library needs two dimensions or more.
    strategy = cma.CMAEvolutionStrategy([0.5] * max(len(factors), 2), 0.3, options)
    centres = []
    with progress_bar(budget) as progress:
        for generation in range(generations):
            population = strategy.ask()
            order = ranks(np.array(population), repeats, f"generation {generation}")
            strategy.tell(population, order.tolist())
            centres.append(np.array(strategy.result.xfavorite))
        finalists = np.array(centres[-_FINALISTS:])
        winner = ranks(finalists, (budget - spent) // len(finalists), "final").argmin()
    return Jobs(np.arange(len(finalists)), decode(finalists)).row(int(winner)), failed
