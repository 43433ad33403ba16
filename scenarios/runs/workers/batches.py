"""Makes one batch in this process, and notes which runs are under way in case one crashes it."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter

from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.logs import saving_rows
from scenarios.runs.partway import forget
from scenarios.runs.recipe import Progress, Recipe
from scenarios.storage.folder import SAVED

# A function that records which runs are under way, or "" for none, somewhere that survives a crash.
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
class Task:
    """Runs to make. A trial is a check, which saves nothing and may stop after ``steps`` steps.

    With ``logs``, the rows that the graph's logs record are saved in the batch's `rows_file`.
    """

    jobs: Jobs
    seed: int
    logs: bool = False
    is_trial: bool = False
    steps: int | None = None


@dataclass(frozen=True)
class Made:
    """A finished batch. A worker that cannot reach the user's disk sends back what it wrote."""

    outcomes: Outcomes
    seconds: float
    worker: str = ""
    # Those files' contents, by path relative to the results folder or to the working directory.
    results_files: Mapping[str, bytes] = field(default_factory=dict)
    own_files: Mapping[str, bytes] = field(default_factory=dict)


def rows_file(folder: Path, batch: Jobs) -> Path:
    return folder / SAVED / "rows" / f"{batch.runs[0]}.zip"


def make_batch(
    recipe: Recipe,
    task: Task,
    folder: Path,
    note: Note,
    workers: int | None = 1,
    progress: Progress = lambda _: None,
) -> Made:
    batch = task.jobs
    recipe = (recipe.on_trial() if task.is_trial else recipe).of(batch)
    recipe = replace(recipe, steps=task.steps) if task.steps else recipe  # type: ignore[type-var]
    recipe = recipe if task.is_trial else recipe.saving_in(folder)
    logs = recipe.logs(batch) if task.logs else []

    def reached(done: float) -> None:
        if done < len(batch):
            note(recipe.under_way(batch, int(done)))
        progress(done)

    start = perf_counter()
    try:
        reached(0)
        with saving_rows(rows_file(folder, batch), logs) if logs else nullcontext() as rows:
            outcomes = recipe.simulate(batch, task.seed, workers, reached, rows)
    finally:
        note("")
    if not task.is_trial:
        forget(folder, batch.runs)
    return Made(outcomes, perf_counter() - start)


def as_line(note: str) -> bytes:
    return f"{note}\n".encode(errors="backslashreplace")


@contextmanager
def witness() -> Iterator[Note]:
    """Start a small process that reads this one's notes, and prints the last after a crash."""
    command = [sys.executable, "-I", "-S", "-c", _WITNESS]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as process:

        def note(text: str) -> None:
            with suppress(OSError):  # the study does not need its witness
                process.stdin.write(as_line(text))  # type: ignore[union-attr]

        try:
            yield note
        finally:
            process.kill()  # a run's own child may still hold the pipe open
