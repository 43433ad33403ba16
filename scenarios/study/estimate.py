"""How long runs would take, from timing a few of them. Nothing is saved."""

from dataclasses import replace
from time import perf_counter

from scenarios.study.definition import Study
from scenarios.study.jobs import Jobs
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
    seconds = _seconds_per_run(study.recipe, plan.jobs(), study.seed, workers)
    if seconds is None:
        time = f"unknown, since one run takes over {_PATIENCE_SECONDS} s"
    else:
        time = f"about {_duration(seconds * (plan.runs + further))} of simulation on this machine"
    purpose = "search and confirm" if search else "confirm"
    return (
        f"Design: {study.design}, {plan.points:,} points x {study.replicates:,} replicates\n"
        f"Runs:   {plan.runs:,}, then {further:,} to {purpose} the best settings\n"
        f"Time:   {time}"
    )


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.1f} seconds"


def _seconds_per_run(recipe: Recipe, jobs: Jobs, seed: int, workers: int | None) -> float | None:
    """Wall-clock seconds for each of many runs; None if a single run outlasts our patience."""
    if isinstance(recipe, Graph):
        groups = jobs.groups()
        sample = groups[:: -(-len(groups) // _MOST_GROUPS)]
        seconds = sum(_time_graph(recipe, group, seed, workers) for group in sample)
        return seconds / sum(map(len, sample))
    seconds_on_one_core = _time_function(recipe, jobs, seed)
    return seconds_on_one_core and seconds_on_one_core / (workers or usable_cores())


def _time_graph(graph: Graph, group: Jobs, seed: int, workers: int | None) -> float:
    """The time for a whole group, scaled up from fewer and shorter runs."""
    batch = group[: (1 if graph.is_coupled(group) else 8) * graph.smallest_batch(group, workers)]
    replace(graph, steps=1).simulate(batch, seed, workers)  # compiles
    steps, seconds = 1, 0.0
    while seconds < _ENOUGH_SECONDS and steps < graph.steps:
        steps = min(8 * steps, graph.steps)
        start = perf_counter()
        replace(graph, steps=steps).simulate(batch, seed, workers)
        seconds = perf_counter() - start
    return seconds * graph.steps / steps * len(group) / len(batch)


def _time_function(function: Function, jobs: Jobs, seed: int) -> float | None:
    """In another process, which can be stopped. The first call, which imports, is set aside."""
    times: list[float] = []
    try:
        with local_pool(function, workers=1) as pool:
            while len(times) < min(len(jobs), 20) and sum(times[1:]) < 1:
                future = pool.submit(jobs[len(times) : len(times) + 1], seed)
                times.append(future.result(_PATIENCE_SECONDS)[1])
    except TimeoutError:
        return None
    return sum(times[1:] or times) / len(times[1:] or times)
