"""The recipe for a study of a plain function, which makes one run with any library."""

import threading
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from scenarios.command import UsageError, unknown
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.logs import RowFile
from scenarios.runs.recipe import Progress, Recipe, is_the_runs_own, run_seed
from scenarios.runs.workers.batches import Task
from scenarios.runs.workers.pools import local_pool
from streams import usable_cores

# When estimating a study's time, wait at most this long for one call.
PATIENCE_SECONDS = 20
# Plain functions often seed a global generator, so a worker's threads must take turns.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class FunctionRecipe(Recipe):
    """``call(settings, seed)`` makes one run, and returns its measures by name.

    Only the names in ``measures`` are kept. With one measure, ``call`` may return a bare number.
    """

    call: Callable[[dict[str, Any], int], Any]
    measures: Sequence[str]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    processes = True

    def check(self, jobs: Jobs) -> None:
        """Do nothing, because a plain function cannot be checked without running it."""

    def kind(self, group: Jobs) -> str:
        return ""

    def under_way(self, batch: Jobs, done: int) -> str:
        return f"run {batch.runs[done]}, at {batch.row(done)}"

    def simulate(
        self,
        group: Jobs,
        seed: int,
        workers: int | None = 1,
        progress: Progress = lambda _: None,
        rows: RowFile | None = None,
    ) -> Outcomes:
        """Make the runs, one after another."""
        measured: dict[int, dict[str, np.ndarray]] = {}
        parts = []
        for index, run_id in enumerate(group.runs.tolist()):
            try:
                settings = deepcopy({**self.fixed}) | group.row(index)
                with _ONE_AT_A_TIME:
                    result = self.call(settings, run_seed(seed, run_id))
                measured[run_id] = self._measure(result)
            except (Exception, SystemExit) as error:
                if not is_the_runs_own(error):
                    raise
                parts.append(Outcomes.failure(run_id, error))
            progress(index + 1)
        if measured:
            columns = {name: [row[name] for row in measured.values()] for name in self.measures}
            parts.append(Outcomes.checked(np.array(list(measured)), columns, {}))
        return Outcomes.gather(group.runs, parts)

    def rehearse(self, jobs: Jobs, seed: int, workers: int | None) -> tuple[float, list[Outcomes]]:
        """Estimate the seconds for each run, as `GraphRecipe.rehearse` does.

        The calls are made in another process, so that a slow one can be stopped. The first call is
        not counted, because it includes the time for imports.
        """
        times: list[float] = []
        tried = []
        try:
            with local_pool(self, Path.cwd(), processes=1) as pool:
                while len(times) < min(len(jobs), 20) and sum(times[1:]) < 1:
                    future = pool.submit(Task(jobs[len(times) : len(times) + 1], seed))
                    made = future.result(PATIENCE_SECONDS)
                    tried.append(made.outcomes)
                    times.append(made.seconds)
        except TimeoutError:
            return inf, tried
        return float(np.mean(times[1:] or times)) / (workers or usable_cores()), tried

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
