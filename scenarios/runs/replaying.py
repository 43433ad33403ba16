"""Rebuilds one run of a study or comparison from its id, without pandas, pydoe or SciPy."""

import os
from collections.abc import Callable
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from scenarios.command import UsageError
from scenarios.command.blame import users_code
from scenarios.command.source import Definition, defined_at
from scenarios.runs.checking import difference
from scenarios.runs.graph_recipe import GraphRecipe
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.store import Store
from scenarios.storage.record import PYTHON, Record, read_record
from streams import Environments


@dataclass(frozen=True)
class Replay:
    """What is needed to repeat a run: ``closed_loop(*stages, runs=runs, steps=steps, seed=seed)``.

    ``runs`` usually has one id. A graph with a `BatchStage` or an Rx operator needs the run's whole
    batch. ``lane`` is the run's id in the events of that loop. It differs from ``run`` in a paired
    comparison, and for a run with several `Environments`, where it is the id of the first. The
    graph's own logs are left out, so that their files are not overwritten.

    ``recorded`` has the responses that were saved, and ``measure(last_step)`` computes them again.
    ``failure`` says why the run failed, if it did.
    """

    run: int
    lane: int
    runs: list[int]
    settings: dict[str, Any]
    stages: list[Any]
    seed: int
    steps: int
    recorded: dict[str, Any]
    measure: Callable[[Any], dict[str, Any]]
    failure: str | None
    code_changed: bool


def replay(folder: Path | str, run: int, study: Definition | None = None) -> Replay:
    """Rebuild a run from the study's current code, with the seed and settings that were saved.

    This executes the file that defined the study. For a study from a notebook, pass ``study``.
    """
    record = read_record(folder)
    if "trials" in record["settings"] and "agents" in record["settings"]:
        raise UsageError(
            f"{folder} holds a fit, which has no runs to replay. Its trials.csv has each fitted "
            "agent's fields at every trial"
        )
    if record.get("runs_in"):  # a search, whose runs.csv lists the runs that confirmed it
        record = read_record(folder := Path(folder, record["runs_in"]))
    found = next(Store(Path(folder)).batches(run), None)
    if not found:
        raise UsageError(f"{folder} has no saved run {run}; the ids are in its runs.csv")
    outcome = Outcomes.gather(np.array([run]), found[1:])
    loop_of = np.isin(found[0].runs, found[1].cuts).cumsum()
    batch = found[0][loop_of == loop_of[found[0].runs == run]]
    job, settings = batch[batch.runs == run], record["settings"]
    if study is None and not record.get("source"):
        raise UsageError(
            f"the study in {folder} was not defined in a file; "
            f"in Python, call scenarios.study.replay(folder, {run}, study)"
        )
    kind = "Comparison" if "cases" in settings else "Study"
    # Work in the study's original directory, so that relative paths name the same files.
    directory = record.get("directory") or ""
    with chdir(directory if os.path.isdir(directory) else "."):
        candidates = [study] if study else defined_at(record["source"], kind)
        graph, shown, code_changed = _likeliest(candidates, record, batch, outcome)
        with users_code():
            needed = batch if graph.is_coupled(job) else job
            stages = graph.stages(needed)
    return Replay(
        run=run,
        lane=(run - graph.shift) * (Environments.among(stages) or 1),
        runs=(needed.runs - graph.shift).tolist(),
        settings=shown,
        stages=stages,
        seed=settings["seed"],
        steps=graph.steps,
        recorded=_plain(outcome, run),
        measure=lambda last: _plain(graph.outcomes(needed, stages, last), run),
        failure=outcome.failures.get(run),
        code_changed=code_changed,
    )


def _likeliest(
    candidates: list[Definition], record: Record, batch: Jobs, outcome: Outcomes
) -> tuple[GraphRecipe, dict[str, Any], bool]:
    """Choose which of a file's definitions made the run, and rebuild the run from it.

    Return the recipe, the run's settings, and whether the code has changed. Definitions with
    unchanged code are preferred. If there are several, the one that reproduces the saved result is
    chosen.
    """
    job, settings = batch[batch.runs == outcome.runs[0]], record["settings"]
    rebuilt, errors = [], []
    for each in {id(each): each for each in candidates}.values():
        try:
            with users_code():
                code = each.code(settings)
                graph, shown = each.rebuilt(settings, job)
                graph.stages(job)
            rebuilt.append((graph, shown, record["code"].get(PYTHON, code) != code))
        except UsageError as error:  # a file's other studies need not fit this run
            errors.append(error)
    if not rebuilt:
        raise errors[0]
    unchanged = [found for found in rebuilt if not found[-1]]
    for found in unchanged if len(unchanged) > 1 else ():
        with suppress(UsageError):
            again = found[0].simulate(batch if found[0].is_coupled(job) else job, settings["seed"])
            if not difference(job, outcome, Outcomes.gather(job.runs, [again])):
                return found
    return (unchanged or rebuilt)[0]


def _plain(outcomes: Outcomes, run: int) -> dict[str, Any]:
    row = outcomes.runs.tolist().index(run)
    return {name: values[row].tolist() for name, values in outcomes.measures.items()}
