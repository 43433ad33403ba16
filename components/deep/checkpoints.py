"""Saves what stages have learned, and gives it back."""

import os
import warnings
from copy import copy
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from zipfile import ZipFile

import numpy as np
import torch

from components.deep.remembering import may_learn
from components.deep.state import EachLearner
from streams import BatchStage, GraphError, option, unpacked

FORMAT_VERSION = 1


class Running(dict[str, "Stateful"]):
    """The working copies of some stages, by name. They belong to one stream, so a copy has none."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Running, ()


class Stateful(BatchStage):
    """A stage whose attributes named in `saved` go into checkpoints.

    Each is a plain value, an array, a generator, or an object with `state_dict` or with such
    attributes. A tuple, such as a shape, must be the same in the file.
    """

    saved: tuple[str, ...] = ()
    _running: Running | None = None

    def start(self) -> None:
        if self._running is not None:
            self._running[self.name] = self

    def unsaved(self) -> list[str]:
        """The attributes that a checkpoint does without, but that an exact copy needs."""
        return []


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
    """Each stage's saved attributes, by its name. Only tensors and plain values are read."""
    with Path(path).open("rb") as file:
        try:
            is_whole = ZipFile(file).testzip() is None  # torch writes checksums, and reads none
            file.seek(0)
            content = is_whole and torch.load(file, map_location="cpu", weights_only=True)
        except MemoryError:
            raise
        except Exception:  # neither reader says which errors a damaged file can cause
            content = None
    if not isinstance(content, dict) or content.get("format_version") != FORMAT_VERSION:
        raise GraphError(f"{path} is damaged, or is not a checkpoint of this program.")
    return content["stages"]


def write_checkpoint(path: str, stages: dict[str, Any]) -> None:
    """Replaces the file in one step, so that the last one stands until this one is whole."""
    content, draft = BytesIO(), Path(f"{path}.draft")
    # Writing to a file itself, torch would report a full disk or Ctrl-C as an error of its own.
    torch.save({"format_version": FORMAT_VERSION, "stages": stages}, content)
    try:
        with draft.open("wb") as file:
            file.write(content.getbuffer())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        draft.unlink(missing_ok=True)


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
            stages = {name: packed(stage) for name, stage in self.stages.items()}
            write_checkpoint(self.path, stages)

    def _restore(self, path: str, resume: bool) -> None:
        held = read_checkpoint(path)
        wanted = {name for name, stage in self.stages.items() if resume or "model" in stage.saved}
        if wanted - held.keys() or (resume and held.keys() - wanted):
            raise GraphError(f"{path} holds {sorted(held)}, but this agent has {sorted(wanted)}.")
        for name in wanted:
            _match_variant(self.stages[name], held[name], path)
            try:
                unpack(self.stages[name], held[name] if resume else {"model": held[name]["model"]})
            except (RuntimeError, ValueError) as error:
                reason = str(error).splitlines()[-1].strip()
                raise GraphError(f"The {name} in {path} does not fit this one: {reason}") from None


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


def packed(value: Any) -> Any:
    if isinstance(value, EachLearner):
        return packed(value[0]) if len(value) == 1 else [packed(each) for each in value]
    if hasattr(value, "state_dict"):
        return value.state_dict()
    if hasattr(value, "saved"):
        return {name: packed(getattr(value, name)) for name in value.saved}
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    return torch.from_numpy(value) if isinstance(value, np.ndarray) else value


def unpack(owner: Any, attributes: dict[str, Any]) -> None:
    if unknown := attributes.keys() - set(owner.saved):
        raise ValueError(f"{type(owner).__name__} has no {min(unknown)}")
    for name, value in attributes.items():
        present = getattr(owner, name)
        if isinstance(present, EachLearner):
            for each, own in zip(present, value if type(value) is list else [value], strict=True):
                unpack(each, own)
        elif isinstance(present, torch.optim.Optimizer):  # its settings are this run's own
            groups = present.state_dict()["param_groups"]
            present.load_state_dict(value | {"param_groups": groups})
        elif hasattr(present, "load_state_dict"):
            present.load_state_dict(value)
        elif isinstance(present, np.random.Generator):
            present.bit_generator.state = value
        elif hasattr(present, "saved"):
            unpack(present, value)
        elif isinstance(present, tuple) and value != present:
            raise ValueError(f"its {name} is {value}, not {present}")
        else:
            setattr(owner, name, value.numpy() if isinstance(value, torch.Tensor) else value)
