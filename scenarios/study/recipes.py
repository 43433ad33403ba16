"""The two ways to turn settings into measures: a graph of stages, or a plain function.

Unlike an Observable, a recipe pickles, so it can be sent to another process or machine.
"""

import errno
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from scenarios.command import UsageError, unknown
from scenarios.study.blame import users_code
from scenarios.study.jobs import Jobs, Outcomes
from streams import BatchStage, GraphError, Part, closed_loop, fingerprint, run
from streams.layout import WIDE_TILE
from streams.loop import usable_cores

Progress = Callable[[float], None]
Measure = str | Callable[[Any], Any]

_BATCH_BYTES = 128 * 2**20
_COUPLED_BATCH = 256
_MACHINE_LIMITS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM
# Plain functions often seed a global generator, so a worker's threads must take turns.
_ONE_AT_A_TIME = threading.Lock()


class Runnable(Protocol):
    """What the runner needs of a recipe."""

    @property
    def processes(self) -> bool:
        """Whether this machine's cores are best used by processes, and not the engine's threads."""

    def split(self, jobs: Jobs) -> list[Jobs]: ...

    def smallest_batch(self, group: Jobs, workers: int | None) -> int: ...

    def simulate(
        self, group: Jobs, seed: int, workers: int | None = 1, progress: Progress = ...
    ) -> Outcomes: ...


@dataclass(frozen=True)
class Graph:
    """``build(**settings, **fixed)`` gives the stages of a closed loop, sinks included.

    Each measure is a field of the final step, or a function of that step.
    """

    build: Callable[..., Sequence[Any]]
    measures: Mapping[str, Measure]
    steps: int
    fixed: Mapping[str, Any] = field(default_factory=dict)
    processes: ClassVar[bool] = False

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
        """Groups for the runner to cut into batches, never below `smallest_batch`."""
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
        """Make one group's runs. ``progress`` is told how many runs' worth is done."""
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
            if not _is_the_runs_own(error):
                raise
            if len(group) == 1:
                return Outcomes.failure(group.runs.item(), error)
        # Too large, or a Python operator raised for some run among these: halve the batch.
        half = len(group) // 2
        first = self.simulate(group[:half], seed, workers, progress)
        second = self.simulate(group[half:], seed, workers, lambda done: progress(half + done))
        return Outcomes.gather(group.runs, [first, second])


@dataclass(frozen=True)
class Function:
    """``call(settings, seed)`` makes one run, and returns its measures by name.

    Only those in ``measures`` are kept. With one measure, a bare number will do.
    """

    call: Callable[[dict[str, Any], int], Any]
    measures: Sequence[str]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    processes: ClassVar[bool] = True

    def check(self, jobs: Jobs) -> str:
        """Nothing can be known of a plain function without running it."""
        return ""

    def code(self, jobs: Jobs) -> set[str]:
        return {fingerprint(self.call)}

    def split(self, jobs: Jobs) -> list[Jobs]:
        return [jobs] if len(jobs) else []

    def smallest_batch(self, group: Jobs, workers: int | None) -> int:
        return 1

    def simulate(
        self, group: Jobs, seed: int, workers: int | None = 1, progress: Progress = lambda _: None
    ) -> Outcomes:
        """Make the runs, one after another."""
        rows: dict[int, dict[str, np.ndarray]] = {}
        parts = []
        for index, run_id in enumerate(group.runs.tolist()):
            try:
                with _ONE_AT_A_TIME:
                    result = self.call({**self.fixed, **group.row(index)}, run_seed(seed, run_id))
                rows[run_id] = self._measure(result)
            except (Exception, SystemExit) as error:
                if not _is_the_runs_own(error):
                    raise
                parts.append(Outcomes.failure(run_id, error))
            progress(index + 1)
        if rows:
            columns = {name: [row[name] for row in rows.values()] for name in self.measures}
            parts.append(Outcomes.checked(np.array(list(rows)), columns, {}))
        return Outcomes.gather(group.runs, parts)

    def _measure(self, result: Any) -> dict[str, np.ndarray]:
        if not isinstance(result, Mapping):
            if len(self.measures) > 1:
                raise UsageError(
                    f"the function must return a dict of {', '.join(self.measures)}, "
                    f"not a {type(result).__name__}"
                )
            result = {self.measures[0]: result}
        for name in self.measures:
            if name not in result:
                raise unknown("response", name, [str(key) for key in result])
        return {name: np.array(result[name], dtype=float) for name in self.measures}


Recipe = Graph | Function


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


def _is_the_runs_own(error: BaseException) -> bool:
    """False for a mistake in the study or a full machine, which stop it and are not recorded."""
    is_full = isinstance(error, OSError) and error.errno in _MACHINE_LIMITS
    return not (is_full or isinstance(error, GraphError | UsageError | MemoryError))
