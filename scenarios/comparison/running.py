"""A comparison from start to finish: check every case, run them, and write what they show."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scenarios.command import UsageError, progress_bar, require_count
from scenarios.command.blame import blaming
from scenarios.comparison.cases import Case, Panel, cases_of
from scenarios.comparison.definition import Comparison
from scenarios.comparison.names import look_up
from scenarios.comparison.recipe import Cases, case_graph
from scenarios.comparison.results import Results
from scenarios.report.spreadsheet import csv_bytes
from scenarios.study.jobs import Jobs
from scenarios.study.workspace import Options, library_versions, open_workspace


def conduct(
    comparison: Comparison, panels: Sequence[Panel], seed: int, options: Options
) -> Results:
    """See `Comparison.run`."""
    require_count("seed", seed, 0)
    cases = cases_of(panels)
    settings = {"seed": seed, "cases": {case.key: _described(comparison, case) for case in cases}}
    each = [case.jobs() for case in cases]
    keys = np.concatenate([part.settings["case"] for part in each])
    jobs = Jobs(np.concatenate([part.runs for part in each]), {"case": keys})
    with open_workspace(comparison.command, comparison.source, settings, options) as workspace:
        folder = workspace.folder
        graphs = {case.key: case_graph(comparison, case, folder.path) for case in cases}
        with workspace.runner(Cases(graphs, comparison.processes)) as runner:
            with progress_bar(100, "%") as progress:  # one run can take minutes
                runner.make(jobs, lambda done: progress(100 * done / len(jobs)))
            outcomes = {c.key: runner.outcomes(j) for c, j in zip(cases, each, strict=True)}
        del runner  # which holds every batch a second time
        failures = {run: why for part in outcomes.values() for run, why in part.failures.items()}
        if len(failures) == len(jobs):
            workspace.store.clear()
            raise UsageError(f"every run failed. {keys[0]}: {failures[jobs.runs[0]]}")

        results = Results(comparison, panels, graphs, outcomes, folder.path, seed)
        files = {"runs.csv": csv_bytes(results.runs), "curves.csv": csv_bytes(results.curves)}
        versions = library_versions(*(n for n in ("gymnasium", "torch") if n in sys.modules))
        if options.report:
            from scenarios.comparison.report import page  # only a report needs matplotlib

            files |= page(results, options.command, versions).files()
        folder.write(files, runs={case.key: case.runs for case in cases}, versions=versions)
    return results


def _described(comparison: Comparison, case: Case) -> dict[str, Any]:
    """All that decides a case's results. Bad wiring or settings are refused here."""
    first = replace(case, runs=1).jobs()

    def digests(settings: dict[str, Any]) -> dict[str, str]:
        graph = case_graph(comparison, replace(case, settings=settings))
        parameters, (code,) = graph.check(first), graph.code(first)
        return {"code": code, "parameters": parameters}

    usual = look_up("agent", case.agent, comparison.agents).defaults
    usual |= look_up("domain", case.domain, comparison.domains).defaults
    described = {"domain": case.domain, "agent": case.agent, "steps": case.steps}
    try:
        return (
            described | {"settings": dict(case.settings)} | blaming(digests, case.settings, usual)
        )
    except UsageError as error:
        raise UsageError(f"{case.key}: {error}") from error
