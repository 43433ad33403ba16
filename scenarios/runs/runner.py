"""Makes the runs that a store lacks, and saves them as they come.

The runner knows nothing of designs: `Jobs` go in and `Outcomes` come out.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np

from scenarios.command import UsageError
from scenarios.runs.checking import Checker
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.logs import SavedRows, has_rows, write_logs
from scenarios.runs.recipe import Progress, Recipe
from scenarios.runs.store import Store
from scenarios.runs.workers.batches import Task, rows_file
from scenarios.runs.workers.dispatch import Dispatcher

MAX_MEASURED_BYTES = 2 * 2**30


class Runner:
    """Makes the runs of one recipe with one seed. A run's id must always mean the same settings."""

    def __init__(self, dispatcher: Dispatcher, seed: int, store: Store, unchecked: bool) -> None:
        self.recipe, self.seed, self.store = dispatcher.recipe, seed, store
        self._dispatcher = dispatcher
        self._checker = Checker(dispatcher, seed, store, is_on=not unchecked)
        self._finished: list[tuple[Jobs, Outcomes]] = []
        self._spans: list[tuple[int, int]] = []
        for batch in store:
            self._add(*batch)
        self._earlier = list(self._finished)
        self._reused: list[np.ndarray] = []
        self._made: list[np.ndarray] = []
        self._is_checked = self._has_logs = False

    @property
    def has_saved_runs(self) -> bool:
        return bool(self._finished)

    def check(self, order: Sequence[str] = ()) -> None:
        """Make a sample of the saved runs again, and raise `Changed` if any result differs."""
        if not self._is_checked:
            self._checker.check_saved(self._earlier, order)
            self._is_checked, self._earlier = True, []

    def reuse(self) -> str:
        """A sentence on how many saved runs were reused and checked, if any were reused."""
        none = np.empty(0, np.int64)
        asked, made = (np.concatenate([none, *runs]) for runs in (self._reused, self._made))
        reused = np.setdiff1d(asked, made)
        return self._checker.summary(reused) if len(reused) else ""

    def missing(self, jobs: Jobs) -> Jobs:
        """The jobs that have not been run yet."""
        finished = [batch.runs for batch, _ in self._near(jobs)]
        return jobs[~np.isin(jobs.runs, np.concatenate(finished))] if finished else jobs

    def run(self, jobs: Jobs, progress: Progress = lambda _: None) -> Outcomes:
        """The outcomes of all the jobs, in order. ``progress`` is told how many are done."""
        self.make(jobs, progress)
        return self.outcomes(jobs)

    def outcomes(self, jobs: Jobs) -> Outcomes:
        """The outcomes of finished jobs, in order."""
        return Outcomes.gather(jobs.runs, [outcomes for _, outcomes in self._near(jobs)])

    def make(self, jobs: Jobs, progress: Progress, logs: bool = False) -> None:
        """Run and save the missing jobs. With ``logs``, also save their rows for `write_logs`."""
        self.check(list(jobs.settings))
        logs = logs and any(self.recipe.of(group).logs(group[:1]) for group in jobs.groups())
        self._has_logs |= logs
        for rows, batch in self._saved_rows(jobs) if logs else ():
            if not has_rows(rows.file, rows.logs):
                self._forget(batch)
        missing = self.missing(jobs)
        if len(missing) < len(jobs):
            self._reused.append(jobs.runs)
        if len(missing):
            self._make(missing, lambda done: progress(len(jobs) - len(missing) + done), logs)

    def write_logs(self, jobs: Jobs) -> None:
        """Give the graph's logs the rows of these jobs, which were made with ``logs``."""
        if self._has_logs:
            write_logs(rows for rows, _ in self._saved_rows(jobs))

    def release(self) -> None:
        """Stop the workers and drop the runs from memory, once there is nothing more to make."""
        self._dispatcher.close_pool()
        self._finished, self._spans = [], []

    def _make(self, jobs: Jobs, progress: Progress, logs: bool) -> None:
        groups, runs, sizes = self.recipe.split(jobs), Counter[str](), dict[str, float]()
        for group in groups:
            runs[self.recipe.kind(group)] += len(group)
            self._checker.before(group)
        done, task = 0, Task(jobs, self.seed, logs=logs)
        batches = self._dispatcher.batches(task, groups, lambda more: progress(done + more))
        for batch, made in batches:
            kind = self.recipe.kind(batch)
            sizes[kind] = runs[kind] * sum(v[:1].nbytes for v in made.outcomes.measures.values())
            _require_room(sum(sizes.values()))
            self._checker.check_worker(batch, made)
            self.store.add(batch, made.outcomes)
            self._add(batch, made.outcomes)
            self._made.append(batch.runs)
            self._checker.after(batch, made)
            done += len(batch)
            progress(done)

    def _add(self, batch: Jobs, outcomes: Outcomes) -> None:
        self._finished.append((batch, outcomes))
        self._spans.append((batch.runs.min(), batch.runs.max()))

    def _forget(self, batch: Jobs) -> None:
        at = next(at for at, (each, _) in enumerate(self._finished) if each is batch)
        del self._finished[at], self._spans[at]
        self.store.remove(batch)

    def _near(self, jobs: Jobs) -> list[tuple[Jobs, Outcomes]]:
        """The finished batches that may hold some of the jobs."""
        if not len(jobs):
            return []
        first, last = jobs.runs.min(), jobs.runs.max()
        spans = zip(self._spans, self._finished, strict=True)
        return [batch for (low, high), batch in spans if low <= last and high >= first]

    def _saved_rows(self, jobs: Jobs) -> Iterator[tuple[SavedRows, Jobs]]:
        """For each finished batch of these jobs that has logs, yield its file of rows and the
        batch.
        """
        for batch, _ in sorted(self._near(jobs), key=lambda each: each[0].runs[0]):
            unwanted = np.setdiff1d(batch.runs, jobs.runs)
            if len(unwanted) < len(batch) and (logs := self.recipe.of(batch).logs(batch)):
                yield SavedRows(rows_file(self.store.folder, batch), logs, unwanted), batch


def _require_room(size: float) -> None:
    """Refuse measures that need too much memory. A measure's size is known only after a run."""
    if size > MAX_MEASURED_BYTES:
        raise UsageError(
            f"what these runs measure would take over {size / 2**30:,.1f} GiB, and the limit is "
            f"{MAX_MEASURED_BYTES / 2**30:g}. Use fewer runs, or a smaller world."
        )


@contextmanager
def open_runner(
    recipe: Recipe,
    seed: int,
    store: Store,
    workers: int | None = None,
    scheduler: str | None = None,
    unchecked: bool = False,
) -> Iterator[Runner]:
    """A runner on the Dask cluster at ``scheduler``, or else on ``workers`` cores here."""
    with ExitStack() as resources:
        dispatcher = Dispatcher(recipe, store.folder, workers, scheduler, resources)
        yield Runner(dispatcher, seed, store, unchecked)
