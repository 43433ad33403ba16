"""Makes the runs that a store lacks, in batches, here or on a cluster, and saves them as they come.

It knows nothing of designs: `Jobs` go in and `Outcomes` come out.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from math import ceil
from time import perf_counter

import numpy as np

from scenarios.command import UsageError
from scenarios.study.batches import Made, Note, make_batch, witness
from scenarios.study.inputs import Inputs
from scenarios.study.jobs import Jobs, Outcomes
from scenarios.study.pools import Pool, cluster_pool, local_pool
from scenarios.study.recipes import Progress, Recipe
from scenarios.study.store import Store
from streams.loop import usable_cores

# More only helps runs that mostly wait, and each process holds its own copy of every library.
_PROCESSES_PER_CORE = 4
MAX_MEASURED_BYTES = 2 * 2**30


class _Pace:
    """Batch sizes, from the speed so far. A kill loses one batch: a second, rising to a minute."""

    def __init__(self, smallest: int) -> None:
        self.size = self.smallest = smallest
        self.start = perf_counter()

    def learn(self, runs: int, seconds: float) -> None:
        target = min(max((perf_counter() - self.start) / 20, 1), 60)
        size = min(runs * target / max(seconds, 1e-6), 64 * self.size)
        self.size = max(int(size / self.smallest), 1) * self.smallest


_Finished = tuple[Jobs, _Pace, Made]


class Runner:
    """Runs one recipe with one seed. A run's id must decide its settings. See `open_runner`."""

    def __init__(
        self,
        recipe: Recipe,
        seed: int,
        store: Store,
        workers: int | None,
        scheduler: str | None,
        resources: ExitStack,
    ) -> None:
        self.recipe, self.seed, self.store = recipe, seed, store
        self.workers, self.scheduler, self._resources = workers, scheduler, resources
        self._inputs = Inputs(store)
        self._finished = [outcomes for _, outcomes in store]
        self._spans = [(each.runs.min(), each.runs.max()) for each in self._finished]
        self._paces: dict[str, _Pace] = {}
        # Other processes start only once there is a run to make.
        self._pool: Pool | None = None
        self._witness: Callable[[], Note] = cache(lambda: resources.enter_context(witness()))

    def missing(self, jobs: Jobs) -> Jobs:
        """Those of the jobs that are still to be run."""
        finished = [outcomes.runs for outcomes in self._near(jobs)]
        return jobs[~np.isin(jobs.runs, np.concatenate(finished))] if finished else jobs

    def run(self, jobs: Jobs, progress: Progress = lambda _: None) -> Outcomes:
        """The outcomes of all the jobs, in order. ``progress`` is told how many are done."""
        self.make(jobs, progress)
        return self.outcomes(jobs)

    def outcomes(self, jobs: Jobs) -> Outcomes:
        """The outcomes of finished jobs, in order."""
        return Outcomes.gather(jobs.runs, self._near(jobs))

    def make(self, jobs: Jobs, progress: Progress) -> None:
        """Run and save those of the jobs that are missing."""
        missing = self.missing(jobs)
        if not len(missing):
            return
        done = len(jobs) - len(missing)
        groups = deque(self.recipe.split(missing))
        runs, sizes = Counter[str](), dict[str, float]()
        for group in groups:
            runs[self.recipe.kind(group)] += len(group)
        if self.scheduler or (self.recipe.processes and self.workers != 1):
            self._pool = self._pool or self._open_pool(missing)
            batches = self._run_on(self._pool, groups)
        else:
            batches = self._run_here(groups, lambda more: progress(done + more))
        for batch, pace, made in batches:
            kind = self.recipe.kind(batch)
            sizes[kind] = runs[kind] * sum(v[:1].nbytes for v in made.outcomes.measures.values())
            _require_room(sum(sizes.values()))
            self._inputs.add(made.opened)
            self.store.add(batch, made.outcomes)
            self._finished.append(made.outcomes)
            self._spans.append((batch.runs.min(), batch.runs.max()))
            pace.learn(len(batch), made.seconds)
            done += len(batch)
            progress(done)

    def _near(self, jobs: Jobs) -> list[Outcomes]:
        """The finished batches that may hold some of the jobs."""
        if not len(jobs):
            return []
        first, last = jobs.runs.min(), jobs.runs.max()
        spans = zip(self._spans, self._finished, strict=True)
        return [outcomes for (low, high), outcomes in spans if low <= last and high >= first]

    def _open_pool(self, jobs: Jobs) -> Pool:
        if self.scheduler:
            return self._resources.enter_context(cluster_pool(self.recipe, self.scheduler))
        cores = usable_cores()
        limits = cores * _PROCESSES_PER_CORE, self.recipe.most_processes(jobs)
        processes = min(self.workers or cores, *limits)
        return self._resources.enter_context(local_pool(self.recipe, processes))

    def _run_here(self, groups: deque[Jobs], progress: Progress) -> Iterator[_Finished]:
        while groups:
            batch, pace = self._take(groups, slots=1, threads=self.workers)
            note = self._witness()
            yield (
                batch,
                pace,
                make_batch(self.recipe, batch, self.seed, note, self.workers, progress),
            )

    def _run_on(self, pool: Pool, groups: deque[Jobs]) -> Iterator[_Finished]:
        running: dict[Future[Made], tuple[Jobs, _Pace]] = {}
        while groups or running:
            slots = pool.slots()
            while groups and len(running) < 2 * slots:  # so that no worker waits for its next
                batch, pace = self._take(groups, slots, threads=1)
                running[pool.submit(batch, self.seed)] = batch, pace
            finished, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
            # One that raised comes last, so that the others are saved.
            for future in sorted(finished, key=lambda f: f.cancelled() or bool(f.exception())):
                yield *running.pop(future), future.result()

    def _take(self, groups: deque[Jobs], slots: int, threads: int | None) -> tuple[Jobs, _Pace]:
        """Cut the next batch off the queue: near the end a smaller one, to keep all slots busy."""
        group = groups.popleft()
        kind = self.recipe.kind(group)
        if kind not in self._paces:
            self._paces[kind] = _Pace(self.recipe.smallest_batch(group, threads))
        pace = self._paces[kind]
        size = min(pace.size, ceil(len(group) / slots / pace.smallest) * pace.smallest)
        if size < len(group):
            groups.appendleft(group[size:])
        return group[:size], pace


def _require_room(size: float) -> None:
    """A measure may be a map or a curve, whose size only a finished run shows."""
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
) -> Iterator[Runner]:
    """A runner on the Dask cluster at ``scheduler``, or else on ``workers`` cores of this machine.

    Here, a graph runs in the engine's threads, and a plain function in processes.
    """
    with ExitStack() as resources:
        yield Runner(recipe, seed, store, workers, scheduler, resources)
