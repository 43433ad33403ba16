"""One run of a study or comparison, found again by its id, without pandas, pydoe or SciPy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from scenarios.command import UsageError
from scenarios.comparison import Comparison
from scenarios.folder import read_record
from scenarios.study.blame import users_code
from scenarios.study.definition import Study
from scenarios.study.jobs import Jobs, Outcomes
from scenarios.study.recipes import Function, Graph, run_seed
from scenarios.study.source import studies_at
from scenarios.study.store import Store


@dataclass(frozen=True)
class Replay:
    """``closed_loop(*stages, runs=runs, steps=steps, seed=seed)`` repeats that run of the study.

    ``runs`` is ``[run]``, except that a graph with a `BatchStage` needs the run's whole batch.
    ``recorded`` has its responses as saved, and ``measure(last_step)`` computes them anew.
    ``failure`` says why it failed, if it did.
    """

    run: int
    runs: list[int]
    settings: dict[str, Any]
    stages: list[Any]
    seed: int
    steps: int
    recorded: dict[str, Any]
    measure: Callable[[Any], dict[str, Any]]
    failure: str | None
    code_changed: bool


def replay(folder: Path | str, run: int, study: Study | Comparison | None = None) -> Replay:
    """Rebuild a run from the study's source as it is now, and the seed and settings as they were.

    This executes the file that defined the study. For one made in a notebook, pass ``study``.
    """
    record = read_record(folder)
    if "runs_in" in record:  # a search, whose runs.csv lists the runs that confirmed it
        return replay(Path(folder, record["runs_in"]), run, study)
    batch, outcome = _find(Path(folder), run)
    job = batch[batch.runs == run]
    settings = record["settings"]
    if study is None and not record.get("source"):
        raise UsageError(
            f"the study in {folder} was not defined in a file; "
            f"in Python, call scenarios.study.replay(folder, {run}, study)"
        )
    candidates = [study] if study else studies_at(record["source"])
    if isinstance(candidates[0], Comparison):
        from scenarios.comparison.replaying import rebuilt  # which builds on this package

        graph, shown, code_changed = rebuilt(candidates[0], settings, job)
    else:
        graph, shown, code_changed = _rebuilt(candidates, settings, job)
    with users_code():
        needed = batch if graph.is_coupled(job) else job
        stages = graph.stages(needed)
    lanes, seed = graph.lanes(needed, settings["seed"])
    return Replay(
        run=run,
        runs=lanes.tolist(),
        settings=shown,
        stages=stages,
        seed=seed,
        steps=graph.steps,
        recorded=_plain(outcome, run),
        measure=lambda last: _plain(graph.outcomes(needed, stages, last), run),
        failure=outcome.failures.get(run),
        code_changed=code_changed,
    )


def _rebuilt(
    studies: Sequence[Any], settings: Mapping[str, Any], job: Jobs
) -> tuple[Graph, dict[str, Any], bool]:
    """The run's graph, its settings, and whether the code has changed since it was made."""
    recipes = [replace(study.recipe, fixed=settings["fixed"]) for study in studies]
    with users_code():
        unchanged = [recipe for recipe in recipes if recipe.code(job) <= set(settings["code"])]
    recipe, shown, run = (unchanged or recipes)[0], settings["fixed"] | job.row(0), job.runs.item()
    if isinstance(recipe, Function):
        raise UsageError(
            f"a plain function has no steps to show; run {run} is its call with "
            f"{shown}, {run_seed(settings['seed'], run)}"
        )
    return replace(recipe, steps=settings["steps"]), shown, not unchanged


def _plain(outcomes: Outcomes, run: int) -> dict[str, Any]:
    row = outcomes.runs.tolist().index(run)
    return {name: values[row].tolist() for name, values in outcomes.measures.items()}


def _find(folder: Path, run: int) -> tuple[Jobs, Outcomes]:
    """The batch that the run was made in, and its own outcome."""
    for jobs, outcomes in Store(folder):
        if run in jobs.runs:
            return jobs, Outcomes.gather(np.array([run]), [outcomes])
    raise UsageError(f"{folder} has no saved run {run}; the ids are in its runs.csv")
