"""A recipe turns the settings of runs into their measures. This is what the runner needs of one.

Unlike an Observable, a recipe pickles, so it can be sent to another process or machine.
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

# A run that takes longer is not made again as a check. Its first stretch is.
LONG_SECONDS = 5.0
_MACHINE_LIMITS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM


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

    def saving_in(self, results: Path) -> "Recipe":
        """The same recipe, saving a long batch in the results folder as it runs, if it can."""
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


def run_seed(seed: int, run_id: int) -> int:
    """The seed that a plain function gets. It has 32 bits, which every library accepts."""
    return np.random.SeedSequence(seed, spawn_key=(run_id,)).generate_state(1).item()


def is_the_runs_own(error: BaseException) -> bool:
    """False for a mistake in the study or a full machine, which stop it and are not recorded."""
    is_full = isinstance(error, OSError) and error.errno in _MACHINE_LIMITS
    return not (is_full or isinstance(error, GraphError | UsageError | MemoryError))
