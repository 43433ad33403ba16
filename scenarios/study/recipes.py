"""How settings become measures: what the runner needs of a recipe, and a graph of stages as one.

Unlike an Observable, a recipe pickles, so it can be sent to another process or machine.
"""

import errno
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np

from scenarios.command import MAX_WORKERS, UsageError, unknown
from scenarios.command.blame import users_code
from scenarios.study.independence import require_own_parameters, require_own_response
from scenarios.study.jobs import Jobs, Outcomes
from scenarios.study.logs import RowFile, with_stand_ins
from scenarios.study.users_code import UsersCode
from streams import GraphError, Stage, Tap, closed_loop, run
from streams.layout import WIDE_TILE
from streams.loop import unpacked, usable_cores

Progress = Callable[[float], None]
Measure = str | Callable[[Any], Any]

# A run that takes longer is not made again as a check. Its first stretch is.
LONG_SECONDS = 5.0
_STRETCH_SECONDS = 0.2
_BATCH_BYTES = 128 * 2**20
_COUPLED_BATCH = 256
_MACHINE_LIMITS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM
# For an estimate: the most groups that are timed, and how long a timing must last.
_MOST_GROUPS, _ENOUGH_SECONDS = 8, 0.1


class InputFile(str):
    """The path of a file that runs read. The file is sent to workers with the recipe."""


