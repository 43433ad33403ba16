"""Whole studies: memory, the cost of saving, and Dask."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.measuring import Row, peak_megabytes, seconds
from scenarios import cci, factorial
from scenarios.agent import curious_agent
from scenarios.runs.runner import open_runner
from scenarios.runs.store import Store
from scenarios.study import Study
from scenarios.study.plan import Plan
from streams import closed_loop, run
from streams.loop import usable_cores


def measure() -> Iterator[Row]:
    memory = megabytes("cci")
    yield Row("Memory of `cci`", memory, 500, "MB", "the limit", at_most=1)
    longer = megabytes("cci", "--steps", str(10 * cci.STEPS))
    yield Row("With ten times the steps", longer, memory, "MB", "20,000 steps", at_most=1.05)
    yield Row("Memory of `factorial`", megabytes("factorial"), 1000, "MB", "the limit", at_most=1)

    study = factorial.study()
    bare, saved = (seconds(partial(f, study), repeats=2) for f in (simulate, save))
    yield Row("87,480 runs, saved as they come", saved, bare, "s", "one loop", at_most=1.05)
    walks = Study(function=walk, factors=study.factors, replicates=20)
    calls = seconds(lambda: [walk({}, seed) for seed in range(Plan(walks).runs)], 2)
    ours = seconds(lambda: save(walks, workers=1), 2)
    yield Row("5,600 calls of a plain function", ours, calls, "s", "a Python loop", at_most=2)
    yield on_dask(replace(study, steps=round(cci.STEPS * 15 / bare)))


def walk(settings: dict[str, float], seed: int) -> float:
    rng = Random(seed)
    return sum(rng.gauss() for _ in range(300))


def megabytes(name: str, *flags: str) -> float:
    with TemporaryDirectory() as out:
        return peak_megabytes("-m", f"scenarios.{name}", "--out", out, *flags)


def simulate(study: Study) -> None:
    """The study's runs as one batch, with no runner and nothing saved."""
    jobs = Plan(study).jobs()
    run(closed_loop(*curious_agent(**jobs.settings), runs=jobs.runs, steps=study.steps))


def save(study: Study, scheduler: str | None = None, workers: int | None = None) -> None:
    with (
        TemporaryDirectory() as out,
        open_runner(study.recipe, 0, Store(Path(out)), workers, scheduler) as runner,
    ):
        runner.run(Plan(study).jobs())


def on_dask(study: Study) -> Row:
    from distributed import LocalCluster

    here = seconds(lambda: save(study), repeats=1)
    with LocalCluster(
        n_workers=usable_cores(),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        there = seconds(lambda: save(study, cluster.scheduler_address), repeats=1)
    return Row("A study of 15 seconds on Dask", there, here, "s", "threads", at_most=1.2)
