"""A reward search from start to finish: the search, and then fresh runs of the reward it found.

Only the fresh runs are reported. The search's own runs chose the reward, and so overrate it.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scenarios.catalog.rewards.spaces import SPACES, comparison, learned_reward, lifetime
from scenarios.command import UsageError
from scenarios.comparison.cases import lay_out
from scenarios.comparison.results import Results
from scenarios.comparison.running import run_comparison
from scenarios.runs.graph_recipe import GraphRecipe
from scenarios.runs.jobs import Jobs
from scenarios.runs.recipe import Progress
from scenarios.runs.runner import Runner
from scenarios.runs.workspace import Identity, Options, open_workspace
from scenarios.storage.record import read_record
from scenarios.study.search import search

FRESH = "confirmation"


@dataclass(frozen=True)
class Evolved:
    """The search's folder, and the results of the fresh runs."""

    folder: Path
    fresh: Results

    def __str__(self) -> str:
        source = "These are fresh runs, which the search never saw."
        return f"{self.fresh}\n{source}\n{learned_reward(self.fresh)}"


def _fitness(runner: Runner, jobs: Jobs, progress: Progress) -> np.ndarray:
    """Each run's return, minus the mean return of the runs that drew the same world.

    Worlds differ far more than good rewards do. Without the subtraction, the search would favour
    the rewards that happened to draw easy worlds.
    """
    outcomes = runner.run(jobs, progress)
    returns = pd.Series(outcomes.values("return"))
    if "world" in outcomes.measures:
        returns -= returns.groupby(outcomes.measures["world"]).transform("mean")
    return returns.to_numpy()


def evolve(
    domain: str,
    over: str | None,
    search_runs: int | None,
    runs: int,
    steps: int,
    seed: int,
    out: Path | None,
    **given: Any,
) -> Evolved:
    """Search for a reward, and compare it with the others. `given` has the rest of the `Options`.

    The results folder keeps the search's runs. The fresh runs are a comparison in a subfolder, and
    its tables and report are copied up into the results folder.
    """
    if over == "conditions" and domain != "hungry-thirsty":
        raise UsageError(f"--over conditions is for hungry-thirsty; {domain} takes --over signals")
    over = over or ("conditions" if domain == "hungry-thirsty" else "signals")
    space, fixed, options = SPACES[over], {"domain": domain, "over": over}, Options(out, **given)
    budget = search_runs or space.search_runs
    panels = partial(lay_out, domains=[domain], agents=[], settings={}, sweep=None)
    panels(comparison(over), runs=runs, steps=steps)  # refuses too many runs before the search
    fields = ["return", "world"] if domain == "hungry-thirsty" else ["return"]
    graph = GraphRecipe(lifetime, {name: name for name in fields}, steps, fixed)
    settings = fixed | {
        "seed": seed,
        "steps": steps,
        "search_runs": budget,
        "factors": {factor.name: str(factor) for factor in space.factors},
    }
    identity = Identity(
        "reward_search", None, settings, "", lambda held: runs > max(held["runs"].values())
    )
    with open_workspace(identity, options, lambda _: graph) as (folder, runner):
        learned, failed = search(space.factors, partial(_fitness, runner), budget, seed)
        runner.release()
        folder.note(learned=learned, failed_search_runs=failed, runs_in=FRESH)
        rewards, within = comparison(over, **learned), replace(options, out=folder.path / FRESH)
        results = run_comparison(rewards, panels(rewards, runs=runs, steps=steps), seed, within)
        record = read_record(results.folder)
        files = {name: (results.folder / name).read_bytes() for name in record["files"]}
        folder.write(files, **record["details"])
    return Evolved(folder.path, results)
