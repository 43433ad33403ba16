"""Makes a checkpoint of a running loop from one of its events."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.graph.wiring import Wiring
from streams.runtime.field_store import View
from streams.runtime.log_buffers import LogBuffer
from streams.runtime.python_segments import BatchSegment, RxSegment
from streams.runtime.state import Snapshot
from streams.saving import inventory
from streams.saving.archive import plain_copy
from streams.saving.checkpoint import Checkpoint
from streams.step import Step
from streams.tap import Tap


class Saver:
    """Makes checkpoints. `final` lists the fields that an event shows after a whole step."""

    def __init__(self, wiring: Wiring, final: View, segments: Sequence[Any]) -> None:
        self._wiring, self._final = wiring, final
        self._batch_stages = [each for each in segments if isinstance(each, BatchSegment)]
        self._functions = [each.function for each in segments if isinstance(each, RxSegment)]
        self.buffers = weakref.WeakSet[LogBuffer]()

    def __call__(self, event: Step, snapshot: Snapshot, copy: bool) -> Checkpoint:
        """Without `copy`, the checkpoint is good only until the loop takes another step."""
        if event._offered is not self._final[0]:
            raise GraphError(
                "An operator inside the loop sees a step that is only partly done, which cannot be "
                "saved. Move it after the loop: closed_loop(...).pipe(ops.do_action(...))."
            )
        logs = self._logs(event, snapshot)
        if event._parent is not None:
            require_no_piped_state(self._wiring)
            saved = event._parent._checkpoint(copy)
            return replace(saved, logs=saved.logs + logs)
        inventory.require_memoryless_operators(self._wiring)
        for function in self._functions:
            function.require_none()
        state, is_past = snapshot.state, snapshot.kept is not None
        own = [name for name in state.places if name.startswith(".")]
        stored = [name for name in self._wiring.ports if name in state.places] + own
        if is_past and (self._batch_stages or not snapshot.has(stored)):
            raise GraphError(
                f"The loop has gone on since step {event.t}, and keeps neither large private "
                "tables nor batch stages with its past events. Save the event as it passes, as in "
                "ops.do_action(lambda step: step.save(path))."
            )
        return Checkpoint(
            steps=event.t + 1,
            seed=event._batch.seed,
            run=event.run,
            fields={name: snapshot.read(name, copy) for name in stored} | _held(event),
            stages=inventory.required_stages(self._wiring),
            attributes={each.binding.key: each.saved() for each in self._batch_stages},
            first_settings=inventory.first_settings(self._wiring, len(event.run)),
            reasons=state.faults.reasons,
            logs=logs,
            changes=[(t, name, value) for t, name, value in event.parameter_changes],
        )

    def _logs(self, event: Step, snapshot: Snapshot) -> list[tuple[str, Any]]:
        """The logs get their waiting rows first, so that a kill leaves no gap before the save."""
        for buffer in self.buffers if snapshot.kept is None else ():
            buffer.catch_up(event.t + 1)
        taps = [node for node in self._wiring.nodes if isinstance(node, Tap)]
        for tap in taps:
            tap.flush()
        states = [(type(tap).__name__, tap.state_dict()) for tap in taps]
        return [(kind, plain_copy(state)) for kind, state in states if state is not None]


def _held(event: Step) -> dict[str, np.ndarray]:
    """The fields of batch stages, and the numbers that Rx operators have added in this step."""
    return {name: values for name, values in event._held.items() if not values.dtype.hasobject}


def require_no_piped_state(wiring: Wiring) -> None:
    """Refuses stages that follow a source without being part of its loop."""
    for name in inventory.stateful_stages(wiring):
        raise GraphError(
            f"{name} follows its source from outside a loop, so its state cannot be saved or "
            "resumed. Put it inside closed_loop(...)."
        )
