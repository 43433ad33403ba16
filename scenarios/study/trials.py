"""Runs beyond the design: a search, and fresh runs to confirm what was only predicted."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from scenarios.analysis.surface import Analysis
from scenarios.command import progress_bar
from scenarios.report.screening import Trial
from scenarios.study.plan import Plan
from scenarios.study.runner import Runner
from scenarios.study.search import search


def follow_up(
    plan: Plan, runner: Runner, analysis: Analysis, response: str, searching: bool
) -> dict[str, Any]:
    """The ``confirmed``, ``references``, ``search`` and ``search_failures`` of a `Screening`."""
    study, runs = plan.study, plan.confirmation_runs
    found, search_failures = None, 0
    if searching:
        sign = -1 if response in study.minimize else 1
        found, search_failures = search(
            study.factors,
            lambda jobs, progress: sign * runner.run(jobs, progress).values(response),
            plan.search_runs,
            study.seed,
        )

    def trial(chosen: Mapping[str, Any], name: str) -> Trial:
        jobs = plan.confirmation(chosen)
        with progress_bar(runs) as progress:
            outcomes = runner.run(jobs, progress)
        values = pd.Series(outcomes.values(name), jobs.runs)
        failed = values.index[values.isna()]
        return Trial(
            jobs.row(0),
            float(values.mean()),
            float(values.sem()),
            int(values.count()),
            len(failed),
            outcomes.failures[failed[0]] if len(failed) else "",
        )

    return {
        "confirmed": {n: trial(s.optimum.settings, n) for n, s in analysis.responses.items()},
        "references": {label: trial(at, response) for label, at in study.references.items()},
        "search": found and trial(found, response),
        "search_failures": search_failures,
    }
