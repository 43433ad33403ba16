"""Stages as operators on any Observable."""

from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from sys import maxsize
from threading import RLock
from typing import Any

import numpy as np
from reactivex import Observable, abc
from reactivex.disposable import CompositeDisposable, Disposable

from streams.errors import GraphError, refuse_old_rx
from streams.fields import Role
from streams.graph.drawing import Chain
from streams.graph.episodes import RUN_ENDED
from streams.graph.layout import Layout
from streams.graph.suiting import suited
from streams.graph.wiring import Wiring
from streams.parameter_list import count_runs, for_each_run
from streams.plain_values import Rows, StepMaker
from streams.runtime.blocks import BlockPlayer
from streams.runtime.following import Following
from streams.runtime.saver import require_no_piped_state
from streams.runtime.simulation import Simulation
from streams.runtime.steering import Listener
from streams.stage import Declared, Operator, attach, ports
from streams.step import Batch, Step, per_run


class Pipeline(Chain, Observable[Step]):
    """Stages and logs that follow a source. Neighbours share one kernel call per event."""

    def __init__(self, source: Observable[Any], operators: Sequence[Any]) -> None:
        super().__init__()
        self.source, self.operators = source, tuple(operators)

    def followed_by(self, operators: Sequence[Operator]) -> Observable[Step]:
        return attach(self.source, [*self.operators, *operators])

    def _heading(self) -> tuple[str, list[str]]:
        return f"{self.source!r}.pipe" if isinstance(self.source, Chain) else "source.pipe", []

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
        self._records = StepMaker(runs=1, seed=0, labels={}, sizes={})
        self._blocks: BlockPlayer | None = None
        self._ids = np.arange(0)
        self._resources, self._lock, self._closed = ExitStack(), RLock(), False
        self._simulation: Following | None = None
        self._known_steps = maxsize
        self._listener = Listener(operators)  # now, as a value may come before the first event
        self._resources.callback(self._listener.dispose)
        self._ends_runs = any(RUN_ENDED in ports(each, Role.WRITES) for each in operators)

    def on_next(self, value: Any) -> None:
        try:
            with self._lock:
                if self._closed:
                    return
                event = self._take(value)
        except Exception as error:
            self.on_error(error)
            return
        try:
            if event is not None:
                self._observer.on_next(event)
                if self._ends_runs and self._simulation and self._simulation.is_over:
                    self.on_completed()
        except BaseException:  # a subscriber's exception reaches neither on_error nor dispose
            self.close()
            raise

    def _take(self, value: Any) -> Step | None:
        """Steps the stages through an event or a block of events, and returns the last step."""
        event = value if isinstance(value, Step) else self._records.step(value)
        if event is None:
            return None
        if self._simulation is None:
            self._operators = for_each_run(self._operators, event._batch)
            self._ids = per_run("", np.arange(runs := count_runs(self._operators)), runs)
            if isinstance(event, Rows):
                _require_unambiguous(value, event, runs)
                self._open_blocks(event)
        if self._blocks and self._simulation:
            return self._play(self._blocks, self._simulation, event)
        if isinstance(event, Rows):  # the stream began with single events, and so it goes on
            return deque(map(self._follow, event.steps()), maxlen=1)[0]
        return self._follow(event)

    def _open_blocks(self, rows: Rows) -> None:
        """Wires the stages as a loop, in which the blocks stand in for the domain."""
        self._blocks = BlockPlayer(rows.columns)
        wiring = Wiring(*suited([*self._blocks.stages, *self._operators], rows._batch.sizes))
        batch = replace(
            rows._batch, run=self._ids, sizes=wiring.sizes, unanswered=wiring.unanswered()
        )
        layout = Layout(wiring, len(self._ids), batch.workers)
        self._simulation = Following(
            wiring, layout, batch, self._resources, listener=self._listener
        )

    def _play(self, blocks: BlockPlayer, simulation: Simulation, event: Step) -> Step:
        if isinstance(event, Rows):
            blocks.play(simulation, event.columns, event.t + 1 - event.first)
        else:
            blocks.play(simulation, {name: event[name] for name in event.fields}, 1)
        return simulation.finished()

    def _follow(self, event: Step) -> Step | None:
        ids = self._ids
        if len(event.run) == 1 < len(ids):  # one series, many settings
            held = {n: per_run(n, event[n].repeat(len(ids), 0), len(ids)) for n in event.fields}
            event = Step(event.t, replace(event._batch, run=ids), held)
        if self._simulation is None:
            count_runs(self._operators, len(event.run))
            wiring = Wiring(*suited(self._operators, event._batch.sizes, event), event)
            if event._batch.resumed.steps:
                require_no_piped_state(wiring)
            _require_fit([*self._operators, *wiring.drivers()], event._batch)
            _require_even_ends(wiring, event._batch)
            self._known_steps = wiring.known_steps(event._batch.gaps, maxsize)
            unanswered = {**event._batch.unanswered, **wiring.unanswered()}
            batch = replace(event._batch, sizes=wiring.sizes, unanswered=unanswered)
            layout = Layout(wiring, len(event.run), batch.workers)
            self._simulation = Following(
                wiring, layout, batch, self._resources, event, listener=self._listener
            )
        known = self._simulation.batch.run
        if event.run is not known and event.run.tolist() != known.tolist():
            raise GraphError("A stage follows one batch of runs, but its source has changed runs.")
        for _, reader, slot in self._simulation.wiring.defaulted:
            if slot.key in event:
                raise GraphError(
                    f"Event {event.t} has the field {slot.key!r}, which {reader} reads, but the "
                    "first event lacked it. Give it in every event."
                )
        if event.t >= self._known_steps:
            return None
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


