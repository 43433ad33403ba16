"""Saves what stages have learned, and gives it back."""

import warnings
from copy import copy
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from zipfile import ZipFile

import numpy as np
import torch

from components.deep.remembering import may_learn
from components.deep.state import packed, unpack, with_tensors
from streams import BatchStage, GraphError, option, read_archive, unpacked, write_archive

_NOT_STATE = ("_device", "random")
"""The device is this run's own choice, and the loop saves the stage's generator itself."""


class Running(dict[str, "Stateful"]):
    """The working copies of some stages, by name. They belong to one stream, so a copy has none."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Running, ()


class Stateful(BatchStage):
    """A stage that holds networks, tensors and the like. A saved loop keeps all of them.

    `checkpointed` keeps only what the stage has learned: the attributes named in `saved`.
    """

    saved: tuple[str, ...] = ()
    _running: Running | None = None

    def start(self) -> None:
        if self._running is not None:
            self._running[self.name] = self

    def state_dict(self) -> dict[str, Any]:
        own = super().state_dict() | {name: getattr(self, name) for name in self.saved}
        return {name: packed(value) for name, value in own.items() if name not in _NOT_STATE}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.take(with_tensors(state, getattr(self, "_device", "cpu")), "the saved loop")

    def take(self, attributes: dict[str, Any], source: str) -> None:
        """Puts saved attributes in the place of those that `start` has made."""
        try:
            unpack(self, attributes)
        except (RuntimeError, ValueError) as error:
            reason = str(error).splitlines()[-1].strip()
            raise GraphError(
                f"The {self.name} in {source} does not fit this one: {reason}"
            ) from None


def checkpointed(
    *stages: Any, path: Path | str | None, every: int = 4096, weights: Path | str | None = None
) -> list[Any]:
    """The stages, with what they have learned saved to a file, and resumed from it if it exists.

    Only deep stages can be saved. Any other stage that keeps a memory is refused, but for a domain.

    - `path`: the file, or None to save nothing.
    - `every`: the steps between saves. There is also one at the end.
    - `weights`: a checkpoint whose networks to start from, if there is nothing to resume.
    """
    running = Running()
    copies = [copy(each) if isinstance(each, Stateful) else each for each in unpacked(stages)]
    for stage in copies:
        if isinstance(stage, Stateful):
            stage._running = running
        elif (path or weights) and may_learn(stage):
            raise GraphError(
                f"checkpointed saves only deep stages, so {stage.name} would start again from "
                "nothing when the run was resumed. Put it outside checkpointed(...)."
            )
    keeper = Checkpoint(path=str(path or ""), every=every, weights=str(weights or ""))
    opening = Unsettle()
    keeper.stages = running
    keeper.settled = opening.settled = SimpleNamespace(now=False)
    return [opening, *copies, keeper]


def read_checkpoint(path: Path | str) -> dict[str, Any]:
    """Each deep stage's attributes, by its name, from `checkpointed` or from a saved loop."""
    try:
        content, _ = read_archive(path)
    except GraphError:
        if (stages := _read_torch_file(path)) is None:
            raise
        return stages
    states = content["attributes"].items()
    return {name: with_tensors(state["own"]) for name, state in states if state["own"]}


def _read_torch_file(path: Path | str) -> dict[str, Any] | None:
    """The stages in a checkpoint of version 0.1. Only tensors and plain values are read."""
    with Path(path).open("rb") as file:
        try:
            is_whole = ZipFile(file).testzip() is None  # torch writes checksums, and reads none
            file.seek(0)
            content = is_whole and torch.load(file, map_location="cpu", weights_only=True)
        except MemoryError:
            raise
        except Exception:  # neither reader says which errors a damaged file can cause
            return None
    is_ours = isinstance(content, dict) and content.get("format_version") == 1
    return content["stages"] if is_ours else None


class Unsettle(BatchStage):
    """Goes before the saved stages, which are not at rest until all have had their turn."""

    settled: SimpleNamespace

    def step(self) -> None:
        self.settled.now = False

    def reset(self, starting: np.ndarray) -> None:
        self.step()


class Checkpoint(BatchStage):
    """Follows the stages that it saves, so that a file holds them all at one step."""

    path: str = option("")
    weights: str = option("")
    every: int = option(4096, low=1)
    stages: dict[str, Stateful]
    settled: SimpleNamespace

    def start(self) -> None:
        self.settled.now = False
        if self.path and Path(self.path).exists():
            self._restore(self.path, resume=True)
        elif self.weights:
            self._restore(self.weights, resume=False)
        if self.path:
            Path(self.path).parent.mkdir(parents=True, exist_ok=True)

    def reset(self, starting: np.ndarray) -> None:
        self.settled.now = self.t > 0

    def step(self) -> None:
        self.settled.now = True
        if (self.t + 1) % self.every == 0:
            self._save()

    def close(self) -> None:
        # An error or Ctrl-C within a step may leave an update half made: the last file stands.
        if self.settled.now:
            self._save()

    def _save(self) -> None:
        if self.path:
            learned = {name: packed(each, learned_only=True) for name, each in self.stages.items()}
            write_archive(self.path, {"attributes": {n: {"own": v} for n, v in learned.items()}})

    def _restore(self, path: str, resume: bool) -> None:
        held = read_checkpoint(path)
        wanted = {name for name, stage in self.stages.items() if resume or "model" in stage.saved}
        if wanted - held.keys() or (resume and held.keys() - wanted):
            raise GraphError(f"{path} holds {sorted(held)}, but this agent has {sorted(wanted)}.")
        for name in wanted:
            _match_variant(self.stages[name], held[name], path)
            stage = self.stages[name]
            names = [each for each in held[name] if each in stage.saved] if resume else ["model"]
            stage.take({each: held[name][each] for each in names}, path)


def _match_variant(stage: Any, held: dict[str, Any], path: str) -> None:
    """A file that names no variant has the standard networks, so the stage is built with those."""
    if "variant" not in stage.saved or held.get("variant", "standard") == stage.variant:
        return
    if "variant" in held:
        raise GraphError(
            f"The {stage.name} in {path} has variant={held['variant']!r}, not {stage.variant!r}."
        )
    warnings.warn(
        f"The {stage.name} in {path} has the networks of variant='standard'. This run uses them, "
        f"and not those of variant={stage.variant!r}.",
        stacklevel=1,
    )
    stage.variant = "standard"
    # The stage's own files then name no variant either, so that the same program resumes them.
    stage.saved = tuple(name for name in stage.saved if name != "variant")
    stage.start()
