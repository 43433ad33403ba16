"""Estimates how long a study would take, by timing a few of its runs. Nothing is saved."""

from math import inf

from scenarios.command import UsageError
from scenarios.runs.function_recipe import PATIENCE_SECONDS
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.study.definition import StudyDefinition
from scenarios.study.plan import CHALLENGERS, Plan


def forecast(study: StudyDefinition, search: bool, workers: int | None) -> str:
    """What ``--dry-run`` prints."""
    plan = Plan(study)
    further = plan.confirmation_runs * (len(study.responses) + len(study.references) + search)
    further += plan.search_runs * search
    contests = (plan.contest_runs(is_chosen=not at) for at in range(len(study.responses)))
    choosing = sum(CHALLENGERS * each + winner for each, winner in contests)
    jobs = plan.jobs()
    seconds, tried = study.recipe.rehearse(jobs, study.seed, workers)
    if seconds == inf:
        time = f"unknown, since one run takes over {PATIENCE_SECONDS} s"
    else:
        total = seconds * (plan.runs + further + choosing)
        time = f"about {_duration(total)} of simulation on this machine"
    purpose = "search and confirm" if search else "confirm"
    return (
        f"Design: {study.design}, {plan.points:,} points x {study.replicates:,} replicates\n"
        f"Runs:   {plan.runs:,}, then {further:,} to {purpose} the best settings, "
        f"and up to {choosing:,} to choose among them\n"
        f"Time:   {time}"
    ) + _failures(jobs, tried)


def _failures(jobs: Jobs, tried: list[Outcomes]) -> str:
    """A line about the timed runs that failed. If all failed, the timing is useless, so raise."""
    reasons = {run: why for outcomes in tried for run, why in outcomes.failures.items()}
    if not reasons:
        return ""
    run, total = min(reasons), sum(len(outcomes.runs) for outcomes in tried)
    told = (
        f"{len(reasons):,} of the {total:,} runs tried failed. "
        f"Run {run}, at {jobs[jobs.runs == run].row(0)}, failed with: {reasons[run]}"
    )
    if len(reasons) == total:
        raise UsageError(told)
    return f"\nFailed: {told}"


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.1f} seconds"
