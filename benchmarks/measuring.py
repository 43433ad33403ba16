"""Clocks, and the row that every benchmark yields."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psutil

from streams import closed_loop, run


@dataclass(frozen=True)
class Row:
    """Our figure and a baseline's, in one unit, where less is better.

    With `at_most`, the target is ours / baseline. With `speedup`, it is baseline / ours.
    """

    what: str
    ours: float
    baseline: float
    unit: str
    against: str
    at_most: float | None = None
    speedup: float | None = None

    def __str__(self) -> str:
        if self.speedup:
            ratio = self.baseline / self.ours
            result, met = f"{ratio:,.2f}x as fast", ratio >= self.speedup
            target = f"{self.speedup:g}x or more"
        else:
            ratio = self.ours / self.baseline
            result, met = f"{ratio:,.2f}x", ratio <= (self.at_most or ratio)
            target = f"{self.at_most:.3g}x or less" if self.at_most else ""
        figures = f"{_short(self.ours)} {self.unit} | {self.against}: {_short(self.baseline)}"
        return f"| {self.what} | {figures} | {result} | {target}{'' if met else ', **missed**'} |"


HEADER = "| what | ours | baseline | ratio | target |\n| --- | --- | --- | --- | --- |"


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def seconds(action: Callable[[], object], repeats: int = 5) -> float:
    """The shortest wall time of several tries; on a shared machine, noise only adds."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return min(times)


def nanoseconds(
    *stages: Any, runs: int, steps: int, workers: int = 1, repeats: int = 4, tile: int | None = None
) -> float:
    """Per step of one run, from making the loop to its last event, with a warm cache."""
    elapsed = seconds(
        lambda: run(closed_loop(*stages, runs=runs, steps=steps, workers=workers, tile=tile)),
        repeats,
    )
    return elapsed / runs / steps * 1e9


def python(*arguments: str, env: Mapping[str, str] | None = None) -> str:
    """Runs a new interpreter, and returns what it printed."""
    command = [sys.executable, *arguments]
    environment = {**os.environ, **(env or {})}
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stdout


def peak_megabytes(*arguments: str) -> float:
    """The largest resident size of a new interpreter and its children, sampled as it runs."""
    process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return peak / 1e6


@contextmanager
def one_core() -> Iterator[None]:
    """Confines this thread, and the processes that it starts, to one core where possible."""
    process = psutil.Process()
    if not hasattr(process, "cpu_affinity"):
        yield
        return
    cores = process.cpu_affinity()
    process.cpu_affinity(cores[:1])
    try:
        yield
    finally:
        process.cpu_affinity(cores)
