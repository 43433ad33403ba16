"""Per-step logs, and graphs of one's own."""

import inspect
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import structlog

import components
from benchmarks.engine import RUNS, STEPS, centre, nanoseconds
from benchmarks.measuring import Row, one_core, python, seconds
from components import TDLambda
from scenarios.agent import curious_agent
from sinks import LogFrame, LogParquet
from streams import Tap, closed_loop, run

HORDE = """
import time
from benchmarks.logs import horde
from streams import closed_loop, run
began = time.perf_counter()
run(closed_loop(*horde(100), runs=800, steps=1))
print(time.perf_counter() - began)
"""


def horde(count: int) -> list:
    gammas = enumerate(np.linspace(0, 0.99, count))
    return [*curious_agent(), *(TDLambda(gamma=g, td_error=f"error_{k}") for k, g in gammas)]


def structlog_microseconds(path: Path, lines: int = 100_000) -> float:
    """The set-up of structlog's page on performance, given the same rows."""
    log = LogFrame()
    run(closed_loop(*curious_agent(), log, steps=lines))
    rows = log.frame.to_dict("records")
    with path.open("wb") as file:
        logger = structlog.wrap_logger(
            structlog.BytesLogger(file),
            wrapper_class=structlog.make_filtering_bound_logger(20),
            processors=[
                structlog.contextvars.merge_contextvars,
                structlog.processors.add_log_level,
                structlog.processors.format_exc_info,
                structlog.processors.TimeStamper(fmt="iso", utc=True),
                structlog.processors.JSONRenderer(serializer=orjson.dumps),
            ],
        ).bind()
        return seconds(lambda: [logger.info("step", **row) for row in rows], 3) / lines * 1e6


def first_line() -> None:
    command = [sys.executable, "-m", "scenarios.trace"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        process.kill()


def lines(folder: Path) -> Iterator[Row]:
    words = "-m", "scenarios.trace", "--steps", "2000000", "--to", str(folder / "steps.jsonl")
    ours = seconds(lambda: python(*words), 2) / 2
    baseline = structlog_microseconds(folder / "steps.jsonl")
    yield Row(
        "`trace` as JSON Lines, with start-up", ours, baseline, "µs a line", "structlog", speedup=2
    )
    imports = seconds(lambda: python("-c", "import numba, reactivex, structlog"))
    yield Row("`trace`'s first line", seconds(first_line), imports, "s", "imports", at_most=2)


def tables(path: Path, runs: int, steps: int) -> Iterator[Row]:
    def simulate(*logs: Tap) -> None:
        run(closed_loop(*curious_agent(), *logs, runs=runs, steps=steps, workers=1))

    def frame() -> pd.DataFrame:
        simulate(log := LogFrame())
        return log.frame

    alone, columns = seconds(simulate), {name: c.to_numpy() for name, c in frame().items()}
    wrapping = seconds(lambda: pd.DataFrame(columns))
    writing = seconds(lambda: pyarrow.parquet.write_table(pa.table(columns), path), 3)
    parquet = seconds(lambda: simulate(LogParquet(path)), 3)
    size = f"{runs:,} × {steps:,} steps"
    yield Row(
        f"Frame, {size}", seconds(frame), alone + wrapping, "s", "simulation + pandas", at_most=2
    )
    yield Row(f"Parquet, {size}", parquet, alone + writing, "s", "simulation + pyarrow", at_most=2)


def own_graphs(folder: Path) -> Iterator[Row]:
    unit, stages = "ns per agent-step", curious_agent(**centre(RUNS))
    scope = {"__name__": "notebook"}
    exec(inspect.getsource(sys.modules[components.UDE.__module__]).replace("UDE", "Copy"), scope)
    copy = [*stages[:3], scope["Copy"](beta_0=np.full(RUNS, 0.5)), *stages[4:]]
    times = [nanoseconds(graph, RUNS, STEPS) for graph in (copy, stages)]
    yield Row("A user's copy of UDE", *times, unit, "ours", at_most=1.1)
    cold = float(python("-c", HORDE, env={"CURIOSITY_CACHE": str(folder / "cache")}))
    yield Row("Compiling 100 predictors, cold", cold, 10, "s", "a limit", at_most=1)
    each = [nanoseconds(horde(count), 800, 5000) / count for count in (100, 10)]
    yield Row("100 predictors", *each, "ns per predictor-step", "10 predictors", at_most=1.25)


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, one_core():
        folder = Path(name)
        yield from lines(folder)
        yield from tables(folder / "steps.parquet", 1, 2_000_000)
        yield from tables(folder / "steps.parquet", 400, 5000)
        yield from own_graphs(folder)
