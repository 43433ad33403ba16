"""Saves what deep stages have learned to a file, and restores it."""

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
"""These are not saved: a resumed run may use another device, and the loop saves the generator."""


class Running(dict[str, "Stateful"]):
    """The running copies of some stages, by name. They belong to one stream, so a copy is empty."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Running, ()


class Stateful(BatchStage):
    """A stage that holds networks, tensors and similar objects.

    A saved loop keeps all of those. `checkpointed` keeps only what the stage has learned, which is
    the attributes named in `saved`.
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
        """Replace the attributes that `start` has made with saved ones."""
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
    """Wraps stages so that they save what they learn to a file, and resume from it if it exists.

    Only deep stages can be saved. Any other stage with a memory is refused, except for a domain.

    - `path`: the file, or None to save nothing.
    - `every`: the number of steps between saves. There is also a save at the end.
    - `weights`: a checkpoint whose networks to start from, if there is nothing to resume. With
      several learners you can give a list of checkpoints, which the learners take in turn.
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


def read_stage(path: Path | str, name: str) -> dict[str, Any]:
    """One stage's attributes, or {} if the file has none. The other stages are not read."""
    try:
        return with_tensors(read_archive(path, "attributes", name, "own")[0] or {})
    except GraphError:
        return read_checkpoint(path).get(name, {})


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
    """Stands before the saved stages, and marks them as unsafe to save until the step is over."""

    can_stack = True
    settled: SimpleNamespace

    def step(self) -> None:
        self.settled.now = False

    def reset(self, starting: np.ndarray) -> None:
        self.step()


class Checkpoint(BatchStage):
    """Stands after the stages that it saves, so that the file holds them all at the same step."""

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
        # After an error or Ctrl-C within a step, an update may be half made. Keep the last file
        # then.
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
    """Saves the networks of one of the stages' learners, as a checkpoint for `weights`."""
    networks = {}
    for name, stage in stages.items():
        if "model" in stage.saved:
            model, is_stack = stage.model.state_dict(), getattr(stage, "learners", 1) > 1
            own = {"model": {k: v[learner] if is_stack else v for k, v in model.items()}}
            own |= {"variant": stage.variant} if "variant" in stage.saved else {}
            networks[name] = {"own": packed(own)}
    write_archive(path, {"attributes": networks})


def _match_variant(stage: Any, held: dict[str, Any], path: str) -> None:
    """Refuse a file with another `variant`. A file that names none has the standard networks."""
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
