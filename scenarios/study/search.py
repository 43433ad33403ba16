"""A search of the factors' whole ranges by CMA-ES (Hansen, 2016), set up for noisy responses.

Three things keep luck out of it. Each step follows the ranks of a large population, whose members
are averaged over several runs. What it offers is the population's centre, never its best member.
And the last centres compete on new runs before one is chosen.
"""

from math import isqrt
from typing import Any

import numpy as np

from scenarios.study.definition import Study
from scenarios.study.jobs import Jobs
from scenarios.study.plan import fresh_jobs
from scenarios.study.recipes import Progress
from scenarios.study.runner import Runner

_MOST_GENERATIONS = 40
_LARGEST_POPULATION = 250
_FINALISTS = 5


def search(
    study: Study, runner: Runner, response: str, budget: int, progress: Progress
) -> tuple[dict[str, Any], int]:
    """The best settings found in ``budget`` runs, and how many failed. A seed retraces it."""
    import cma

    sign = 1 if response in study.minimize else -1
    spent = failed = 0

    def decode(shares: np.ndarray) -> dict[str, np.ndarray]:
        # Rounded, so that a last bit of difference in the linear algebra finds the same saved runs.
        return {f.name: f.quantile(shares[:, i].round(9)) for i, f in enumerate(study.factors)}

    def ranks(shares: np.ndarray, repeats: int, purpose: str) -> np.ndarray:
        """0 for the best candidate. Those with more failed runs come after those with fewer."""
        nonlocal spent, failed
        jobs = fresh_jobs(decode(shares), repeats, purpose)
        outcomes = runner.run(jobs, lambda done: progress(spent + done))
        spent += len(jobs)
        values = outcomes.measures.get(response, np.full(len(jobs), np.nan)).reshape(-1, repeats)
        failed += int(np.isnan(values).sum())
        return np.lexsort(
            (sign * np.nansum(values, axis=1), np.isnan(values).sum(axis=1))
        ).argsort()

    generations = min(isqrt(budget) // 2, _MOST_GENERATIONS)
    per_generation = budget * 9 // 10 // generations
    repeats = -(-per_generation // _LARGEST_POPULATION)
    random = np.random.default_rng(study.seed)
    options = {
        "bounds": [0, 1],
        "popsize": per_generation // repeats,
        "randn": lambda *shape: random.standard_normal(shape),
        "seed": np.nan,  # leaves NumPy's global generator alone
        "verbose": -10,
    }
    # The library needs two dimensions or more.
    strategy = cma.CMAEvolutionStrategy([0.5] * max(len(study.factors), 2), 0.3, options)
    centres = []
    for generation in range(generations):
        population = strategy.ask()
        order = ranks(np.array(population), repeats, f"generation {generation}")
        strategy.tell(population, order.tolist())
        centres.append(np.array(strategy.result.xfavorite))
    finalists = np.array(centres[-_FINALISTS:])
    winner = ranks(finalists, (budget - spent) // len(finalists), "final").argmin()
    return Jobs(np.arange(len(finalists)), decode(finalists)).row(int(winner)), failed
