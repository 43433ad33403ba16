"""How long runs would take, from timing a few of them. Nothing is saved."""

from dataclasses import replace
from time import perf_counter

from scenarios.command import UsageError
from scenarios.study.definition import Study
from scenarios.study.jobs import Jobs, Outcomes
from scenarios.study.plan import Plan
from scenarios.study.pools import local_pool
from scenarios.study.recipes import Function, Graph, Recipe
from streams.loop import usable_cores

# The longest wait for one call of a plain function.
_PATIENCE_SECONDS = 20
_ENOUGH_SECONDS = 0.1
_MOST_GROUPS = 8


def forecast(study: Study, search: bool, workers: int | None) -> str:
    """What ``--dry-run`` prints."""
    plan = Plan(study)
    further = plan.confirmation_runs * (len(study.responses) + len(study.references) + search)
    further += plan.search_runs * search
    jobs = plan.jobs()
    tried: list[Outcomes] = []
    seconds = _seconds_per_run(study.recipe, jobs, study.seed, workers, tried)
    if seconds is None:
        time = f"unknown, since one run takes over {_PATIENCE_SECONDS} s"
    else:
        time = f"about {_duration(seconds * (plan.runs + further))} of simulation on this machine"
    purpose = "search and confirm" if search else "confirm"
    return (
        f"Design: {study.design}, {plan.points:,} points x {study.replicates:,} replicates\n"
        f"Runs:   {plan.runs:,}, then {further:,} to {purpose} the best settings\n"
        f"Time:   {time}"
    ) + _failures(jobs, tried)


def _failures(jobs: Jobs, tried: list[Outcomes]) -> str:
    """A line on the runs that failed. If all did, their time means nothing."""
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


def _seconds_per_run(
    recipe: Recipe, jobs: Jobs, seed: int, workers: int | None, tried: list[Outcomes]
) -> float | None:
    """Wall-clock seconds for each of many runs; None if a single run outlasts our patience.

    The outcomes of the runs that were timed are added to ``tried``.
    """
    if isinstance(recipe, Graph):
        groups = jobs.groups()
        sample = groups[:: -(-len(groups) // _MOST_GROUPS)]
        seconds = sum(_time_graph(recipe, group, seed, workers, tried) for group in sample)
        return seconds / sum(map(len, sample))
    seconds_on_one_core = _time_function(recipe, jobs, seed, tried)
    return seconds_on_one_core and seconds_on_one_core / (workers or usable_cores())


def _time_graph(
    graph: Graph, group: Jobs, seed: int, workers: int | None, tried: list[Outcomes]
) -> float:
    """The time for a whole group, scaled up from fewer and shorter runs."""
    batch = group[: (1 if graph.is_coupled(group) else 8) * graph.smallest_batch(group, workers)]
    outcomes = replace(graph, steps=1).simulate(batch, seed, workers)  # compiles
    steps, seconds = 1, 0.0
    while seconds < _ENOUGH_SECONDS and steps < graph.steps:
        steps = min(8 * steps, graph.steps)
        start = perf_counter()
        outcomes = replace(graph, steps=steps).simulate(batch, seed, workers)
        seconds = perf_counter() - start
    tried.append(outcomes)
    return seconds * graph.steps / steps * len(group) / len(batch)


def _time_function(
    function: Function, jobs: Jobs, seed: int, tried: list[Outcomes]
) -> float | None:
    """In another process, which can be stopped. The first call, which imports, is set aside."""
    times: list[float] = []
    try:
        with local_pool(function, workers=1) as pool:
            while len(times) < min(len(jobs), 20) and sum(times[1:]) < 1:
                future = pool.submit(jobs[len(times) : len(times) + 1], seed)
                outcomes, seconds = future.result(_PATIENCE_SECONDS)
                tried.append(outcomes)
                times.append(seconds)
    except TimeoutError:
        return None
    return sum(times[1:] or times) / len(times[1:] or times)