def _require_unambiguous(value: Any, rows: Rows, runs: int) -> None:
    if runs > 1 and rows.t + 1 == runs and not (value is rows or hasattr(value, "columns")):
        raise GraphError(
            f"The first event's arrays have {runs} entries, and there are {runs} runs. Put "
            f"as_steps() first if they are a block of events, or as_steps(runs={runs}) if they "
            "hold a value for each run."
        )


def _require_even_ends(wiring: Wiring, source: Batch) -> None:
    """Only a stage in the table's own kernel can end each group a row early."""
    for slot in wiring.slots():
        if slot.role is Role.READS and (gap := source.gaps.get(slot.key)) and gap.is_ragged:
            raise GraphError(
                f"A stage reads {slot.key!r}, which the last row of a group does not tell. Give "
                "it as a column, or pipe the stage directly after from_frame."
            )


def _require_fit(operators: Sequence[Any], source: Batch) -> None:
    """Refuses stages that would get other numbers here than next to their source."""
    for stage in (each for each in operators if isinstance(each, Declared)):
        if source.skips_steps and stage.needs_every_step:
            raise GraphError(
                f"{stage.name} needs every step, but here it would get only those that the loop "
                "emits under every=, or the last of each block. Put it directly after the source's "
                "other stages, or leave out every=."
            )
        for field in source.unanswered.keys() & ports(stage, Role.WRITES):
            raise GraphError(
                f"{source.unanswered[field]} reads the {field!r} that {stage.name} writes, but an "
                "Rx operator between them passes nothing back. Put the two stages side by side."
            )


def unpacked(operator: Any) -> Sequence[Any]:
    """The stages within a `reactivex.compose` of stages, so that they fuse; else the operator."""
    if isinstance(operator, Declared) and not hasattr(operator, "name"):
        raise GraphError(f"{type(operator).__name__}.__init__ must call super().__init__().")
    if isinstance(operator, Operator):
        return [operator]
    if isinstance(operator, type):
        raise GraphError(f"{operator.__name__} is a class. Pass {operator.__name__}() instead.")
    if isinstance(operator, list | tuple):
        return [each for inner in operator for each in unpacked(inner)]
    refuse_old_rx(operator)
    probe: Observable[Step] = Observable()
    try:
        result = operator(probe)
    except (TypeError, AttributeError) as error:
        result = error
    if not isinstance(result, Observable):
        refuse_old_rx(result)
        raise GraphError(
            f"{operator!r:.80} is not a stage or an Rx operator. Wrap a function of the step in "
            "ops.map(...), or a function of fields in formula(...)."
        ) from (result if isinstance(result, Exception) else None)
    return (
        result.operators if isinstance(result, Pipeline) and result.source is probe else [operator]
    )


attach.register(Observable, Pipeline)
attach.register(Chain, lambda source, operators: source.followed_by(operators))
