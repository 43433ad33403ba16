"""Runs beyond the design: a search, and fresh runs to confirm what was only predicted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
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
        with progress_bar(plan.search_runs) as progress:
            found, search_failures = search(study, runner, response, plan.search_runs, progress)

    def trial(chosen: Mapping[str, Any], name: str) -> Trial:
        jobs = plan.confirmation(chosen)
        with progress_bar(runs) as progress:
            outcomes = runner.run(jobs, progress)
        values = pd.Series(outcomes.measures.get(name, np.nan), jobs.runs)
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
