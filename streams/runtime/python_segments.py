"""The operators that take a Python call at each step: batch stages, Rx operators and logs."""

from collections.abc import Callable
from contextlib import ExitStack
from hashlib import sha256
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np
from reactivex.scheduler import ImmediateScheduler
from reactivex.subject import Subject

from streams.errors import GraphError
from streams.fields import Role
from streams.graph.binding import Binding, Slot
from streams.graph.faults import can_diverge, diverges, watched
from streams.numerics.randomness import stream_key
from streams.runtime.interpreter import working_copy
from streams.runtime.log_buffers import EventLog, LogBuffer
from streams.step import Step, per_run
from streams.tap import Tap

if TYPE_CHECKING:
    from streams.runtime.simulation import Simulation


class Finished(Exception):
    """An operator inside the loop, such as `take_while`, has completed."""


class BatchSegment:
    """Hands a batch stage its inputs as arrays, and publishes its outputs."""

    def __init__(self, binding: Binding, simulation: "Simulation") -> None:
        self.binding, self.simulation = binding, simulation
        batch, slots = simulation.batch, list(binding.slots())
        state = simulation.state
        self.stage = stage = working_copy(binding, dict.fromkeys(binding.part._fields))
        ids = int.from_bytes(sha256(batch.run.tobytes()).digest())
        random = np.random.default_rng([*stream_key(batch.seed, binding.key).tolist(), ids])
        vars(stage).update(binding.constants, t=0, run=batch.run, seed=batch.seed, random=random)
        self._fields = fields = vars(stage)
        self._resets = stage._defines("reset")
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        for slot in slots:
            name, column = slot.field.name, state.column(slot.key)
            if slot.role in (Role.PARAMETER, Role.DATA):
                fields[name] = slot.value
                continue
            fields[name] = np.full((len(batch.run), *slot.shape), slot.start, slot.kind)
            if slot.writable:
                self._outputs.append((name, slot, column, None if column is None else fields[name]))
            else:
                kind = None if column is None else np.dtype(state.places[slot.key].kind)
                self._inputs.append((name, slot.key, column, kind))
        placed = [s for s in slots if s.shape and s.key in state.places and can_diverge(s)]
        self._watched = [
            (slot.field.name, slot, state.faults.diverged(binding, slot))
            for slot in (*watched(binding), *placed)
        ]
        self._call(0, lambda: None)

    def start(self) -> int:
        self.simulation.resources.callback(self.stage.close)
        return self._call(0, self.stage.start)

    def reset(self, t: int, starting: np.ndarray) -> int:
        return self._call(t, self.stage.reset, starting) if self._resets else 0

    def step(self, t: int) -> int:
        return self._call(t, self.stage.step)

    def _call(self, t: int, hook: Any, *arguments: Any) -> int:
        fields, simulation, status = self._fields, self.simulation, 0
        fields["t"] = t
        for name, key, column, kind in self._inputs:
            if column is not None:
                fields[name] = value = column.astype(kind)
                value.setflags(False)
            elif (found := simulation.find(key)) is not None:
                fields[name] = found
        hook(*arguments)
        simulation.state.release()
        for name, slot, column, first in self._outputs:
            # The array that the stage began with is known to fit, however it has been filled.
            if fields[name] is first is not None:
                column[...] = first
            else:
                simulation.assign(slot.key, self._checked(slot, fields[name]))
        for name, slot, code in self._watched:
            if not isfinite(np.vdot(fields[name], fields[name])):
                failed = diverges(slot, simulation.find(slot.key))
                status |= simulation.state.flag(failed, t, code)
        return status

    def _checked(self, slot: Slot, given: Any) -> np.ndarray:
        value = per_run(slot.key, given, len(self.stage.run))
        if value.dtype != slot.kind and np.can_cast(value.dtype, slot.kind, "same_kind"):
            value = value.astype(slot.kind)
            value.setflags(write=False)
        if value.shape[1:] != slot.shape or value.dtype != slot.kind:
            raise GraphError(
                f"{self.binding.key} must set {slot.field.name} to {slot.kind.__name__} of "
                f"shape {(len(value), *slot.shape)}, not {value.dtype} of {value.shape}."
            )
        return value


