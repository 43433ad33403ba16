"""A comparison from start to finish: tune the agents, run the cases, and write what they show."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from scenarios.command import UsageError, progress_bar, require_count
from scenarios.comparison.cases import Panel, cases_of
from scenarios.comparison.definition import ComparisonDefinition
from scenarios.comparison.findings import short_table
from scenarios.comparison.grids import Grid
from scenarios.comparison.results import Results
from scenarios.comparison.schedule import Schedule
from scenarios.comparison.tuning import Tuning
from scenarios.report.page import Page
from scenarios.report.spreadsheet import csv_bytes
from scenarios.runs.jobs import Jobs
from scenarios.runs.runner import Runner
from scenarios.runs.workspace import Identity, Options, library_versions, open_workspace


def run_comparison(
    comparison: ComparisonDefinition,
    panels: Sequence[Panel],
    seed: int,
    options: Options,
    grids: Sequence[Grid] = (),
    tune_for: str | None = None,
) -> Results:
    """See `Comparison.run`."""
    require_count("seed", seed, 0)
    schedule = Schedule(comparison, panels, grids, tune_for)
    settings = {"seed": seed, "cases": schedule.described()}
    identity = Identity(
        comparison.command,
        comparison.source,
        settings,
        comparison.code(settings),
        partial(_wants_more, schedule),
        partial(_part_in, comparison, settings),
    )
    with open_workspace(identity, options, schedule.recipe) as (folder, runner):
        tunings = _tune(schedule, runner) if grids else []
        winners = {tuning.grid.case.key: tuning.winner for tuning in tunings}
        panels = [replace(p, cases=[winners.get(c.key, c) for c in p.cases]) for p in panels]
        cases = cases_of(panels)
        each = [case.jobs() for case in cases]
        jobs = Jobs.joined(each)
        _make(runner, jobs, logs=True)
        outcomes = {c.key: runner.outcomes(j) for c, j in zip(cases, each, strict=True)}
        runner.write_logs(jobs)
        runner.release()
        failures = {run: why for part in outcomes.values() for run, why in part.failures.items()}
        if len(failures) == len(jobs):
            runner.store.clear()
            raise UsageError(f"every run failed. {cases[0].key}: {failures[jobs.runs[0]]}")

        graphs = {case.key: schedule.graphs[case.key] for case in cases}
        results = Results(comparison, panels, graphs, outcomes, folder.path, seed, tunings)
        tables = {"runs.csv": results.runs, "curves.csv": results.curves}
        tables |= {"tuning.csv": results.tuning} if tunings else {}
        files = {name: csv_bytes(table) for name, table in tables.items()}
        folder.settle(files)
        versions = library_versions(*(n for n in ("gymnasium", "torch") if n in sys.modules))
        reported, printed = partial(_page, options.command, versions), comparison.summary
        shown: Any = {"printed": printed or short_table, "reported": reported, "brief": _brief}
        results = replace(results, folder=folder.path, **shown)
        tables = {"measures.csv": results.measures, "pairs.csv": results.differences}
        if len(results.scores):
            tables |= {"scores.csv": results.scores, "profiles.csv": results.profiles}
        files |= {name: csv_bytes(table) for name, table in tables.items()}
        files |= results.page.files(for_papers=True) if options.report else {}
        tuned = {"tuning_runs": {grid.key: grid.runs for grid in grids}} if grids else {}
        folder.write(files, runs={c.key: c.runs for c in cases}, versions=versions, **tuned)
    return results


def _page(command: str, versions: Mapping[str, str], results: Results) -> Page:
    from scenarios.comparison.report import page  # only a report needs matplotlib

    return page(results, command, versions)


def _brief(results: Results) -> Page:
    from scenarios.comparison.report import brief

    return brief(results)


def _make(runner: Runner, jobs: Jobs, logs: bool = False) -> None:
    with progress_bar(100, "%") as progress:  # one run can take minutes
        runner.make(jobs, lambda done: progress(100 * done / len(jobs)), logs)


def _tune(schedule: Schedule, runner: Runner) -> list[Tuning]:
    each, tunings = [grid.jobs() for grid in schedule.grids], []
    _make(runner, Jobs.joined(each))
    for grid, jobs in zip(schedule.grids, each, strict=True):
        measure, outcomes = schedule.measures[grid.key], runner.outcomes(jobs)
        is_absent = measure.name not in outcomes.measures and len(outcomes.failures) < len(jobs)
        if is_absent or outcomes.values(measure.name).ndim > 1:
            if not runner.store.record["complete"]:
                runner.store.clear()  # so that the folder can be used for another measure
            fault = f"measured for {grid.case.key}" if is_absent else "one number for each run"
            raise UsageError(f"{measure.name} is not {fault}; name another with --tune-for")
        tunings.append(Tuning(grid, measure, outcomes))
    return tunings


def _wants_more(schedule: Schedule, details: Mapping[str, Any]) -> bool:
    """Whether some case or grid is to have more runs than the ``details`` say, and none fewer."""
    held = details.get("runs", {}) | details.get("tuning_runs", {})
    wanted = {case.key: case.runs for case in schedule.cases}
    wanted |= {grid.key: grid.runs for grid in schedule.grids}
    changes = [wanted.get(key, 0) - runs for key, runs in held.items()]
    return any(changes) and min(changes) >= 0


def _part_in(
    comparison: ComparisonDefinition, settings: Mapping[str, Any], held: Mapping[str, Any]
) -> tuple[Mapping[str, Any], str]:
    """The settings and code of only those cases that a folder holds. The others are added to it."""
    cases = {key: case for key, case in settings["cases"].items() if key in held.get("cases", ())}
    part = {**settings, "cases": cases}
    return part, comparison.code(part)
