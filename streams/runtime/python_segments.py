"""The operators that take a Python call at each step: batch stages, Rx operators and logs."""

from contextlib import ExitStack
from math import isfinite
from typing import Any

import numpy as np
from reactivex.scheduler import ImmediateScheduler
from reactivex.subject import Subject

from streams.errors import GraphError
from streams.fields import Role
from streams.graph.binding import Binding, Slot
from streams.graph.episodes import LENGTH
from streams.graph.faults import can_diverge, watched
from streams.numerics.randomness import stream_key
from streams.runtime.field_store import FieldStore
from streams.runtime.hidden_state import HiddenState
from streams.runtime.interpreter import working_copy
from streams.runtime.log_buffers import LogBuffer, log_buffer, opened
from streams.saving.archive import plain_copy
from streams.stage import BatchStage
from streams.step import Step, per_run
from streams.table import SMALL_TABLE
from streams.tap import Tap


class OperatorCompleted(Exception):
    """An operator inside the loop, such as `take_while`, has completed."""


class BatchSegment:
    """Hands a batch stage its inputs as arrays, and publishes its outputs."""

    def __init__(self, binding: Binding, store: FieldStore, resources: ExitStack) -> None:
        self.binding, self.store, self._resources = binding, store, resources
        batch, slots = store.batch, list(binding.slots())
        state = store.state
        self.stage = stage = working_copy(binding, dict.fromkeys(binding.part._fields))
        vars(stage).update(binding.constants, t=0, run=batch.run, seed=batch.seed, _failed_runs=[])
        stage._stream_key = stream_key(batch.seed, binding.key).tolist()
        stage.random = BatchStage.generator(stage, batch.run)
        stage.runs_per_learner = batch.environments or len(batch.run)
        self._fields = fields = vars(stage)
        fields.setdefault("has_ended", np.zeros(len(batch.run), bool))
        if stage.pools_runs and LENGTH in state.places and len(batch.run) > 1:
            raise GraphError(
                f"{binding.key} learns from all its runs together, so they cannot end one by one. "
                "Give the loop steps= alone, or runs=1."
            )
        self._resets = stage._defines("reset")
        self._inputs: list[Any] = []
        drivers = {each.name: each for each in store.wiring.drivers()}
        self._single = [
            s.field.name for s in slots if s.key in drivers and not drivers[s.key].is_per_run()
        ]
        """The varying parameters that are one number for as long as the runs agree on it."""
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
        checked = [*watched(binding), *placed]
        self._checked_slots = [(slot, state.faults.diverged(binding, slot)) for slot in checked]
        self._first_arrays = {name: fields[name] for name, *_ in self._outputs}
        self._last_state: dict[str, Any] | Exception | None = None
        self._call(0, lambda: None)

    def start(self) -> int:
        self._resources.callback(self._close)
        before = self.stage._given = dict(self._fields)
        status = self._call(0, self.stage.start)
        self.stage._given = {n: v for n, v in before.items() if self._fields.get(n) is v}
        return status

    def _close(self) -> None:
        """`close` may release the stage's state, so the last event's is taken first."""
        try:
            if self.stage._defines("close"):
                self._last_state = self.saved()
        except Exception as error:  # it matters only if that event is saved
            self._last_state = error.with_traceback(None)
        finally:
            self.stage.close()

    def saved(self) -> dict[str, Any]:
        """A copy of the stage's generator, and of its `state_dict`."""
        if isinstance(self._last_state, Exception):
            raise self._last_state
        if self._last_state is not None:
            return self._last_state
        own = {}
        for name, value in self.stage.state_dict().items():
            try:
                own[name] = plain_copy(value)
            except TypeError as error:
                raise GraphError(
                    f"{self.binding.key} cannot be saved, because its {name} holds {error}. A "
                    "stage can give its state as plain data, with state_dict and load_state_dict."
                ) from None
        return {"own": own, "random": plain_copy(self.stage.random)}

    def restore(self, values: dict[str, np.ndarray], state: dict[str, Any] | None) -> None:
        """Gives the stage its own fields among `values`, and a state from `saved`."""
        for name, slot, *_ in self._outputs:
            if slot.key in values:
                if self._fields[name] is not self._first_arrays[name]:
                    self._fields[name] = np.empty_like(self._first_arrays[name])
                self._fields[name][...] = values[slot.key]
        if state is not None:
            self.stage.load_state_dict(state["own"])
            if "random" in state:
                self.stage.random.bit_generator.state = state["random"].bit_generator.state

    def reset(self, t: int, starting: np.ndarray) -> int:
        return self._call(t, self.stage.reset, starting) if self._resets else 0

    def step(self, t: int) -> int:
        return self._call(t, self.stage.step)

    def _call(self, t: int, hook: Any, *arguments: Any) -> int:
        fields, store = self._fields, self.store
        fields["t"] = t
        if store.ended is not None and "has_ended" not in self.binding.members:
            fields["has_ended"] = store.ended
        for name, key, column, kind in self._inputs:
            if column is not None:
                fields[name] = value = column.astype(kind)
                value.setflags(False)
            elif (found := store.find(key)) is not None:
                fields[name] = found
        for name in self._single:
            if (fields[name] == fields[name][0]).all():
                fields[name] = fields[name][0, ...]
        hook(*arguments)
        store.state.release()
        for name, slot, column, first in self._outputs:
            # The array that the stage began with is known to fit, however it has been filled.
            if fields[name] is first is not None and store.ended is None:
                column[...] = first
            else:
                store.assign(slot.key, self._checked(slot, fields[name]))
        status = 0
        while self.stage._failed_runs:
            runs, reason = self.stage._failed_runs.pop(0)
            status |= store.state.flag(runs, t, store.state.faults.reported(self.binding, reason))
        for slot, _ in self._checked_slots:
            values = fields[slot.field.name]
            if not isfinite(np.vdot(values, values)):  # a quick first look
                return status | store.state.flag_divergence(self._checked_slots, t, store.find)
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
    def __init__(self, position: int, store: FieldStore) -> None:
        self.store, self.view = store, store.view(position)

    def start(self) -> int:
        return 0

    def reset(self, t: int, starting: np.ndarray) -> int:
        return 0


