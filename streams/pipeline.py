"""Stages as operators on any Observable."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from threading import RLock
from typing import Any

from reactivex import Observable, abc
from reactivex.disposable import CompositeDisposable, Disposable

from streams.drawing import Graph
from streams.errors import GraphError
from streams.layout import Layout
from streams.records import Records
from streams.simulation import Simulation
from streams.stage import Operator
from streams.step import Step, per_run
from streams.wiring import Wiring, count_runs


class Pipeline(Graph, Observable[Step]):
    """Stages and logs that follow a source. Neighbours share one kernel call per event."""

    def __init__(self, source: Observable[Any], operators: Sequence[Any]) -> None:
        super().__init__()
        self.source, self.operators = source, tuple(operators)

    def extended(self, operator: Operator) -> Observable[Step]:
        return Pipeline(self.source, [*self.operators, operator])

    def _heading(self) -> tuple[str, list[str]]:
        return f"{self.source!r}.pipe" if isinstance(self.source, Graph) else "source.pipe", []

    def _subscribe_core(
        self, observer: abc.ObserverBase[Step], scheduler: abc.SchedulerBase | None = None
    ) -> abc.DisposableBase:
        follower = _Follower(self.operators, observer)
        subscription = self.source.subscribe(follower, scheduler=scheduler)
        return CompositeDisposable(subscription, Disposable(follower.close))


class _Follower(abc.ObserverBase[Any]):
    """Wires the stages when the first event shows which fields the source has."""

    def __init__(self, operators: Sequence[Any], observer: abc.ObserverBase[Step]) -> None:
        self._operators, self._observer = operators, observer
        self._records = Records(count_runs(operators))
        self._resources, self._lock, self._closed = ExitStack(), RLock(), False
        self._simulation: Simulation | None = None

    def on_next(self, value: Any) -> None:
        try:
            with self._lock:
                if self._closed:
                    return
                event = self._follow(
                    value if isinstance(value, Step) else self._records.step(value)
                )
        except Exception as error:
            self.on_error(error)
            return
        try:
            self._observer.on_next(event)
        except BaseException:  # a subscriber's exception reaches neither on_error nor dispose
            self.close()
            raise

    def _follow(self, event: Step) -> Step:
        ids = self._records.batch.run
        if len(event.run) == 1 < len(ids):  # one series, many settings
            held = {n: per_run(n, event[n].repeat(len(ids), 0), len(ids)) for n in event.fields}
            event = Step(event.t, replace(event._batch, run=ids), held)
        if self._simulation is None:
            count_runs(self._operators, len(event.run))
            wiring = Wiring(self._operators, event._batch.sizes, event)
            batch = replace(event._batch, sizes=wiring.sizes)
            layout = Layout(wiring, len(event.run), batch.workers)
            self._simulation = Simulation(wiring, layout, batch, self._resources, event)
        known = self._simulation.batch.run
        if event.run is not known and event.run.tolist() != known.tolist():
            raise GraphError("A stage follows one batch of runs, but its source has changed runs.")
        self._simulation.follow(event)
        return self._simulation.finished()

    def on_error(self, error: Exception) -> None:
        try:
            self.close()
        except Exception as second:
            error.add_note(f"Closing the logs also failed: {second}")
        self._observer.on_error(error)

    def on_completed(self) -> None:
        try:
            self.close()
        except Exception as error:
            self.on_error(error)
        else:
            self._observer.on_completed()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._resources.close()


def extend(source: Observable[Any], operator: Operator) -> Observable[Step]:
    """`source` followed by `operator`, fused with it if the source is the engine's own."""
    if not isinstance(source, Observable):
        raise GraphError(f"{operator!r} is an Rx operator: give it an Observable, or use pipe().")
    return source.extended(operator) if isinstance(source, Graph) else Pipeline(source, [operator])
