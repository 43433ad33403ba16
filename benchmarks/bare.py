"""`python -m benchmarks.bare FOLDER` makes a finished command's runs again, as plain loops.

Nothing is checked, logged, saved or analysed. It is a command's baseline.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from scenarios.catalog.rewards.spaces import lifetime
from scenarios.command.source import defined_at
from scenarios.comparison.cases import Case
from scenarios.comparison.recipe import case_graph
from scenarios.runs.graph_recipe import GraphRecipe
from scenarios.runs.jobs import Jobs
from scenarios.runs.store import Store
from scenarios.storage.record import read_record
from streams import closed_loop, run


def loops(folder: Path) -> Iterator[tuple[Any, int, int]]:
    """The stages, runs and steps of each."""
    record = read_record(folder)
    settings = record["settings"]
    if "cases" in settings:
        (comparison,) = defined_at(record["source"], "Comparison")
        for key, runs in record["details"]["runs"].items():
            case = Case.recorded(settings["cases"][key], runs)
            yield case_graph(comparison, case).build(), runs, case.steps
        return
    if "runs_in" in record:
        yield from loops(folder / record["runs_in"])
        graph = GraphRecipe(lifetime, {}, 1, {name: settings[name] for name in ("domain", "over")})
    else:
        study = defined_at(record["source"], "Study")[0]
        graph = GraphRecipe(study.graph, {}, 1, settings["fixed"])
    batches = [jobs.settings for jobs, _ in Store(folder)]
    columns = {name: np.concatenate([each[name] for each in batches]) for name in batches[0]}
    for group in Jobs(np.arange(len(next(iter(columns.values())))), columns).groups():
        yield graph.stages(group), len(group), settings["steps"]


if __name__ == "__main__":
    for stages, runs, steps in loops(Path(sys.argv[1])):
        run(closed_loop(*stages, runs=runs, steps=steps, on_failure="flag"))
