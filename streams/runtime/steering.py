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
from streams.parameter_list import parameters
from streams.runtime.field_store import FieldStore
from streams.step import Change
from streams.varying import Replayed


class Listener(CompositeDisposable):
    """Subscribes to the Observables that set a graph's parameters, until it is disposed of.

    They may emit on any thread. Their values, and their errors, wait in a queue for each parameter.
    """

    def __init__(self, operators: Iterable[Any]) -> None:
        super().__init__()
        self.queues: dict[str, deque[Any]] = {}
        for each in parameters(operators):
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
    if any(each.is_observed for each in parameters(operators)):
        return reactivex.using(lambda: Listener(operators), events)
    return events(None)


class Steering:
    """Sets the parameters whose values come from outside: from the `listener`, or from a record."""

    def __init__(self, drivers: list[Driver], fields: FieldStore, listener: Listener) -> None:
        self._drivers, self._fields, self._queues = drivers, fields, listener.queues
        self._planned = {
            each.name: deque(each.varying.changes if isinstance(each.varying, Replayed) else ())
            for each in drivers
        }
        self._record: list[Change] = []
        self._has_begun = False

    def apply(self, t: int, stop: int) -> int:
        """Sets the values that are due at step `t`. Returns how far the runs may go to `stop`."""
        for driver in self._drivers:
            queue, planned = self._queues.get(driver.name, deque()), self._planned[driver.name]
            values = [queue.popleft() for _ in range(len(queue))]
            while planned and planned[0][0] <= t:
                values.append(planned.popleft()[1])
                if not (t or self._has_begun):
                    break  # `start` saw only the first value, even if another came before step 0
            if not (values or self._has_begun):
                values = [self._first_value(driver)]
            if checked := [self._checked(driver, value, t) for value in values]:
                self._set(driver.name, checked[-1], t)
            stop = min(stop, planned[0][0]) if planned else stop
        self._has_begun = True
        return stop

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
        numbers = driver.declared.numbers(label, value)
        if numbers.ndim and len(numbers) != runs:
            raise GraphError(
                f"{label} got {len(numbers)} values for {runs} runs. "
                "Give one number, or one for each run."
            )
        return numbers

    def _set(self, name: str, numbers: np.ndarray, t: int) -> None:
        fields = self._fields
        values, homes = np.broadcast_to(numbers, len(fields.batch.run)), fields.state.homes
        if homes is not None:  # runs that go on may lie in the lanes of runs that have ended
            values = values.take(homes[: len(values)], mode="clip")
        fields.state.write(name, values)  # to every run, as one that rests now may go on later
        self._record.append(Change(t, name, numbers if numbers.ndim else numbers.item()))
        fields.batch = replace(fields.batch, changes=(self._record, len(self._record)))
