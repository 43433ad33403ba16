"""Per-step logs, and graphs of one's own."""

import inspect
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import structlog
from reactivex import operators as ops
from reactivex.subject import Subject

import components
from benchmarks.engine import RUNS, STEPS, centre, nanoseconds
from benchmarks.measuring import Row, one_core, python, seconds
from components import EpsilonGreedy, GridWorld, TDLambda, WatkinsQ
from scenarios.agent import curious_agent
from sinks import (
    LogCSV,
    LogFrame,
    LogParquet,
    LogSteps,
    Return,
)
from streams import closed_loop, run

Columns = dict[str, np.ndarray]
Simulate = Callable[..., object]
"""Runs a graph, with the logs that it is given at its end."""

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


def by_hand(columns: Columns, path: Path, format: str) -> None:
    """Writes finished columns as lines: with orjson, or for the console with a format string."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    with path.open("wb") as file:
        if format == "json":
            for row in rows:
                event = dict(zip(columns, row))  # noqa: B905
                file.write(orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE))
        else:
            line = " ".join("%11.5g" if c.dtype.kind == "f" else "%5s" for c in columns.values())
            file.writelines((line % row + "\n").encode() for row in rows)


def formats(what: str, simulate: Simulate, path: Path, **chosen: Any) -> Iterator[Row]:
    """Each log, beside the bare simulation and a library that is handed the finished columns."""

    def frame() -> pd.DataFrame:
        simulate(log := LogFrame(**chosen))
        return log.frame

    flat = {name: np.ascontiguousarray(column) for name, column in frame().items()}
    nested = {name: flat[name] for name in ("run", "t")} if "fields" in chosen else flat
    for name in chosen.get("fields", ()):  # each is a table of one or more rows, which JSON nests
        cells = np.column_stack([flat[cell] for cell in flat if cell.startswith(f"{name}_")])
        nested[name] = cells[:, None]
    contests = {
        ("Frame", "pandas"): (frame, lambda: pd.DataFrame(flat)),
        ("Parquet", "pyarrow"): (
            lambda: simulate(LogParquet(path, **chosen)),
            lambda: pyarrow.parquet.write_table(pa.table(flat), path),
        ),
        ("CSV", "pyarrow"): (
            lambda: simulate(LogCSV(path, **chosen)),
            lambda: pyarrow.csv.write_csv(pa.table(flat), path),
        ),
        ("JSON Lines", "orjson"): (
            lambda: simulate(LogSteps(path, **chosen)),
            lambda: by_hand(nested, path, "json"),
        ),
        ("Console", "a format string"): (
            lambda: simulate(LogSteps(path, format="console", **chosen)),
            lambda: by_hand(flat, path, "console"),
        ),
    }
    alone = seconds(simulate, 3)
    for (name, library), (ours, theirs) in contests.items():
        times = 1e3 * seconds(ours, 3), 1e3 * (alone + seconds(theirs, 3))
        yield Row(f"{name}, {what}", *times, "ms", f"simulation + {library}", at_most=2)


def loop(runs: int, steps: int, *stages: Any) -> Simulate:
    graph = stages or curious_agent()
    return lambda *logs: run(closed_loop(*graph, *logs, runs=runs, steps=steps, workers=1))


def live(*logs: Any) -> None:
    source: Subject[float] = Subject()
    source.pipe(Return(), *logs).subscribe()
    for reward in np.random.default_rng(0).random(3000).tolist():
        source.on_next(reward)
    source.on_completed()


def sinks(path: Path) -> Iterator[Row]:
    yield from formats("1 run × 50,000 steps", loop(1, 50_000), path)
    grid = GridWorld(["S" + "." * 29] + ["." * 30] * 29), EpsilonGreedy(), WatkinsQ(reward="reward")
    unfused = *curious_agent(), ops.map(lambda step: step)
    cases: dict[str, tuple[Simulate, dict[str, Any]]] = {
        "10,000 runs": (loop(10_000, 10), {}),
        "10,000 runs, every=100": (loop(10_000, 500), {"every": 100}),
        '33 runs, every="log"': (loop(33, 200_000), {"every": "log"}),
        "a table of 3,600 cells": (loop(1, 500, *grid), {"fields": ["values"]}),
        "1 run after an Rx operator": (loop(1, 5000, *unfused), {}),
        "a `Subject`": (live, {}),
    }
    for what, (simulate, chosen) in cases.items():
        rows = formats(f"the worst log for {what}", simulate, path, **chosen)
        yield max(rows, key=lambda row: row.ours / row.baseline)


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
        yield from sinks(folder / "steps")
        yield from own_graphs(folder)
