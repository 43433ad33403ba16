"""Saves a long batch as it runs, so that a kill loses seconds of it and not all.

A file's name holds a digest of the stages' code and settings, and of the state that they reach in a
first stretch of steps. So a batch never goes on from what other code, or other data, has left.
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
"""A larger state is mostly cells that no run has visited, and would fill the disk for nothing."""

MakeLoop = Callable[..., Loop]
"""From stages, and keywords for `closed_loop`, to a batch's loop."""


def partway_folder(results: Path) -> Path:
    return results / SAVED / "partway"


def saved_size(results: Path, runs: np.ndarray) -> int:
    """The size of the batch that was under way from the first of these runs on, or 0."""
    files = partway_folder(results).glob(f"{runs[0]}-*.npz")
    return max((int(file.name.split("-")[1]) for file in files), default=0)


def forget(results: Path, runs: np.ndarray) -> None:
    """Deletes what was saved of these runs while they were under way."""
    for file in list(partway_folder(results).glob("[0-9]*-*-*")):
        if int(file.name.split("-")[0]) in runs:
            file.unlink(missing_ok=True)


class Partway:
    """Runs one batch's loop. `stages` makes its stages anew at each call."""

    def __init__(
        self, results: Path, runs: np.ndarray, stages: Callable[[], Sequence[Any]], loop: MakeLoop
    ) -> None:
        self._results, self._runs, self._stages, self._loop = results, runs, stages, loop
        self._due = monotonic() + SAVE_SECONDS

    def run(self, loop: Loop, stages: Sequence[Any]) -> Step:
        """The last step of these stages' loop, which goes on from a saved state if it has one."""
        # A log that cannot be saved would lack its earlier rows.
        has_log = any(isinstance(each, Tap) and each.state_dict() is None for each in stages)
        if has_log or loop.bytes_per_run * len(loop.batch.run) > MOST_BYTES:
            return run(loop)
        if saved_size(self._results, self._runs):
            with suppress(GraphError, FileNotFoundError):  # damaged, or left by other code
                loop = self._loop(stages, resume=self._file)
        return run(loop.with_pauses(self._save))

    def _save(self, steps: int, event: Callable[[], Step]) -> None:
        if (began := monotonic()) < self._due:
            return
        try:
            event().save(self._file)
        except GraphError:  # a stage's state cannot be saved
            self._due = np.inf
        else:
            self._due = monotonic() + max(SAVE_SECONDS, PATIENCE * (monotonic() - began))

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