class LogSegment(_EventDriven):
    """A log whose fields are known only at the first step, since an Rx operator may add some."""

    def __init__(
        self,
        tap: Tap,
        position: int,
        store: FieldStore,
        resources: ExitStack,
        unopened: list[LogBuffer],
    ) -> None:
        super().__init__(position, store)
        self._tap, self._unopened = tap, unopened
        self._buffer: LogBuffer | None = None
        resources.push(self._finish)

    def _finish(self, failure: Any, *_: Any) -> None:
        """A resumed loop may have no step left. Its log then ends with no new rows."""
        if failure is None and self._buffer is None and self.store.batch.resumed.steps:
            with opened(self._tap, self.store.batch):
                pass

    def step(self, t: int) -> int:
        event = self.store.event(self.view, t)
        if self._buffer is None:
            shapes = {name: event[name].shape[1:] for name in event.fields}
            names = self._tap.choose(dict.fromkeys(event._names(), ()) | shapes)
            places = self.store.state.places
            are_small = all(n in self.view[0] and places[n].cells <= SMALL_TABLE for n in names)
            may_wait = are_small and not (self.store.upstream or self.store.batch.debug)
            self._buffer = log_buffer(self._tap, names, self.store.state, buffered=may_wait)
            self._unopened.append(self._buffer)
        self._buffer.take(event)
        return 0


class RxSegment(_EventDriven):
    """Pushes each event through an Rx operator, and takes the answer from a mailbox.

    Feeding the answer back through a `Subject` instead would recurse at every step.
    """

    def __init__(
        self, operator: Any, position: int, store: FieldStore, resources: ExitStack
    ) -> None:
        super().__init__(position, store)
        self.has_completed = False
        place = store.wiring.place_of(position) + 1
        self._label = f"The Rx operator at position {place}"
        self.function = HiddenState(operator, place)
        self._subject: Subject[Step] = Subject()
        self._mailbox: list[Any] = []
        self._endings: list[Exception] = []
        subscription = operator(self._subject).subscribe(
            self._mailbox.append,
            self._endings.append,
            lambda: self._endings.append(OperatorCompleted()),
            scheduler=ImmediateScheduler(),
        )
        closing = resources.enter_context(ExitStack())
        closing.callback(subscription.dispose)
        closing.push(self._complete)
        closing.callback(self.function.close)

    def _complete(self, failure: Any, *_: Any) -> None:
        if failure is None:
            self._subject.on_completed()
            if self._endings and not isinstance(self._endings[0], OperatorCompleted):
                raise self._endings[0]

    def step(self, t: int) -> int:
        event = self.store.event(self.view, t)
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
            self.store.assign(name, value)
        return 0

    def _irregular(self, t: int) -> None:
        if self._endings:
            if self._mailbox and isinstance(self._endings[0], OperatorCompleted):
                self.has_completed = True
            else:
                raise self._endings[0]
        if len(self._mailbox) != 1:
            fault = "repeated" if self._mailbox else "dropped or delayed"
            raise GraphError(
                f"{self._label} of the loop {fault} the event of step {t}. Inside the loop each "
                "event must give exactly one; move the operator to .pipe(...) after it."
            )
