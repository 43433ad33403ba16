"""The recipe for a study of a graph. Each batch of runs is one closed loop."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from scenarios.command import UsageError, unknown
from scenarios.command.blame import users_code
from scenarios.runs.independence import (
    require_no_observables,
    require_own_parameters,
    require_own_response,
)
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.logs import RowFile, with_stand_ins
from scenarios.runs.partway import MakeLoop, Partway
from scenarios.runs.recipe import LONG_SECONDS, Progress, Recipe, is_the_runs_own
from streams import (
    WIDE_TILE,
    Environments,
    Loop,
    Stage,
    Step,
    Tap,
    closed_loop,
    run,
    unpacked,
    usable_cores,
)

# A field of a run's last step, or a function of that step.
Response = str | Callable[[Any], Any]

_STRETCH_SECONDS = 0.2
_BATCH_BYTES = 128 * 2**20
_COUPLED_BATCH = 256
# A batch of deep runs has at most this many learners, and this many environments in total.
_STACK, _STACK_ROWS = 64, 256
# When estimating a study's time: the most groups to time, and the least duration of a timing.
_MOST_GROUPS, _ENOUGH_SECONDS = 8, 0.1


@dataclass(frozen=True)
class GraphRecipe(Recipe):
    """``build(**settings, **fixed)`` returns the stages of a closed loop, including its sinks.

    Each measure is a field of the final step, or a function of that step. Inside the loop, a run's
    id is its id minus ``shift``. That lets runs with different ids share their random numbers, as
    in a paired comparison.
    """

    build: Callable[..., Sequence[Any]]
    measures: Mapping[str, Response]
    steps: int
    fixed: Mapping[str, Any] = field(default_factory=dict)
    shift: int = 0
    results: Path | None = None
    """The folder in which a long batch is saved as it runs."""

    def saving_in(self, results: Path) -> "GraphRecipe":
        return replace(self, results=results)

    def operators(self, group: Jobs) -> Sequence[Any]:
        """The user's graph, for runs that agree on every setting that is not a float."""
        settings = {name: values.copy() for name, values in group.settings.items()}
        graph = unpacked(list(self.build(**deepcopy({**self.fixed}) | settings | group.shared())))
        # The runs of a study are independent, so each gets a deep learner of its own.
        is_deep = any(getattr(each, "pools_runs", False) for each in graph)
        return [Environments(1), *graph] if is_deep and not Environments.among(graph) else graph

    def logs(self, group: Jobs) -> list[Tap]:
        return [each for each in self.operators(group) if isinstance(each, Tap)]

    def stages(self, group: Jobs, rows: RowFile | None = None) -> list[Any]:
        """The operators of the loop that makes the group's runs."""
        return with_stand_ins(self.operators(group), group.runs, rows, self.shift)

    def failures(self, group: Jobs, last: Any) -> dict[int, str]:
        """Why each run that failed in the loop did so, by the run's own id."""
        environments = len(last.run) // len(group)
        return {row // environments + self.shift: why for row, why in last.failures.items()}

    def outcomes(self, group: Jobs, stages: list[Any], last: Any) -> Outcomes:
        """The runs' measures and failures, taken from the last step of their loop."""
        values = {
            name: pooled(each, len(group)) for name, each in self.measure(group, last).items()
        }
        return Outcomes.checked(group.runs, values, self.failures(group, last))

    def measure(self, group: Jobs, last: Any) -> dict[str, np.ndarray]:
        """The measures of a final step, with an entry for each run or for each environment."""
        measures = {}
        for name, source in self.measures.items():
            if isinstance(source, str) and source not in last.fields:
                raise unknown("field", source, list(last.fields))
            with users_code():
                measures[name] = np.asarray(
                    last[source] if isinstance(source, str) else source(last)
                )
            if not measures[name].ndim or len(measures[name]) not in (len(group), len(last.run)):
                raise UsageError(
                    f"the response {name!r} needs an entry for each of {len(last.run)} runs, "
                    f"but has shape {measures[name].shape}"
                )
            if callable(source) and len(group) == len(last.run):
                require_own_response(name, source, measures[name], last)
        return measures

    def check(self, jobs: Jobs) -> None:
        """Raise now for any bad wiring or parameter that these runs would meet."""
        for group in jobs.groups():
            operators, runs = self.operators(group), group.runs - self.shift
            require_no_observables(operators)
            closed_loop(*self.stages(group), runs=runs, steps=self.steps)
            if any(isinstance(each, Tap) for each in operators):
                closed_loop(*operators, runs=runs, steps=self.steps)
            for row in (0, len(group) - 1) if len(group) > 1 else ():
                require_own_parameters(operators, self.operators(group[row : row + 1]), row)

    def split(self, jobs: Jobs) -> list[Jobs]:
        pieces = []
        for group in jobs.groups():
            size = self._coupled_batch(group) or len(group)
            ordered = group[group.runs.argsort()]
            pieces += [ordered[first : first + size] for first in range(0, len(group), size)]
        return pieces

    def smallest_batch(self, group: Jobs, workers: int | None) -> int:
        return self._coupled_batch(group) or WIDE_TILE * (workers or usable_cores())

    def _coupled_batch(self, group: Jobs) -> int | None:
        """The fixed batch size for runs that can affect each other, or None if they cannot.

        Even an effect on rounding counts, because results must repeat bit for bit.
        """
        stages = self.stages(group[:1])
        others = [each for each in stages if not isinstance(each, Stage | Tap | Environments)]
        if not (environments := Environments.among(stages)):
            return _COUPLED_BATCH if others else None
        can_stack = all(getattr(each, "can_stack", False) for each in others)
        return min(_STACK, max(1, _STACK_ROWS // environments)) if can_stack else 1

    def is_coupled(self, group: Jobs) -> bool:
        """Whether the runs may share state, as they may through a batch stage or an Rx operator."""
        return self._coupled_batch(group) is not None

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
            settings = group, seed, workers, progress
            loop = self._loop(*settings, stages)
            if len(group) == 1 or len(group) * loop.bytes_per_run <= _BATCH_BYTES:
                last = self.finish(loop, stages, group, partial(self._loop, *settings))
                if last.t + 1 < self.steps and len(group) > 1 and "run_ended" not in last:
                    self._require_own_ending(group, seed, last.t)
                return self.outcomes(group, stages, last)
        except (Exception, SystemExit) as error:
            if not is_the_runs_own(error):
                raise
            if len(group) == 1:
                return Outcomes.failure(group.runs.item(), error)
        # The batch is too large for memory, or a Python operator raised for one of its runs. Make
        # each half separately.
        if rows:
            del rows.index[logged:]
        half = len(group) // 2
        first = self.simulate(group[:half], seed, workers, progress, rows)
        second = self.simulate(group[half:], seed, workers, lambda n: progress(half + n), rows)
        cuts = [*first.cuts, group.runs.item(half), *second.cuts]
        return replace(Outcomes.gather(group.runs, [first, second]), cuts=cuts)

    def finish(self, loop: Loop, stages: list[Any], group: Jobs, make: MakeLoop) -> Step:
        """Run the group's ``loop``, and return its last step.

        ``make`` rebuilds the loop to resume.
        """
        if self.results is None:
            return run(loop)
        return Partway(self.results, group.runs, lambda: self.stages(group), make).run(loop, stages)

    def _loop(
        self,
        group: Jobs,
        seed: int,
        workers: int | None,
        progress: Progress,
        stages: Sequence[Any],
        **changes: Any,
    ) -> Loop:
        settings: dict[str, Any] = {"steps": self.steps, "seed": seed} | changes
        return closed_loop(
            *stages,
            **settings,
            runs=group.runs - self.shift,
            workers=workers,
            on_failure="flag",
            progress=lambda steps: progress(len(group) * steps / self.steps),
        )

    def _require_own_ending(self, group: Jobs, seed: int, t: int) -> None:
        """Refuse a loop that ended early, at step ``t``, if a run alone would end at another step.

        An operator such as ``take_while`` ends the loop for all its runs at once.
        """
        for row in np.unique(np.linspace(0, len(group) - 1, 4).astype(int)):
            one = group[row : row + 1]
            if (own := run(self._loop(one, seed, 1, lambda _: None, self.stages(one))).t) != t:
                raise UsageError(
                    f"an operator ends run {one.runs[0]} at step {t} in its batch, but at step "
                    f"{own} alone, so the run depends on the others. Record the result in a stage "
                    "when the condition is met, or give the study a function that makes one run."
                )

    def timed_stretch(self, group: Jobs, seed: int) -> int | None:
        steps, seconds, _ = self._timed(group, seed, 1, _STRETCH_SECONDS)
        return steps if steps < self.steps and seconds * self.steps / steps > LONG_SECONDS else None

    def rehearse(self, jobs: Jobs, seed: int, workers: int | None) -> tuple[float, list[Outcomes]]:
        """Estimate the wall-clock seconds for each run, by timing fewer and shorter runs.

        The outcomes of the timed runs are returned too.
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
        """Time the batch with ever more steps, until it takes ``enough`` seconds or is complete."""
        steps, seconds = 1, 0.0
        outcomes = replace(self, steps=1).simulate(batch, seed, workers)  # compiles
        while seconds < enough and steps < self.steps:
            steps, start = min(8 * steps, self.steps), perf_counter()
            outcomes = replace(self, steps=steps).simulate(batch, seed, workers)
            seconds = perf_counter() - start
        return steps, seconds, outcomes


def pooled(values: np.ndarray, runs: int, how: str = "mean") -> np.ndarray:
    """Reduce an array with an entry for each environment to one with an entry for each run."""
    if len(values) == runs:
        return values
    return getattr(values.reshape(runs, -1, *values.shape[1:]), how)(axis=1)
