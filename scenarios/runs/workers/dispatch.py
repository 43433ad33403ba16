"""Cuts runs into batches, and sends the batches to this process, other processes or a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from math import ceil
from pathlib import Path
from time import perf_counter

from scenarios.runs.jobs import Jobs
from scenarios.runs.partway import saved_size
from scenarios.runs.recipe import Progress, Recipe
from scenarios.runs.workers.batches import Made, Note, Task, make_batch, witness
from scenarios.runs.workers.cluster import cluster_pool
from scenarios.runs.workers.pools import Pool, local_pool
from streams import usable_cores

# More processes would help only runs that mostly wait, and each has its own copy of every library.
_PROCESSES_PER_CORE = 4


class _Pace:
    """Chooses batch sizes from the speed so far.

    A kill loses the batch under way, so a batch should take about a second at first. That target
    grows to a minute as the study goes on.
    """

    def __init__(self, smallest: int) -> None:
        self.size = self.smallest = smallest
        self.start = perf_counter()

    def learn(self, runs: int, seconds: float) -> None:
        target = min(max((perf_counter() - self.start) / 20, 1), 60)
        size = min(runs * target / max(seconds, 1e-6), 64 * self.size)
        self.size = max(int(size / self.smallest), 1) * self.smallest


class Dispatcher:
    """Makes runs on the Dask cluster at ``scheduler``, or else on ``workers`` cores here.

    On this machine, a graph runs in the engine's threads, and a plain function in processes.
    """

    def __init__(
        self,
        recipe: Recipe,
        folder: Path,
        workers: int | None,
        scheduler: str | None,
        resources: ExitStack,
    ) -> None:
        self.recipe, self.folder = recipe, folder.absolute()
        self.workers, self.scheduler, self._resources = workers, scheduler, resources
        self.uses_pool = bool(scheduler or (recipe.processes and workers != 1))
        self._paces: dict[str, _Pace] = {}
        # Other processes start only once there is a run to make.
        self._pool: Pool | None = None
        self._witness: Callable[[], Note] = cache(lambda: resources.enter_context(witness()))

    def batches(
        self, task: Task, groups: Iterable[Jobs], progress: Progress = lambda _: None
    ) -> Iterator[tuple[Jobs, Made]]:
        """Make the task's runs, and yield each batch as it finishes. ``groups`` splits the runs."""
        queue = deque(groups)
        if self.uses_pool:
            self._pool = self._pool or self._open_pool(task.jobs)
            finished = self._run_on(self._pool, task, queue)
        else:
            finished = self._run_here(task, queue, progress)
        for batch, made in finished:
            self._paces[self.recipe.kind(batch)].learn(len(batch), made.seconds)
            yield batch, made

    def here(self, task: Task, progress: Progress = lambda _: None) -> Made:
        """Do the task as one batch, in this process."""
        return make_batch(self.recipe, task, self.folder, self._witness(), self.workers, progress)

    def smallest_batch(self, group: Jobs) -> int:
        """How many of the group's runs are made in the same time as one."""
        return self.recipe.of(group).smallest_batch(group, 1 if self.uses_pool else self.workers)

    def _open_pool(self, jobs: Jobs) -> Pool:
        if self.scheduler:
            pool = cluster_pool(self.recipe, self.folder, self.scheduler)
        else:
            cores = usable_cores()
            limits = cores * _PROCESSES_PER_CORE, self.recipe.most_processes(jobs)
            pool = local_pool(self.recipe, self.folder, min(self.workers or cores, *limits))
        return self._resources.enter_context(pool)

    def close_pool(self) -> None:
        """Stop the other processes. They start again if there is more to make."""
        self._resources.close()
        self._pool = None
        self._witness.cache_clear()  # type: ignore[attr-defined]

    def _run_here(
        self, task: Task, queue: deque[Jobs], progress: Progress
    ) -> Iterator[tuple[Jobs, Made]]:
        while queue:
            batch = self._take(queue, slots=1)
            yield batch, self.here(replace(task, jobs=batch), progress)

    def _run_on(self, pool: Pool, task: Task, queue: deque[Jobs]) -> Iterator[tuple[Jobs, Made]]:
        running: dict[Future[Made], Jobs] = {}
        while queue or running:
            slots = pool.slots()
            while queue and len(running) < 2 * slots:  # so that no worker waits for its next
                batch = self._take(queue, slots)
                running[pool.submit(replace(task, jobs=batch))] = batch
            finished, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
            # Yield any batch that raised last, so that the other batches are saved first.
            for future in sorted(finished, key=lambda f: f.cancelled() or bool(f.exception())):
                yield running.pop(future), pool.receive(future.result())

    def _take(self, queue: deque[Jobs], slots: int) -> Jobs:
        """Cut the next batch off the queue. The last batches are smaller, to keep slots busy."""
        group = queue.popleft()
        kind = self.recipe.kind(group)
        if kind not in self._paces:
            self._paces[kind] = _Pace(self.smallest_batch(group))
        pace = self._paces[kind]
        size = min(pace.size, ceil(len(group) / slots / pace.smallest) * pace.smallest)
        size = saved_size(self.folder, group.runs) or size  # a half-finished batch keeps its size
        if size < len(group):
            queue.appendleft(group[size:])
        return group[:size]
