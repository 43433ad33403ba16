"""Saves a long batch as it runs, so that a kill loses only the last few seconds of work.

The saved file's name includes a digest of the stages' code and settings, and of the state that they
reach after their first steps. A batch therefore never resumes from a file that was made with other
code or other data.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from scenarios.storage.folder import SAVED
from streams import Checkpoint, Declared, GraphError, Loop, Step, Tap, fingerprint, run

SAVE_SECONDS = 10.0
PATIENCE = 20
"""The time between saves is at least this many times the time that a save takes."""
STRETCH = 1000
MOST_BYTES = 2**30
"""A larger state is not saved. It is mostly cells that no run has visited, and fills the disk."""

MakeLoop = Callable[..., Loop]
"""A function that makes a batch's loop from its stages and any keywords for `closed_loop`."""


def partway_folder(results: Path) -> Path:
    return results / SAVED / "partway"


def saved_size(results: Path, runs: np.ndarray) -> int:
    """The size of the half-finished batch that begins with the first of these runs, or 0."""
    files = partway_folder(results).glob(f"{runs[0]}-*.npz")
    return max((int(file.name.split("-")[1]) for file in files), default=0)


def forget(results: Path, runs: np.ndarray) -> None:
    """Delete the half-finished states that were saved for these runs."""
    for file in list(partway_folder(results).glob("[0-9]*-*-*")):
        if int(file.name.split("-")[0]) in runs:
            file.unlink(missing_ok=True)


class Saves:
    """Saves a loop in its pauses, now and then. `file` is called only if a save is due."""

    def __init__(self, file: Callable[[], Path]) -> None:
        self._file, self._due = file, monotonic() + SAVE_SECONDS

    def pause(self, steps: int, event: Callable[[], Step]) -> None:
        if (began := monotonic()) >= self._due:
            is_saved = self.save(event())
            gap = max(SAVE_SECONDS, PATIENCE * (monotonic() - began))
            self._due = monotonic() + gap if is_saved else np.inf

    def save(self, event: Step) -> bool:
        """Save the event now, and return whether the stages' state could be saved."""
        try:
            event.save(self._file())
        except GraphError:
            return False
        return True


class Partway:
    """Runs one batch's loop, and saves it now and then. Each call of `stages` makes new stages."""

    def __init__(
        self, results: Path, runs: np.ndarray, stages: Callable[[], Sequence[Any]], loop: MakeLoop
    ) -> None:
        self._results, self._runs, self._stages, self._loop = results, runs, stages, loop

    def run(self, loop: Loop, stages: Sequence[Any]) -> Step:
        """Run the loop, from its saved state if there is one, and return its last step."""
        # Do not save a loop with a log that cannot resume, since the log would lose its early rows.
        has_log = any(isinstance(each, Tap) and each.state_dict() is None for each in stages)
        if has_log or loop.bytes_per_run * len(loop.batch.run) > MOST_BYTES:
            return run(loop)
        if saved_size(self._results, self._runs):
            with suppress(GraphError, FileNotFoundError):  # damaged, or left by other code
                loop = self._loop(stages, resume=self._file)
        return run(loop.with_pauses(Saves(lambda: self._file).pause))

    @cached_property
    def _file(self) -> Path:
        stages = [each for each in self._stages() if not isinstance(each, Tap)]
        steps = self._loop(stages).steps
        stretch = self._loop(stages, steps=max(1, min(steps // 100, STRETCH)))
        early = Checkpoint.of(run(stretch))
        declared = [each for each in stages if isinstance(each, Declared)]
        chosen = [each.fields for each in self._stages() if isinstance(each, Tap)]
        digest = sha256(fingerprint(declared, chosen, steps, early.seed).encode())
        for values in early.run, *early.fields.values():
            digest.update(np.ascontiguousarray(values).data)
        name = f"{self._runs[0]}-{len(self._runs)}-{digest.hexdigest()[:16]}.npz"
        return partway_folder(self._results) / name
