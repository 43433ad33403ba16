"""Runs beyond the design: a search, and fresh runs to confirm what was only predicted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scenarios.analysis.surface import Analysis
from scenarios.command import progress_bar
from scenarios.report.screening import Trial
from scenarios.study.plan import Plan, fresh_jobs
from scenarios.study.runner import Runner
from scenarios.study.search import search


def follow_up(
    plan: Plan, runner: Runner, analysis: Analysis, response: str, searching: bool
) -> dict[str, Any]:
    """The ``confirmed``, ``references`` and ``search`` of a `Screening`."""
    study, runs = plan.study, plan.confirmation_runs
    found = None
    if searching:
        with progress_bar(plan.search_runs) as progress:
            found = search(study, runner, response, plan.search_runs, progress)

    def trial(chosen: Mapping[str, Any], name: str) -> Trial | None:
        """Failed runs are left out of the mean and the count. None if fewer than two remain."""
        columns = {factor.name: factor.at(np.zeros(1)) for factor in study.factors}
        for factor, value in chosen.items():
            columns[factor][0] = value
        jobs = fresh_jobs(columns, runs, "confirmation")
        with progress_bar(runs) as progress:
            values = runner.run(jobs, progress).measures.get(name, np.empty(0))
        values = values[np.isfinite(values)]
        if len(values) < 2:
            return None
        std_error = values.std(ddof=1) / np.sqrt(len(values))
        return Trial(jobs.row(0), values.mean().item(), std_error.item(), len(values))

    optima = {name: trial(s.optimum.settings, name) for name, s in analysis.responses.items()}
    references = {label: trial(settings, response) for label, settings in study.references.items()}
    return {
        "confirmed": {name: result for name, result in optima.items() if result},
        "references": {label: result for label, result in references.items() if result},
        "search": found and trial(found, response),
    }
