"""The operators that take a Python call at each step: batch stages, Rx operators and logs."""

from contextlib import ExitStack
from hashlib import sha256
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np
from reactivex.scheduler import ImmediateScheduler
from reactivex.subject import Subject

from streams.binding import Binding, Slot
from streams.errors import GraphError
from streams.faults import watched
from streams.fields import Role
from streams.interpreter import working_copy
from streams.randomness import stream_key
from streams.recorder import EventRecorder
from streams.step import Step, per_run
from streams.tap import Tap

if TYPE_CHECKING:
    from streams.simulation import Simulation


class Finished(Exception):
    """An operator inside the loop, such as `take_while`, has completed."""


class Batched:
    """Hands a batch stage its inputs as arrays, and publishes its outputs."""

    def __init__(self, binding: Binding, simulation: "Simulation") -> None:
        self.binding, self.simulation = binding, simulation
        batch, slots = simulation.batch, list(binding.slots())
        state = simulation.state
        self.stage = stage = working_copy(binding, dict.fromkeys(binding.part._fields))
        ids = int.from_bytes(sha256(batch.run.tobytes()).digest())
        random = np.random.default_rng([*stream_key(batch.seed, binding.key).tolist(), ids])
        vars(stage).update(binding.constants, t=0, run=batch.run, seed=batch.seed, random=random)
        for slot in slots:
            value = slot.value
            if slot.role not in (Role.PARAMETER, Role.DATA):
                value = np.full((len(batch.run), *slot.shape), value or 0, slot.kind)
            setattr(stage, slot.field.name, value)
        self._fields = fields = vars(stage)
        self._resets = stage._defines("reset")
        codes = {slot: state.faults.diverged(binding, slot) for slot in watched(binding)}
        self._inputs = [
            (s.field.name, s.key, state.column(s.key) if s.kind in (int, float) else None)
            for s in slots
            if s.role is Role.READS
        ]
        self._outputs = [
            (s.field.name, s, state.column(s.key), fields[s.field.name], codes.get(s))
            for s in slots
            if s.writable
        ]
        self._publish()

    def start(self) -> bool:
        self.simulation.resources.callback(self.stage.close)
        return self._call(0, self.stage.start)

    def reset(self, t: int, starting: np.ndarray) -> bool:
        return self._resets and self._call(t, self.stage.reset, starting)

    def step(self, t: int) -> bool:
        return self._call(t, self.stage.step)

    def _call(self, t: int, hook: Any, *arguments: Any) -> bool:
        fields = self._fields
        fields["t"] = t
        for name, key, column in self._inputs:
            if column is not None:
                fields[name] = column.copy()
                fields[name].setflags(False)
            elif (found := self.simulation.find(key)) is not None:
                fields[name] = found
        hook(*arguments)
        return self._publish()

    def _publish(self) -> bool:
        fields, failed = self._fields, False
        self.simulation.state.release()
        for name, slot, column, first, code in self._outputs:
            value = fields[name]
            # The array that the stage began with is known to fit, however it has been filled.
            if value is first and column is not None:
                column[...] = value
            else:
                value = self._checked(slot, value)
                self.simulation.assign(slot.key, value)
            if code and not isfinite(value.dot(value)):
                failed |= self.simulation.state.flag(~np.isfinite(value), self.simulation.t, code)
        return failed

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

    def start(self) -> None:
        pass

    def reset(self, t: int, starting: np.ndarray) -> None:
        pass


class Logged(_EventDriven):
    def __init__(self, tap: Tap, position: int, simulation: "Simulation") -> None:
        super().__init__(position, simulation)
        self._recorder = EventRecorder(tap, simulation.resources)

    def step(self, t: int) -> None:
        self._recorder.take(self.simulation.event(self.view))


class Mailed(_EventDriven):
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

    def step(self, t: int) -> None:
        event = self.simulation.event(self.view)
        self._subject.on_next(event)
        if len(self._mailbox) != 1 or self._endings:
            self._irregular(t)
        answer = self._mailbox.pop()
        if answer is event:
            return
        if not isinstance(answer, Step) or answer.t != event.t:
            raise GraphError(
                f"{self._label} of the loop must pass on the step that it was given, or its "
                f"replace(...), but at step {t} gave {answer!r:.60}."
            )
        changes = [(name, answer[name]) for name in answer._names(since=event)]
        del event, answer  # a snapshot that is still held would be copied
        for name, value in changes:
            self.simulation.assign(name, value)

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