class _EventDriven:
    def __init__(self, position: int, simulation: "Simulation") -> None:
        self.simulation, self.view = simulation, simulation.view(position)

    def start(self) -> int:
        return 0

    def reset(self, t: int, starting: np.ndarray) -> int:
        return 0


class LogSegment(_EventDriven):
    """A log whose fields are known only at the first step, since an Rx operator may add some."""

    def __init__(self, tap: Tap, position: int, simulation: "Simulation") -> None:
        super().__init__(position, simulation)
        self._tap = tap
        self._take: Callable[[int], object] | None = None

    def step(self, t: int) -> int:
        self._take = self._take or self._prepare(self.simulation.event(self.view, t))
        self._take(t)
        return 0

    def _prepare(self, first: Step) -> Callable[[int], object]:
        tap, simulation = self._tap, self.simulation
        shapes = {name: first[name].shape[1:] for name in first.fields}
        names = tap.choose(dict.fromkeys(first._names(), ()) | shapes)
        if simulation.can_fuse and self.view[0].keys() >= set(names):
            buffer = LogBuffer(tap, names, simulation.state)
            log = simulation.fuse([buffer])
            simulation.unopened.append(buffer)
            return lambda t: log.advance(t, t + 1, 1)
        recorder = EventLog(tap, names, first.run)
        simulation.unopened.append(recorder)
        return lambda t: recorder.take(simulation.event(self.view, t))


class RxSegment(_EventDriven):
    """Pushes each event through an Rx operator, and takes the answer from a mailbox.

    Feeding the answer back through a `Subject` instead would recurse at every step.
    """

    def __init__(self, operator: Any, position: int, simulation: "Simulation") -> None:
        super().__init__(position, simulation)
        self._label = f"The Rx operator at position {position - simulation.wiring.carried + 1}"
        self._subject: Subject[Step] = Subject()
        self._mailbox: list[Any] = []
        self._endings: list[Exception] = []
        subscription = operator(self._subject).subscribe(
            self._mailbox.append,
            self._endings.append,
            lambda: self._endings.append(Finished()),
            scheduler=ImmediateScheduler(),
        )
        closing = simulation.resources.enter_context(ExitStack())
        closing.callback(subscription.dispose)
        closing.push(self._complete)

    def _complete(self, failure: Any, *_: Any) -> None:
        if failure is None:
            self._subject.on_completed()
            if self._endings and not isinstance(self._endings[0], Finished):
                raise self._endings[0]

    def step(self, t: int) -> int:
        event = self.simulation.event(self.view, t)
        self._subject.on_next(event)
        if len(self._mailbox) != 1 or self._endings:
            self._irregular(t)
        answer = self._mailbox.pop()
        if answer is event:
            return 0
        if not isinstance(answer, Step) or answer.t != event.t:
            raise GraphError(
                f"{self._label} of the loop must pass on the step that it was given, or its "
                f"replace(...), but at step {t} gave {answer!r:.60}."
            )
        changes = [(name, answer[name]) for name in answer._names(since=event)]
        del event, answer  # a snapshot that is still held would be copied
        for name, value in changes:
            self.simulation.assign(name, value)
        return 0

    def _irregular(self, t: int) -> None:
        if self._endings:
            if self._mailbox and isinstance(self._endings[0], Finished):
                self.simulation.finishing = True
            else:
                raise self._endings[0]
        if len(self._mailbox) != 1:
            fault = "repeated" if self._mailbox else "dropped or delayed"
            raise GraphError(
                f"{self._label} of the loop {fault} the event of step {t}. Inside the loop each "
                "event must give exactly one; move the operator to .pipe(...) after it."
            )