class Recipe:
    """A way to make runs. Unless it says otherwise, any runs can go in one batch."""

    # Whether this machine's cores are best used by processes, and not the engine's threads.
    processes: bool = False

    def simulate(
        self,
        group: Jobs,
        seed: int,
        workers: int | None = 1,
        progress: Progress = lambda _: None,
        rows: RowFile | None = None,
    ) -> Outcomes:
        """Make the runs of one group. ``progress`` is told how many runs' worth is done.

        What the `logs` choose goes to ``rows``. Without it, the logs are left out.
        """
        raise NotImplementedError

    def of(self, group: Jobs) -> "Recipe":
        """The recipe that makes this group, where a recipe is made of several."""
        return self

    def on_trial(self) -> "Recipe":
        """The same recipe for a check, in which runs neither save nor load files of their own."""
        return self

    def logs(self, group: Jobs) -> list[Tap]:
        """The user's logs of these runs."""
        return []

    def split(self, jobs: Jobs) -> list[Jobs]:
        """Groups for the runner to cut into batches, never below `smallest_batch`."""
        return [jobs] if len(jobs) else []

    def smallest_batch(self, group: Jobs, workers: int | None) -> int:
        return 1

    def is_coupled(self, group: Jobs) -> bool:
        """Whether a run may depend on its batch, whose runs must then not depend on the clock."""
        return False

    def repeats(self, outcomes: Outcomes) -> bool:
        """Whether making these runs again should give the same outcomes."""
        return True

    def first_stretch(self) -> int | None:
        """The steps to record before any run starts, if runs can resume from their middle."""
        return None

    def timed_stretch(self, group: Jobs, seed: int) -> int | None:
        """Steps that take a moment, if these runs are long and can be cut short."""
        return None

    def kind(self, group: Jobs) -> str:
        """Groups of one kind are expected to go at one speed."""
        return repr(sorted(group.shared().items()))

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

    def operators(self, group: Jobs) -> Sequence[Any]:
        """The user's graph, for runs that agree on every setting that is not a float."""
        settings = {name: values.copy() for name, values in group.settings.items()}
        return unpacked(list(self.build(**deepcopy({**self.fixed}) | settings | group.shared())))

    def logs(self, group: Jobs) -> list[Tap]:
        return [each for each in self.operators(group) if isinstance(each, Tap)]

    def stages(self, group: Jobs, rows: RowFile | None = None) -> list[Any]:
        """The operators of the loop that makes the group's runs."""
        return with_stand_ins(self.operators(group), group.runs, rows)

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
            if callable(source) and self.entries(last) == (len(last.run),):
                require_own_response(name, source, measures[name], last)
        return measures

    def check(self, jobs: Jobs) -> None:
        """Raise now for any bad wiring or parameter that these runs would meet."""
        for group in jobs.groups():
            operators = self.operators(group)
            closed_loop(*self.stages(group), runs=group.runs, steps=self.steps)
            if any(isinstance(each, Tap) for each in operators):
                closed_loop(*operators, runs=group.runs, steps=self.steps)
            for row in (0, len(group) - 1) if len(group) > 1 else ():
                require_own_parameters(operators, self.operators(group[row : row + 1]), row)

    def code(self, jobs: Jobs) -> set[str]:
        """The digest of the user's code that decides these runs' results."""
        return {UsersCode(self).digest}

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
        """A batch stage or an Rx operator sees the whole batch, and may share state across it."""
        return not all(isinstance(each, Stage | Tap) for each in self.stages(group[:1]))

    def simulate(
        self,
        group: Jobs,
        seed: int,
        workers: int | None = 1,
        progress: Progress = lambda _: None,
        rows: RowFile | None = None,
    ) -> Outcomes:
        logged = len(rows.index) if rows else 0
        try:
            stages = self.stages(group, rows)
            loop = self._loop(stages, group, seed, workers, progress)
            if len(group) == 1 or len(group) * loop.bytes_per_run <= _BATCH_BYTES:
                last = run(loop)
                if last.t + 1 < self.steps and len(group) > 1:
                    self._require_own_ending(group, seed, last.t)
                return self.outcomes(group, stages, last)
        except (Exception, SystemExit) as error:
            if not is_the_runs_own(error):
                raise
            if len(group) == 1:
                return Outcomes.failure(group.runs.item(), error)
        # Too large, or a Python operator raised for some run among these: halve the batch.
        if rows:
            del rows.index[logged:]
        half = len(group) // 2
        first = self.simulate(group[:half], seed, workers, progress, rows)
        second = self.simulate(group[half:], seed, workers, lambda n: progress(half + n), rows)
        return Outcomes.gather(group.runs, [first, second])

    def _loop(
        self, stages: list[Any], group: Jobs, seed: int, workers: int | None, progress: Progress
    ) -> Any:
        lanes, loop_seed = self.lanes(group, seed)
        return closed_loop(
            *stages,
            runs=lanes,
            steps=self.steps,
            seed=loop_seed,
            workers=workers,
            on_failure="flag",
            progress=lambda steps: progress(len(group) * steps / self.steps),
        )

    def _require_own_ending(self, group: Jobs, seed: int, t: int) -> None:
        """An operator such as ``take_while`` has ended the loop for all its runs at step ``t``."""
        for row in np.unique(np.linspace(0, len(group) - 1, 4).astype(int)):
            one = group[row : row + 1]
            if (own := run(self._loop(self.stages(one), one, seed, 1, lambda _: None)).t) != t:
                raise UsageError(
                    f"an operator ends run {one.runs[0]} at step {t} in its batch, but at step "
                    f"{own} alone, so the run depends on the others. Record the result in a stage "
                    "when the condition is met, or give the study a function that makes one run."
                )

    def timed_stretch(self, group: Jobs, seed: int) -> int | None:
        steps, seconds, _ = self._timed(group, seed, 1, _STRETCH_SECONDS)
        return steps if steps < self.steps and seconds * self.steps / steps > LONG_SECONDS else None

    def rehearse(self, jobs: Jobs, seed: int, workers: int | None) -> tuple[float, list[Outcomes]]:
        """Wall-clock seconds for each of many runs, scaled up from fewer and shorter ones.

        Also gives the outcomes of those that were timed.
        """
        groups, total, tried = jobs.groups(), 0.0, []
        sample = groups[:: -(-len(groups) // _MOST_GROUPS)]
        for group in sample:
            size = self.smallest_batch(group, workers) * (1 if self.is_coupled(group) else 8)
            steps, seconds, outcomes = self._timed(group[:size], seed, workers, _ENOUGH_SECONDS)
            total += seconds * self.steps / steps * len(group) / len(group[:size])
            tried.append(outcomes)
        return total / sum(map(len, sample)), tried

    def _timed(
        self, batch: Jobs, seed: int, workers: int | None, enough: float
    ) -> tuple[int, float, Outcomes]:
        """Make ever more steps of the batch, until that takes ``enough`` seconds."""
        steps, seconds = 1, 0.0
        outcomes = replace(self, steps=1).simulate(batch, seed, workers)  # compiles
        while seconds < enough and steps < self.steps:
            steps, start = min(8 * steps, self.steps), perf_counter()
            outcomes = replace(self, steps=steps).simulate(batch, seed, workers)
            seconds = perf_counter() - start
        return steps, seconds, outcomes


def run_seed(seed: int, run_id: int) -> int:
    """The seed that a plain function gets. It has 32 bits, which every library accepts."""
    return np.random.SeedSequence(seed, spawn_key=(run_id,)).generate_state(1).item()


def is_the_runs_own(error: BaseException) -> bool:
    """False for a mistake in the study or a full machine, which stop it and are not recorded."""
    is_full = isinstance(error, OSError) and error.errno in _MACHINE_LIMITS
    return not (is_full or isinstance(error, GraphError | UsageError | MemoryError))
