"""Applies the values that Observables give to parameters, between steps, and records them."""

from collections import deque
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from threading import Thread
from typing import Any

import numpy as np
import reactivex
from reactivex import Observable
from reactivex.disposable import CompositeDisposable

from streams.errors import GraphError
from streams.graph.drivers import Driver
from streams.parameter_list import uneven
from streams.runtime.field_store import FieldStore
from streams.saving.checkpoint import Checkpoint
from streams.step import Change
from streams.varying import Replayed


class Listener(CompositeDisposable):
    """Subscribes to the Observables that set a graph's parameters, until it is disposed of.

    They may emit on any thread. Their values, and their errors, wait in a queue for each parameter.
    """

    def __init__(self, operators: Iterable[Any]) -> None:
        super().__init__()
        self.queues: dict[str, deque[Any]] = {}
        for each in uneven(operators):
            if each.is_observed:
                queue = self.queues.setdefault(each.name, deque())
                # On this thread RxPY would put off the values that `of` or `start_with` has ready.
                thread = Thread(target=self._listen, args=(each.setting.source, queue), daemon=True)
                thread.start()
                thread.join()

    def _listen(self, source: Observable[Any], queue: deque[Any]) -> None:
        try:
            self.add(source.subscribe(lambda value: queue.append(deepcopy(value)), queue.append))
        except Exception as error:
            queue.append(error)


def listening(
    operators: Iterable[Any], events: Callable[[Any], Observable[Any]]
) -> Observable[Any]:
    """The `events(listener)` of a graph that listens from the moment of each subscription."""
    if any(each.is_observed for each in uneven(operators)):
        return reactivex.using(lambda: Listener(operators), events)
    return events(None)


class Steering:
    """Sets the parameters whose values come from outside: from the `listener`, or from a record.

    A loop that resumes from `saved` continues its record. If runs go back to an earlier step (see
    `Waking`), they get the recorded values, and new values wait for the saved step.
    """

    def __init__(
        self,
        drivers: list[Driver],
        fields: FieldStore,
        listener: Listener,
        saved: Checkpoint | None,
    ) -> None:
        self._drivers, self._fields, self._queues = drivers, fields, listener.queues
        names = [each.name for each in drivers]
        earlier = [Change(*each) for each in saved.changes if each[1] in names] if saved else []
        self._record = earlier
        self._recorded_until = {each.parameter: saved.steps for each in earlier if saved}
        self._planned: dict[str, deque[tuple[int, Any]]] = {}
        for driver in drivers:
            name, varying = driver.name, driver.varying
            history = [(t, value) for t, parameter, value in earlier if parameter == name]
            if saved and name in saved and not history:  # it was a schedule, or followed a field
                history = [(0, saved[name])]
            self._planned[name] = deque(
                varying.changes if isinstance(varying, Replayed) else history
            )
        self._present: dict[str, np.ndarray] = {}

    def apply(self, t: int, stop: int) -> int:
        """Sets the values that are due at step `t`. Returns how far the runs may go to `stop`."""
        for driver in self._drivers:
            name, is_first = driver.name, driver.name not in self._present
            queue, planned = self._queues.get(name, deque()), self._planned[name]
            new_from, values, is_new = self._recorded_until.get(name, 0), [], False
            while planned and planned[0][0] <= t:
                since, value = planned.popleft()
                values, is_new = [value], since >= new_from
                if is_first and not t:
                    break  # `start` saw only the first value, even if another came before step 0
            if queue and t >= new_from:
                values, is_new = [queue.popleft() for _ in range(len(queue))], True
            if is_first and not values:
                values, is_new = [self._first_value(driver)], True
            for value in values:
                self._present[name] = numbers = self._checked(driver, value, t)
            if values:
                self._write(name)
            if is_new:
                self._record.append(Change(t, name, numbers if numbers.ndim else numbers.item()))
            if is_new or is_first:
                changes = self._record, len(self._record)
                self._fields.batch = replace(self._fields.batch, changes=changes)
            stop = min(stop, planned[0][0]) if planned else stop
            stop = min(stop, new_from) if t < new_from else stop
        return stop

    def refresh(self) -> None:
        """Gives the present values to the runs that have just gone on again."""
        for name in self._present:
            self._write(name)

    def _write(self, name: str) -> None:
        self._fields.assign(name, np.broadcast_to(self._present[name], len(self._fields.batch.run)))

    def _first_value(self, driver: Driver) -> Any:
        if driver.declared.default is None:
            raise GraphError(
                f"{driver.name} has no default, and its Observable has not given a value yet. "
                "Use a BehaviorSubject, or add ops.start_with(value)."
            )
        return driver.declared.default

    def _checked(self, driver: Driver, value: Any, t: int) -> np.ndarray:
        if isinstance(value, Exception):
            value.add_note(f"It came from the Observable that sets {driver.name}, at step {t}.")
            raise value
        label, runs = f"At step {t}, {driver.name}", len(self._fields.batch.run)
        numbers = self._fields.batch.repeated(label, driver.declared.numbers(label, value))
        if numbers.ndim and driver.is_shared():
            raise GraphError(f"{label} got several values, but for_all_runs takes one number.")
        if numbers.ndim and len(numbers) != runs:
            raise GraphError(
                f"{label} got {len(numbers)} values for {runs} runs. "
                "Give one number, or one for each run."
            )
        return numbers
