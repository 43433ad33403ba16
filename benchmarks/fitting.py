"""Fitting Q-learning to simulated people, beside a numba likelihood under SciPy's L-BFGS-B."""

import time
from collections.abc import Callable, Iterator
from itertools import product
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.measuring import Row, one_core
from benchmarks.plain_fitting import people, scipy_fits
from scenarios.catalog.choices import AGENTS
from scenarios.fit import fit
from scenarios.fitting import Fits, read_trials
from scenarios.fitting.recipe import FitRecipe

COLUMNS = ["subject", "action", "reward"]


def cpu_seconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(4):
        began = time.process_time()
        action()
        times.append(time.process_time() - began)
    return min(times)


def in_memory(table: pd.DataFrame) -> None:
    """Reads the table, and finds the maxima and their standard errors."""
    recipe = FitRecipe(read_trials(table[COLUMNS], "subject"), {"q": (AGENTS["q-learning"], {})})
    recipe.simulate(recipe.jobs("q"), seed=0)


def with_files(table: pd.DataFrame, *agents: str, recover: bool = False) -> Fits:
    with TemporaryDirectory() as out:
        options = {"report": False, "workers": 1, "recover": recover}
        return fit(table[COLUMNS], "subject", agents or "q-learning", out, **options)


def measure() -> Iterator[Row]:
    table, what = people(44, 200), "Q-learning, 44 people × 200 trials"
    with one_core():
        ours, theirs = (cpu_seconds(lambda f=f: f(table)) for f in (in_memory, scipy_fits))
        yield Row(what, ours, theirs, "s", "numba and SciPy", speedup=2)
        whole = cpu_seconds(lambda: with_files(table))
        yield Row("The same, saving all its files", whole, theirs, "s", "numba and SciPy")
        for more, larger in ("people", people(440, 200)), ("trials", people(44, 2000)):
            longer = cpu_seconds(lambda larger=larger: in_memory(larger))
            yield Row(f"Ten times the {more}", longer, ours, "s", "44 × 200", at_most=12)
        found, peer = with_files(table).fits, scipy_fits(table)
        gaps = found["log_likelihood"] - peer["log_likelihood"]
        yield Row("Most below SciPy's maximum", -gaps.min(), 0.01, "", "allowed", at_most=1)
        true, agree = table.groupby("subject").first(), gaps < 0.01
        everyone = pd.Series(True, agree.index)
        groups = {"everyone": everyone, f"the {agree.sum()} whose maximum SciPy finds": agree}
        for (whom, chosen), name in product(groups.items(), ["alpha", "beta"]):
            bias, theirs = (abs((each[name] - true[name])[chosen].mean()) for each in (found, peer))
            yield Row(f"Bias of {name}, in {whom}", bias, theirs, "", "SciPy's", at_most=1.01)
        agents = "q-learning", "two-rates", "win-stay"
        confusion = with_files(table, *agents, recover=True).confusion.set_index("simulated")
        for agent, shares in confusion.iterrows():
            taken = ", ".join(f"{share:.0%} {name}" for name, share in shares.items())
            wrong = 1 - shares[agent]
            yield Row(f"Simulated {agent} mistaken ({taken})", wrong, 2 / 3, "", "by guessing")
