"""How settings become measures: what the runner needs of a recipe, and a graph of stages as one.

Unlike an Observable, a recipe pickles, so it can be sent to another process or machine.
"""

import errno
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from scenarios.command import MAX_WORKERS, UsageError, unknown
from scenarios.command.blame import users_code
from scenarios.study.jobs import Jobs, Outcomes
from streams import BatchStage, GraphError, Part, closed_loop, fingerprint, run
from streams.layout import WIDE_TILE
from streams.loop import usable_cores

Progress = Callable[[float], None]
Measure = str | Callable[[Any], Any]

_BATCH_BYTES = 128 * 2**20
_COUPLED_BATCH = 256
_MACHINE_LIMITS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM
# For an estimate: the most groups that are timed, and how long a timing must last.
_MOST_GROUPS, _ENOUGH_SECONDS = 8, 0.1


class Recipe(ABC):
    """A way to make runs. Unless it says otherwise, any runs can go in one batch."""

    # Whether this machine's cores are best used by processes, and not the engine's threads.
    processes: bool = False

    @abstractmethod
    def simulate(
        self, group: Jobs, seed: int, workers: int | None = 1, progress: Progress = ...
    ) -> Outcomes:
        """Make the runs of one group. ``progress`` is told how many runs' worth is done."""

    def split(self, jobs: Jobs) -> list[Jobs]:
        """Groups for the runner to cut into batches, never below `smallest_batch`."""
        return [jobs] if len(jobs) else []

    def smallest_batch(self, group: Jobs, workers: int | None) -> int:
        return 1

    def kind(self, group: Jobs) -> str:
        """Groups of one kind are expected to go at one speed."""
        return repr(group.shared())

    def under_way(self, batch: Jobs, done: int) -> str:
        """What to name if the process dies, with so many runs' worth of the batch done."""
        more = f" and {len(batch) - 1:,} more in its batch" if len(batch) > 1 else ""
        return f"run {batch.runs[0]}, at {batch.row(0)}{more}"

    def most_processes(self, jobs: Jobs) -> int:
        """How many processes these runs can keep busy, and this machine's memory can hold."""
        return MAX_WORKERS


