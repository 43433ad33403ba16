"""Whole studies: the commands with their reports, the cost of saving, and Dask."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Row, peak_megabytes, python, seconds
from scenarios import cci, factorial
from scenarios.agent import curious_agent
from scenarios.study import Study
from scenarios.study.plan import Plan
from scenarios.study.runner import open_runner
from scenarios.study.store import Store
from streams import closed_loop, run
from streams.loop import usable_cores

IMPORTS = "import numba, pandas, statsmodels.api, matplotlib.pyplot"


def measure() -> Iterator[Row]:
    imports = seconds(lambda: python("-c", IMPORTS))
    warm = seconds(lambda: command("cci"))
    yield Row("`cci` with its report, warm", warm, imports, "s", "the imports", at_most=2)
    cold = seconds(lambda: command("cci", cold=True), repeats=2)
    yield Row(
        "What a cold cache adds to `cci`", cold - warm, imports, "s", "the imports", at_most=2
    )

    memory = megabytes("cci")
    yield Row("Memory of `cci`", memory, 500, "MB", "the limit", at_most=1)
    longer = megabytes("cci", "--steps", str(10 * cci.STEPS))
    yield Row("With ten times the steps", longer, memory, "MB", "20,000 steps", at_most=1.05)

    study = factorial.study()
    bare = seconds(lambda: simulate(study), repeats=3)
    extra = seconds(lambda: command("factorial"), repeats=3) - bare
    yield Row("`factorial`, beyond its simulation", extra, imports, "s", "the imports", at_most=3)
    yield Row("Memory of `factorial`", megabytes("factorial"), 1000, "MB", "the limit", at_most=1)
    saved = seconds(lambda: save(study), repeats=3)
    yield Row("87,480 runs, saved as they come", saved, bare, "s", "one loop", at_most=1.05)

    yield on_dask(replace(study, steps=round(cci.STEPS * 60 / bare)))


def command(name: str, cold: bool = False) -> None:
    with TemporaryDirectory() as out, TemporaryDirectory() as cache:
        env = {"CURIOSITY_CACHE": cache} if cold else None
        python("-m", f"scenarios.{name}", "--out", out, env=env)


def megabytes(name: str, *flags: str) -> float:
    with TemporaryDirectory() as out:
        return peak_megabytes("-m", f"scenarios.{name}", "--out", out, *flags)


def simulate(study: Study) -> None:
    """The study's runs as one batch, with no runner and nothing saved."""
    jobs = Plan(study).jobs()
    run(closed_loop(*curious_agent(**jobs.settings), runs=jobs.runs, steps=study.steps))


def save(study: Study, scheduler: str | None = None) -> None:
    with (
        TemporaryDirectory() as out,
        open_runner(study.recipe, 0, Store(Path(out)), scheduler=scheduler) as runner,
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
    return Row("A study of a minute on Dask", there, here, "s", "threads", at_most=1.2)
