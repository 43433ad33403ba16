"""The interface `Recipe`: an object that makes runs from their settings, and measures them.

Unlike an Observable, a recipe can be pickled, and so can be sent to another process or machine.
"""

import errno
from collections.abc import Callable
from pathlib import Path

import numpy as np

from scenarios.command import MAX_WORKERS, UsageError
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.logs import RowFile
from streams import GraphError, Tap

Progress = Callable[[float], None]

# To check a run that takes longer than this, only its first steps are made again.
LONG_SECONDS = 5.0
_MACHINE_LIMITS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM


class InputFile(str):
    """The path of a file that runs read. The file is sent to workers with the recipe."""


class Recipe:
    """A way to make runs. By default, any of its runs can share a batch."""

    # True to use this machine's cores through processes, and False to use the engine's threads.
    processes: bool = False

    def simulate(
        self,
        group: Jobs,
        seed: int,
        workers: int | None = 1,
        progress: Progress = lambda _: None,
        rows: RowFile | None = None,
    ) -> Outcomes:
        """Make the runs of one group.

        ``progress`` is called with the number of runs done, which may be a fraction. The rows that
        the `logs` record go to ``rows``. If ``rows`` is None, nothing is logged.
        """
        raise NotImplementedError

    def of(self, group: Jobs) -> "Recipe":
        """The recipe for this group. A comparison's recipe, for example, has one for each agent."""
        return self

    def on_trial(self) -> "Recipe":
        """A version of this recipe for checks, whose runs neither save nor load checkpoints."""
        return self

    def saving_in(self, results: Path) -> "Recipe":
        """A version of this recipe that saves a long batch in the results folder as it runs."""
        return self

    def logs(self, group: Jobs) -> list[Tap]:
        """The user's logs of these runs."""
        return []

    def split(self, jobs: Jobs) -> list[Jobs]:
        """Split the runs into groups, which the runner cuts into batches of `smallest_batch` up."""
        return [jobs] if len(jobs) else []

    def smallest_batch(self, group: Jobs, workers: int | None) -> int:
        return 1

    def is_coupled(self, group: Jobs) -> bool:
        """Whether a run may depend on the others in its batch. If so, the batches must be fixed."""
        return False

    def repeats(self, outcomes: Outcomes) -> bool:
        """Whether making these runs again should give the same outcomes."""
        return True

    def first_stretch(self) -> int | None:
        """How many first steps to record as a check, for runs that can resume from the middle."""
        return None

    def timed_stretch(self, group: Jobs, seed: int) -> int | None:
        """A number of steps that runs quickly, if these runs are long and can be cut short."""
        return None

    def kind(self, group: Jobs) -> str:
        """A key that is equal for groups whose runs should take about the same time."""
        return repr(sorted(group.shared().items()))

    def under_way(self, batch: Jobs, done: int) -> str:
        """Describe the runs in progress, for the message after a crash. ``done`` runs are over."""
        more = f" and {len(batch) - 1:,} more in its batch" if len(batch) > 1 else ""
        return f"run {batch.runs[0]}, at {batch.row(0)}{more}"

    def most_processes(self, jobs: Jobs) -> int:
        """How many processes these runs can keep busy, and this machine's memory can hold."""
        return MAX_WORKERS


def run_seed(seed: int, run_id: int) -> int:
    """The seed that a plain function gets. It has 32 bits, which every library accepts."""
    return np.random.SeedSequence(seed, spawn_key=(run_id,)).generate_state(1).item()


def is_the_runs_own(error: BaseException) -> bool:
    """Whether an error should fail only its run.

    A mistake in the study, or a lack of disk space or memory, stops the whole study instead.
    """
    is_full = isinstance(error, OSError) and error.errno in _MACHINE_LIMITS
    return not (is_full or isinstance(error, GraphError | UsageError | MemoryError))
