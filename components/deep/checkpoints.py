"""Saves what stages have learned, and gives it back."""

import warnings
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from zipfile import ZipFile

import numpy as np
import torch

from components.deep.remembering import may_learn
from components.deep.stacking import stacked_state
from components.deep.state import packed, unpack, with_tensors
from streams import BatchStage, GraphError, option, read_archive, unpacked, write_archive

Weights = Path | str | Sequence[Path | str] | None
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
    *stages: Any, path: Path | str | None, every: int = 4096, weights: Weights = None
) -> list[Any]:
    """The stages, with what they have learned saved to a file, and resumed from it if it exists.

    Only deep stages can be saved. Any other stage that keeps a memory is refused, but for a domain.

    - `path`: the file, or None to save nothing.
    - `every`: the steps between saves. There is also one at the end.
    - `weights`: a checkpoint whose networks to start from, if there is nothing to resume. The
      learners of a stack take a list of checkpoints in turn.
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
    keeper = Checkpoint(path=str(path or ""), every=every)
    keeper.weights = (
        [str(weights)] if isinstance(weights, str | Path) else [*map(str, weights or ())]
    )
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
            content: Any = is_whole and torch.load(file, map_location="cpu", weights_only=True)
        except MemoryError:
            raise
        except Exception:  # neither reader says which errors a damaged file can cause
            return None
    is_ours = isinstance(content, dict) and content.get("format_version") == 1
    return content["stages"] if is_ours else None


class Unsettle(BatchStage):
    """Goes before the saved stages, which are not at rest until all have had their turn."""

    can_stack = True
    settled: SimpleNamespace

    def step(self) -> None:
        self.settled.now = False

    def reset(self, starting: np.ndarray) -> None:
        self.step()


class Checkpoint(BatchStage):
    """Follows the stages that it saves, so that a file holds them all at one step."""

    can_stack = True
    path: str = option("")
    every: int = option(4096, low=1)
    stages: dict[str, Stateful]
    weights: list[str]
    settled: SimpleNamespace

    def start(self) -> None:
        self.settled.now = False
        if self.path and Path(self.path).exists():
            self._resume()
        elif any(self.weights):
            self._take_networks()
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

    def _read(self, path: str, wanted: set[str], no_others: bool) -> dict[str, Any]:
        held = read_checkpoint(path)
        if wanted - held.keys() or (no_others and held.keys() - wanted):
            raise GraphError(f"{path} holds {sorted(held)}, but this agent has {sorted(wanted)}.")
        for name in wanted:
            _match_variant(self.stages[name], held[name], path)
        return held

    def _resume(self) -> None:
        for name, held in self._read(self.path, set(self.stages), no_others=True).items():
            stage = self.stages[name]
            stage.take({each: held[each] for each in held if each in stage.saved}, self.path)

    def _take_networks(self) -> None:
        wanted = {name for name, stage in self.stages.items() if "model" in stage.saved}
        files = [self._read(path, wanted, no_others=False) for path in self.weights]
        for name in wanted:
            stage: Any = self.stages[name]
            models = [held[name]["model"] for held in files]
            stage.take({"model": stacked_state(models, stage.model)}, self.weights[0])


def write_networks(path: Path | str, stages: dict[str, Any], learner: int) -> None:
    """Saves the networks of one learner of a stack, as a checkpoint for `weights`."""
    networks = {}
    for name, stage in stages.items():
        if "model" in stage.saved:
            own = {"model": {k: v[learner] for k, v in stage.model.state_dict().items()}}
            own |= {"variant": stage.variant} if "variant" in stage.saved else {}
            networks[name] = {"own": packed(own)}
    write_archive(path, {"attributes": networks})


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
