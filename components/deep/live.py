"""A signal that is fed one transition at a time, and can be copied with all it has learned."""

from copy import copy, deepcopy
from typing import Any

import numpy as np
from reactivex import abc
from reactivex.subject import Subject

from components.deep.checkpoints import Checkpoint, Running, Stateful, Unsettle
from components.deep.observations import as_transitions
from streams import BatchStage, GraphError, Step, unpacked

Memory = tuple[dict[str, Any], np.random.Generator]
"""A stage's `state_dict`, and its generator."""


class LiveSignal:
    """A signal as a function: call it with a `transition`, and it returns the curiosity.

    It keeps what it has learned, even if it is called again after `close`.
    """

    def __init__(self, signal: Any, shape: tuple[int, ...], actions: int, seed: int) -> None:
        self._settings = shape, actions, seed
        # Each is copied, so that two wrappers that were given one signal share nothing.
        self._stages = [copy(each) for each in deepcopy(list(unpacked(signal)))]
        self._kept = [each for each in self._stages if isinstance(each, Stateful)]
        for stage in self._kept:
            if stage._running is None:
                stage._running = Running()
        self._recalled: list[Memory] = []
        self._subscription: abc.DisposableBase | None = None

    def __call__(self, transition: dict[str, Any]) -> float:
        if self._subscription is None:
            recall = Recall()
            recall.stages, recall.memories = self._kept, deepcopy(self._memories())
            self._transitions: Subject[dict[str, Any]] = Subject()
            self._answers: list[Step] = []
            operators = [as_transitions(*self._settings), *self._stages, recall]
            stream = self._transitions.pipe(*operators)
            self._subscription = stream.subscribe(self._answers.append)
        self._transitions.on_next(transition)
        if not self._answers:
            raise GraphError("The signal gave no curiosity for this step. Has it failed earlier?")
        return self._answers.pop().curiosity.item()

    def close(self) -> None:
        if self._subscription:
            self._subscription.dispose()
        self._subscription = None

    def _memories(self) -> list[Memory]:
        if not hasattr(self, "_answers"):
            return self._recalled
        for stage in self._stages:
            if not isinstance(stage, Stateful | Checkpoint | Unsettle):
                raise GraphError(
                    f"{stage!r:.60} is not a deep signal, so what it has learned cannot be copied, "
                    "or used again after close()."
                )
        working = [_working(stage) for stage in self._kept]
        return [(each.state_dict(), each.random) for each in working]

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: vars(self)[name] for name in ("_settings", "_stages", "_kept")}
        return kept | {"_recalled": deepcopy(self._memories()), "_subscription": None}


class Recall(BatchStage):
    """Stands after the stages, and restores each one's saved state when the stream starts."""

    stages: list[Stateful]
    memories: list[Memory]

    def start(self) -> None:
        for stage, (state, random) in zip(self.stages, self.memories, strict=False):
            _working(stage).load_state_dict(state)
            _working(stage).random.bit_generator.state = random.bit_generator.state

    def step(self) -> None:
        pass


def _working(stage: Any) -> Stateful:
    """The copy of the stage that the stream steps."""
    return stage._running[stage.name]
