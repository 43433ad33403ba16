"""A study from start to finish: run the design, analyse it, confirm the optimum, write it all."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from scenarios.analysis.sobol import sobol_indices
from scenarios.analysis.surface import analyze
from scenarios.command import UsageError, progress_bar
from scenarios.report.files import result_files
from scenarios.report.page import Page
from scenarios.report.screening import Screening
from scenarios.report.spreadsheet import csv_bytes
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.store import Store
from scenarios.runs.workspace import (
    Identity,
    Options,
    library_versions,
    open_workspace,
    trace_command,
)
from scenarios.study.definition import StudyDefinition
from scenarios.study.designs import Sobol
from scenarios.study.plan import Plan
from scenarios.study.trials import follow_up


@dataclass(frozen=True, repr=False)
class StudyResults:
    """What a study found. Each table and the summary are also in a file of the same name."""

    folder: Path
    runs: pd.DataFrame
    summary: dict[str, Any]
    screening: Screening

    @property
    def effects(self) -> pd.DataFrame:
        return self.screening.analysis.effects

    @property
    def anova(self) -> pd.DataFrame:
        return self.screening.analysis.anova

    @property
    def sobol(self) -> pd.DataFrame | None:
        return self.screening.sobol

    @cached_property
    def page(self) -> Page:
        """The report, whose figures `scenarios.figures.draw` can draw on other axes."""
        from scenarios.report.screening.sections import screening_page

        return screening_page(self.screening)

    def __repr__(self) -> str:
        return repr(self.screening)

    def _repr_html_(self) -> str:
        return self.screening._repr_html_()


def run_study(
    study: StudyDefinition, response: str, search: bool, options: Options
) -> StudyResults:
    """See `Study.run`."""
    plan = Plan(study)
    jobs = plan.jobs()
    settings = plan.settings()
    identity = Identity(
        study.command,
        study.source,
        settings,
        study.code(settings),
        lambda details: study.replicates > details.get("replicates", 0),
    )
    with open_workspace(identity, options, lambda _: study.recipe, list(jobs.settings)) as opened:
        folder, runner = opened
        with progress_bar(len(jobs)) as progress:
            runner.make(jobs, progress, logs=True)
        outcomes = runner.outcomes(jobs)
        runs = _table(study, jobs, outcomes, response, runner.store)
        analysis = analyze(
            runs,
            plan.codings,
            list(study.responses),
            region=study.design.region,
            order=study.design.order,
            minimize=study.minimized,
        )
        trials = follow_up(plan, runner, analysis, response, search)
        runner.write_logs(jobs)
        runner.release()

        versions = library_versions("scipy", "pydoe", "cma")

        def replay(run: int) -> str:
            return trace_command(folder.path, run)

        screening = Screening(
            study.title,
            analysis,
            response,
            published=study.published,
            sobol=_sobol(plan, runs),
            failures=outcomes.failures,
            command=options.command,
            replay=replay if study.graph and study.source else None,
            facts=_facts(plan, versions),
            **trials,
        )
        files = result_files(screening, report=False) | {"runs.csv": csv_bytes(runs)}
        files |= {name: csv_bytes(make(runs.copy())) for name, make in study.tables.items()}
        folder.settle(files)  # before the report, which names the folder
        files |= result_files(screening, True) if options.report else {}
        folder.write(
            files,
            replicates=int(study.replicates),
            response=response,
            minimize=study.minimized,
            confirmation_runs=int(plan.confirmation_runs),
            search_runs=int(plan.search_runs) if search else None,
            versions=versions,
        )
    return StudyResults(folder.path, runs, json.loads(files["summary.json"]), screening)


def _table(
    study: StudyDefinition, jobs: Jobs, outcomes: Outcomes, response: str, store: Store
) -> pd.DataFrame:
    """The table of runs.

    If no run gave a result, the saved runs are cleared, to allow a new try.
    """
    for name, values in outcomes.measures.items():
        if values.ndim != 1:
            store.clear()
            raise UsageError(f"the response {name!r} has {values[0].size} numbers a run, not one")
    if pd.isna(outcomes.values(response)).all():
        if len(outcomes.failures) == len(jobs) and not _has_values(outcomes):
            store.clear()
        run = jobs.runs[0]
        raise UsageError(
            f"no run gave a value of {response!r}. Run {run}, at {jobs.row(0)}, "
            f"failed with: {outcomes.failures[run]}"
        )
    measures = {name: outcomes.measures[name] for name in study.responses}
    table = pd.DataFrame({"run": jobs.runs, **jobs.settings, **measures})
    if outcomes.failures:
        table["failure"] = table["run"].map(outcomes.failures)
    return table


def _has_values(outcomes: Outcomes) -> bool:
    return any(pd.notna(values).any() for values in outcomes.measures.values())


def _sobol(plan: Plan, runs: pd.DataFrame) -> pd.DataFrame | None:
    study = plan.study
    if not isinstance(study.design, Sobol):
        return None
    factors = [factor.name for factor in study.factors]
    return sobol_indices(runs, factors, list(study.responses), runs["run"] % plan.points)


def _facts(plan: Plan, versions: dict[str, str]) -> list[tuple[str, object]]:
    study = plan.study
    facts: list[tuple[str, object]] = [
        ("Design", study.design),
        ("Runs", f"{plan.points:,} points × {study.replicates:,} replicates = {plan.runs:,}"),
        ("Steps in a run", study.steps and f"{study.steps:,}"),
        ("Seed", study.seed),
        *((factor.name, factor) for factor in study.factors),
        *study.fixed.items(),
        ("Versions", ", ".join(f"{name} {number}" for name, number in versions.items())),
    ]
    return [(name, str(value)) for name, value in facts if value is not None]
