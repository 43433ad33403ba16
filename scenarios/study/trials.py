"""The runs that follow the design's: a search, and fresh runs that compare the best settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from scenarios.analysis.advice import Source
from scenarios.analysis.surface import Analysis, Surface
from scenarios.command import progress_bar
from scenarios.report.screening import Contest, Trial
from scenarios.runs.runner import Runner
from scenarios.study.plan import CHALLENGERS, Plan
from scenarios.study.search import search


def follow_up(
    plan: Plan, runner: Runner, analysis: Analysis, response: str, searching: bool
) -> dict[str, Any]:
    """Make the fresh runs, and return the fields of a `Screening` that come from them."""
    study, runs = plan.study, plan.confirmation_runs
    found, search_failures = None, 0
    if searching:
        sign = -1 if response in study.minimized else 1
        found, search_failures = search(
            study.factors,
            lambda jobs, progress: sign * runner.run(jobs, progress).values(response),
            plan.search_runs,
            study.seed,
        )

    def trial(at: Mapping[str, Any], name: str, size: int, purpose: str = "confirmation") -> Trial:
        jobs = plan.confirmation(at, size, purpose)
        with progress_bar(size) as progress:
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

    confirmed = {n: trial(s.optimum.settings, n, runs) for n, s in analysis.responses.items()}
    searched = trial(found, response, runs) if found else None

    def contest(surface: Surface) -> Contest:
        name, observed = surface.name, surface.observed
        share, size = plan.contest_runs(name == response)
        leaders = [observed.at(point) for point in observed.best()[:CHALLENGERS]]
        points = [trial(at, name, share) for at in leaders if at != confirmed[name].settings]
        candidates: list[tuple[Source, Trial]] = [("model", confirmed[name])]
        candidates += [("observed", point) for point in points]
        if searched and name == response:
            candidates.append(("search", searched))
        source, winner = max(candidates, key=lambda each: _merit(each[1], surface.sign))
        # Measure the winner again on new runs. It may have won by luck, so its first mean tends to
        # be too high.
        return Contest(points, source, trial(winner.settings, name, size, "recommendation"))

    return {
        "confirmed": confirmed,
        "contests": {name: contest(surface) for name, surface in analysis.responses.items()},
        "references": {label: trial(at, response, runs) for label, at in study.references.items()},
        "search": searched,
        "search_failures": search_failures,
    }


def _merit(trial: Trial, sign: int) -> tuple[float, float]:
    """A key to rank trials by: the share of runs that finished, then the mean minus its error."""
    finished = trial.runs / (trial.runs + trial.failed)
    return finished, float(np.nan_to_num(sign * trial.mean) - np.nan_to_num(trial.std_error))
