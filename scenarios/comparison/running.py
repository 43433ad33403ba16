"""A comparison from start to finish: check every case, run them, and write what they show."""

import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from scenarios.command import UsageError, progress_bar
from scenarios.comparison.cases import Case, Panel, cases_of
from scenarios.comparison.definition import Comparison
from scenarios.comparison.recipe import Cases, case_graph
from scenarios.comparison.results import Results
from scenarios.folder import open_folder
from scenarios.report.spreadsheet import csv_bytes
from scenarios.study.blame import users_code
from scenarios.study.designs import require_count
from scenarios.study.jobs import Jobs
from scenarios.study.recipes import source_digest
from scenarios.study.runner import open_runner
from scenarios.study.store import Store, library_versions


def conduct(
    comparison: Comparison,
    panels: Sequence[Panel],
    out: Path | str | None,
    seed: int,
    report: bool,
    workers: int | None,
    scheduler: str | None,
    command: str,
) -> Results:
    """See `Comparison.run`."""
    require_count("seed", seed, 0)
    if workers is not None:
        require_count("workers", workers, 1)
    cases = cases_of(panels)
    settings = {
        "seed": seed,
        "cases": {case.key: _described(comparison, case) for case in cases},
        "engine": source_digest("streams"),
        "version": version("curiosity-streams"),
    }
    each = [case.jobs() for case in cases]
    keys = np.concatenate([part.settings["case"] for part in each])
    jobs = Jobs(np.concatenate([part.runs for part in each]), {"case": keys})
    with open_folder(out, comparison.name, settings) as folder:
        folder.note(source=comparison.source)
        graphs = {case.key: case_graph(comparison, case, folder.path) for case in cases}
        store, recipe = Store(folder.path), Cases(graphs, comparison.processes)
        with store.resumable(), open_runner(recipe, seed, store, workers, scheduler) as runner:
            with progress_bar(100, "%") as progress:  # one run can take minutes
                runner.make(jobs, lambda done: progress(100 * done / len(jobs)))
            outcomes = {c.key: runner.outcomes(j) for c, j in zip(cases, each, strict=True)}
        failures = {run: why for part in outcomes.values() for run, why in part.failures.items()}
        if len(failures) == len(jobs):
            store.clear()
            raise UsageError(f"every run failed. {keys[0]}: {failures[jobs.runs[0]]}")

        results = Results(comparison, panels, graphs, outcomes, folder.path, seed)
        files = {"runs.csv": csv_bytes(results.runs), "curves.csv": csv_bytes(results.curves)}
        extras = [name for name in ("gymnasium", "torch") if name in sys.modules]
        versions = library_versions("curiosity-streams", "numpy", "numba", *extras)
        if report:
            from scenarios.comparison.report import page  # only a report needs matplotlib

            files |= page(results, command, versions).files()
        folder.write(files, runs={case.key: case.runs for case in cases}, versions=versions)
    return results


def _described(comparison: Comparison, case: Case) -> dict[str, Any]:
    """All that decides a case's results. Bad wiring or settings are refused here."""
    graph, first = case_graph(comparison, case), case.jobs()[:1]
    try:
        with users_code():
            parameters, (code,) = graph.check(first), graph.code(first)
    except UsageError as error:
        raise UsageError(f"{case.key}: {error}") from error
    return {
        "domain": case.domain,
        "agent": case.agent,
        "steps": case.steps,
        "settings": dict(case.settings),
        "code": code,
        "parameters": parameters,
    }
