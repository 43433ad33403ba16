"""Makes the runs that a store lacks, in batches, here or on a cluster, and saves them as they come.

It knows nothing of designs: `Jobs` go in and `Outcomes` come out.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from math import ceil
from time import perf_counter

import numpy as np

from scenarios.study.jobs import Jobs, Outcomes
from scenarios.study.pools import Pool, cluster_pool, local_pool
from scenarios.study.recipes import Function, Progress, Runnable
from scenarios.study.store import Store


class _Pace:
    """Batch sizes, from the speed so far. A kill loses one batch: a second, rising to a minute."""

    def __init__(self, smallest: int) -> None:
        self.size = self.smallest = smallest
        self.start = perf_counter()

    def learn(self, runs: int, seconds: float) -> None:
        target = min(max((perf_counter() - self.start) / 20, 1), 60)
        size = min(runs * target / max(seconds, 1e-6), 64 * self.size)
        self.size = max(int(size / self.smallest), 1) * self.smallest


class Runner:
    """Runs one recipe with one seed. A run's id must decide its settings. See `open_runner`."""

    def __init__(
        self, recipe: Runnable, seed: int, store: Store, workers: int | None, pool: Pool | None
    ) -> None:
        self.recipe, self.seed, self.store = recipe, seed, store
        self.workers, self.pool = workers, pool
        self._finished = [outcomes for _, outcomes in store]
        self._paces: dict[str, _Pace] = {}

    def missing(self, jobs: Jobs) -> Jobs:
        """Those of the jobs that are still to be run."""
        finished = [outcomes.runs for outcomes in self._finished]
        return jobs[~np.isin(jobs.runs, np.concatenate(finished))] if finished else jobs

    def run(self, jobs: Jobs, progress: Progress = lambda _: None) -> Outcomes:
        """The outcomes of all the jobs, in order. ``progress`` is told how many are done."""
        self.make(jobs, progress)
        return self.outcomes(jobs)

    def outcomes(self, jobs: Jobs) -> Outcomes:
        """The outcomes of finished jobs, in order."""
        return Outcomes.gather(jobs.runs, self._finished)

    def make(self, jobs: Jobs, progress: Progress) -> None:
        """Run and save those of the jobs that are missing."""
        missing = self.missing(jobs)
        done = len(jobs) - len(missing)
        groups = deque(self.recipe.split(missing))
        if self.pool:
            batches = self._run_on(self.pool, groups)
        else:
            batches = self._run_here(groups, lambda more: progress(done + more))
        for batch, outcomes in batches:
            self.store.add(batch, outcomes)
            self._finished.append(outcomes)
            done += len(batch)
            progress(done)

    def _run_here(self, groups: deque[Jobs], progress: Progress) -> Iterator[tuple[Jobs, Outcomes]]:
        while groups:
            batch, pace = self._take(groups, slots=1)
            start = perf_counter()
            outcomes = self.recipe.simulate(batch, self.seed, self.workers, progress)
            pace.learn(len(batch), perf_counter() - start)
            yield batch, outcomes

    def _run_on(self, pool: Pool, groups: deque[Jobs]) -> Iterator[tuple[Jobs, Outcomes]]:
        running: dict[Future[tuple[Outcomes, float]], tuple[Jobs, _Pace]] = {}
        while groups or running:
            slots = pool.slots()
            while groups and len(running) < 2 * slots:  # so that no worker waits for its next
                batch, pace = self._take(groups, slots)
                running[pool.submit(batch, self.seed)] = batch, pace
            finished, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
            for future in finished:
                batch, pace = running.pop(future)
                outcomes, seconds = future.result()
                pace.learn(len(batch), seconds)
                yield batch, outcomes

    def _take(self, groups: deque[Jobs], slots: int) -> tuple[Jobs, _Pace]:
        """Cut the next batch off the queue: near the end a smaller one, to keep all slots busy."""
        group = groups.popleft()
        kind = "" if isinstance(self.recipe, Function) else repr(group.shared())
        if kind not in self._paces:
            smallest = self.recipe.smallest_batch(group, 1 if self.pool else self.workers)
            self._paces[kind] = _Pace(smallest)
        pace = self._paces[kind]
        size = min(pace.size, ceil(len(group) / slots / pace.smallest) * pace.smallest)
        if size < len(group):
            groups.appendleft(group[size:])
        return group[:size], pace


@contextmanager
def open_runner(
    recipe: Runnable,
    seed: int,
    store: Store,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Runner]:
    """A runner on the Dask cluster at ``scheduler``, or else on ``workers`` cores of this machine.

    Here, a graph runs in the engine's threads, and a plain function in processes.
    """
    if scheduler is None and (workers == 1 or not recipe.processes):
        yield Runner(recipe, seed, store, workers, None)
        return
    with (
        local_pool(recipe, workers)
        if scheduler is None
        else cluster_pool(recipe, scheduler) as pool
    ):
        yield Runner(recipe, seed, store, workers, pool)