@dataclass(frozen=True)
class Graph(Recipe):
    """``build(**settings, **fixed)`` gives the stages of a closed loop, sinks included.

    Each measure is a field of the final step, or a function of that step.
    """

    build: Callable[..., Sequence[Any]]
    measures: Mapping[str, Measure]
    steps: int
    fixed: Mapping[str, Any] = field(default_factory=dict)

    def stages(self, group: Jobs) -> list[Any]:
        """The stages for runs that agree on every setting that is not a float."""
        return list(self.build(**{**self.fixed, **group.settings, **group.shared()}))

    def lanes(self, group: Jobs, seed: int) -> tuple[np.ndarray, int]:
        """The ``runs`` and ``seed`` of the loop that makes the group's runs."""
        return group.runs, seed

    def entries(self, last: Any) -> tuple[int, ...]:
        """How many entries a measure may have."""
        return (len(last.run),)

    def outcomes(self, group: Jobs, stages: list[Any], last: Any) -> Outcomes:
        """What the stages have measured, once their loop has given its last step."""
        return Outcomes.checked(group.runs, self.measure(last), last.failures)

    def measure(self, last: Any) -> dict[str, np.ndarray]:
        """The measures of a final step, with an entry per run."""
        measures = {}
        for name, source in self.measures.items():
            if isinstance(source, str) and source not in last.fields:
                raise unknown("field", source, list(last.fields))
            with users_code():
                measures[name] = np.asarray(
                    last[source] if isinstance(source, str) else source(last)
                )
            if not measures[name].ndim or len(measures[name]) not in self.entries(last):
                raise UsageError(
                    f"the response {name!r} needs an entry for each of {len(last.run)} runs, "
                    f"but has shape {measures[name].shape}"
                )
        return measures

    def check(self, jobs: Jobs) -> str:
        """Raise now for any bad wiring or parameter that these runs would meet.

        Returns a digest of the values that their stages are given, which `code` leaves out.
        """
        values = []
        for group in jobs.groups():
            loop = closed_loop(*self.stages(group), runs=group.runs, steps=self.steps)
            values.append(fingerprint([_values(stage) for stage in loop.operators]))
        return fingerprint(values)

    def code(self, jobs: Jobs) -> set[str]:
        """Digests of the code that decides these runs' results, one for each distinct graph."""
        functions = [self.build, *filter(callable, self.measures.values())]
        return {fingerprint([*functions, *self.stages(group[:1])]) for group in jobs.groups()}

    def split(self, jobs: Jobs) -> list[Jobs]:
        pieces = []
        for group in jobs.groups():
            size = _COUPLED_BATCH if self.is_coupled(group) else len(group)
            ordered = group[group.runs.argsort()]
            pieces += [ordered[first : first + size] for first in range(0, len(group), size)]
        return pieces

    def smallest_batch(self, group: Jobs, workers: int | None) -> int:
        return _COUPLED_BATCH if self.is_coupled(group) else WIDE_TILE * (workers or usable_cores())

    def is_coupled(self, group: Jobs) -> bool:
        """Whether a run may depend on its batch, whose runs must then not depend on the clock."""
        loop = closed_loop(*self.stages(group[:1]), runs=1)
        return any(isinstance(stage, BatchStage) for stage in loop.operators)

    def simulate(
        self, group: Jobs, seed: int, workers: int | None = 1, progress: Progress = lambda _: None
    ) -> Outcomes:
        try:
            stages, (lanes, loop_seed) = self.stages(group), self.lanes(group, seed)
            loop = closed_loop(
                *stages,
                runs=lanes,
                steps=self.steps,
                seed=loop_seed,
                workers=workers,
                on_failure="flag",
                progress=lambda steps: progress(len(group) * steps / self.steps),
            )
            fits = len(group) == 1 or len(group) * loop.bytes_per_run <= _BATCH_BYTES
            if fits:
                return self.outcomes(group, stages, run(loop))
        except (Exception, SystemExit) as error:
            if not is_the_runs_own(error):
                raise
            if len(group) == 1:
                return Outcomes.failure(group.runs.item(), error)
        # Too large, or a Python operator raised for some run among these: halve the batch.
        half = len(group) // 2
        first = self.simulate(group[:half], seed, workers, progress)
        second = self.simulate(group[half:], seed, workers, lambda done: progress(half + done))
        return Outcomes.gather(group.runs, [first, second])

    def rehearse(self, jobs: Jobs, seed: int, workers: int | None) -> tuple[float, list[Outcomes]]:
        """Wall-clock seconds for each of many runs, scaled up from fewer and shorter ones.

        Also gives the outcomes of those that were timed.
        """
        groups, total, tried = jobs.groups(), 0.0, []
        sample = groups[:: -(-len(groups) // _MOST_GROUPS)]
        for group in sample:
            size = self.smallest_batch(group, workers) * (1 if self.is_coupled(group) else 8)
            batch, steps, seconds = group[:size], 1, 0.0
            outcomes = replace(self, steps=1).simulate(batch, seed, workers)  # compiles
            while seconds < _ENOUGH_SECONDS and steps < self.steps:
                steps, start = min(8 * steps, self.steps), perf_counter()
                outcomes = replace(self, steps=steps).simulate(batch, seed, workers)
                seconds = perf_counter() - start
            total += seconds * self.steps / steps * len(group) / len(batch)
            tried.append(outcomes)
        return total / sum(map(len, sample)), tried


def run_seed(seed: int, run_id: int) -> int:
    """The seed that a plain function gets. It has 32 bits, which every library accepts."""
    return np.random.SeedSequence(seed, spawn_key=(run_id,)).generate_state(1).item()


@cache
def source_digest(*packages: str) -> str:
    """A digest of the text of some of this project's packages, as this process first saw it."""
    root = Path(__file__).parents[2]
    files = (file for package in packages for file in (root / package).rglob("*.py"))
    return fingerprint(sorted(file.read_text(encoding="utf-8") for file in files))


def _values(thing: Any) -> Any:
    if isinstance(thing, Part):
        return {name: _values(value) for name, value in thing._settings.items()}
    return thing if isinstance(thing, np.ndarray | float | int) else None


def is_the_runs_own(error: BaseException) -> bool:
    """False for a mistake in the study or a full machine, which stop it and are not recorded."""
    is_full = isinstance(error, OSError) and error.errno in _MACHINE_LIMITS
    return not (is_full or isinstance(error, GraphError | UsageError | MemoryError))
