"""A comparison from start to finish: check every case, run them, and write what they show."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scenarios.command import UsageError, progress_bar, require_count
from scenarios.command.blame import blaming
from scenarios.comparison.cases import Case, Panel, cases_of
from scenarios.comparison.definition import ComparisonDefinition
from scenarios.comparison.findings import short_table
from scenarios.comparison.names import look_up
from scenarios.comparison.recipe import CaseGraph, Cases, case_graph
from scenarios.comparison.results import Results
from scenarios.report.spreadsheet import csv_bytes
from scenarios.runs.jobs import Jobs
from scenarios.runs.workspace import Identity, Options, library_versions, open_workspace


def run_comparison(
    comparison: ComparisonDefinition, panels: Sequence[Panel], seed: int, options: Options
) -> Results:
    """See `Comparison.run`."""
    require_count("seed", seed, 0)
    cases = cases_of(panels)
    trials = {case.key: _checked_graph(comparison, case) for case in cases}
    settings = {"seed": seed, "cases": {case.key: _described(case) for case in cases}}
    sizes = {case.key: case.runs for case in cases}
    identity = Identity(
        comparison.command,
        comparison.source,
        settings,
        comparison.code(settings),
        lambda details: adds_runs(details.get("runs", {}), sizes),
    )
    each = [case.jobs() for case in cases]
    jobs = Jobs.joined(each)

    def recipe(folder: Path) -> Cases:
        graphs = {case.key: case_graph(comparison, case, folder) for case in cases}
        return Cases(graphs, trials, comparison.processes)

    with open_workspace(identity, options, recipe) as (folder, runner):
        with progress_bar(100, "%") as progress:  # one run can take minutes
            runner.make(jobs, lambda done: progress(100 * done / len(jobs)), logs=True)
        outcomes = {c.key: runner.outcomes(j) for c, j in zip(cases, each, strict=True)}
        runner.write_logs(jobs)
        runner.release()
        failures = {run: why for part in outcomes.values() for run, why in part.failures.items()}
        if len(failures) == len(jobs):
            runner.store.clear()
            raise UsageError(f"every run failed. {cases[0].key}: {failures[jobs.runs[0]]}")

        results = Results(
            comparison, panels, trials, outcomes, folder.path, seed, printed=short_table
        )
        files = {"runs.csv": csv_bytes(results.runs), "curves.csv": csv_bytes(results.curves)}
        folder.settle(files)
        results = replace(results, folder=folder.path)
        versions = library_versions(*(n for n in ("gymnasium", "torch") if n in sys.modules))
        if options.report:
            from scenarios.comparison.report import page  # only a report needs matplotlib

            files |= page(results, options.command, versions).files()
        folder.write(files, runs=sizes, versions=versions)
    return results


def adds_runs(held: Mapping[str, int], wanted: Mapping[str, int]) -> bool:
    """Whether some case is to have more runs than it has, and none fewer."""
    return held != wanted and all(wanted.get(key, 0) >= runs for key, runs in held.items())


def _described(case: Case) -> dict[str, Any]:
    return {name: getattr(case, name) for name in ("domain", "agent", "steps", "settings")}


def _checked_graph(comparison: ComparisonDefinition, case: Case) -> CaseGraph:
    """The case's graph, without a folder. Bad wiring or settings are refused here."""

    def checked(settings: dict[str, Any]) -> CaseGraph:
        graph = case_graph(comparison, replace(case, settings=settings))
        graph.check(replace(case, runs=1).jobs())
        return graph

    usual = look_up("agent", case.agent, comparison.agents).defaults
    usual |= look_up("domain", case.domain, comparison.domains).defaults
    try:
        return blaming(checked, case.settings, usual)
    except UsageError as error:
        raise UsageError(f"{case.key}: {error}") from error
