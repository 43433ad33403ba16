"""One batch made in this process, which first says what it is doing, in case a run crashes it."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import perf_counter

from scenarios.study.inputs import Opened, watching_files
from scenarios.study.jobs import Jobs, Outcomes
from scenarios.study.recipes import Progress, Recipe

# Given what is under way, or "" for nothing, it keeps that where it outlives this process.
Note = Callable[[str], object]

_WITNESS = """
import signal, sys
for each in signal.SIGINT, signal.SIGTERM:
    signal.signal(each, signal.SIG_IGN)
line = b""
for line in sys.stdin.buffer:
    pass
if line.strip():
    sys.stderr.buffer.write(b"The process died. Under way: " + line)
"""


@dataclass(frozen=True)
class Made:
    outcomes: Outcomes
    seconds: float
    opened: Opened


def make_batch(
    recipe: Recipe,
    batch: Jobs,
    seed: int,
    note: Note,
    workers: int | None = 1,
    progress: Progress = lambda _: None,
) -> Made:
    def reached(done: float) -> None:
        if done < len(batch):
            note(recipe.under_way(batch, int(done)))
        progress(done)

    start = perf_counter()
    try:
        reached(0)
        with watching_files() as opened:
            outcomes = recipe.simulate(batch, seed, workers, reached)
    finally:
        note("")
    return Made(outcomes, perf_counter() - start, opened)


def as_line(note: str) -> bytes:
    return f"{note}\n".encode(errors="backslashreplace")


@contextmanager
def witness() -> Iterator[Note]:
    """A process cannot report its own crash, so a small one reads its notes and prints the last."""
    command = [sys.executable, "-I", "-S", "-c", _WITNESS]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as process:

        def note(text: str) -> None:
            with suppress(OSError):  # the study does not need its witness
                process.stdin.write(as_line(text))  # type: ignore[union-attr]

        try:
            yield note
        finally:
            process.kill()  # a run's own child may still hold the pipe open
