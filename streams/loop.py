"""The closed loop: an Observable that steps a graph and feeds each step into the next."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from typing import Any, Literal

import numpy as np
from reactivex import Observable, abc

from streams.compiler import native
from streams.environments import Environments, with_environments
from streams.errors import GraphError, suggest
from streams.fields import whole_number
from streams.graph.drawing import Chain
from streams.graph.joining import is_same_in_every_run, joining
from streams.graph.plans import planned
from streams.graph.suiting import suited
from streams.graph.wiring import is_compiled
from streams.parameter_list import count_runs, for_each_run, with_parameters
from streams.pipeline import Pipeline, unpacked
from streams.plain_values import debugging
from streams.runtime.events import FOREVER, Pause, Timing, events
from streams.runtime.scheduling import drive, run
from streams.runtime.simulation import Simulation
from streams.runtime.steering import Listener, listening
from streams.saving.beginning import Beginning
from streams.saving.checkpoint import Checkpoint, Source
from streams.stage import Operator
from streams.step import MAX_RUNS, Batch, Resumed, Step


def closed_loop(
    *operators: Any,
    runs: int | Iterable[int] | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    resume: Source | None = None,
    initial: Mapping[str, Any] | None = None,
    every: int | Literal["last"] = 1,
    workers: int | None = None,
    on_failure: Literal["raise", "flag"] = "raise",
    progress: Callable[[int], object] | None = None,
    debug: bool = False,
    sizes: Mapping[str, int] | None = None,
    tile: int | None = None,
) -> "Loop":
    """A cold Observable of `Step` events, from operators applied in order at every timestep.

    Args:
        operators: Stages, logs and any Rx operators that give one event for each that they get.
        runs: A number of runs, or their ids. By default, as many as a parameter has values.
        steps: Steps in each run. By default the loop is endless.
        episodes: End each run after so many episodes. `steps` is then a cap.
        seed: With a run's id and a stage's name, it decides that stage's random numbers. By
            default it is 0, or the seed of the loop that is resumed.
        resume: An event, or a file that one has saved, to go on from. `steps` is then the total.
        initial: First values by field or stage, each from an array, an event or a saved file.
        every: Emit an event after every so many steps and after the last, or only the `"last"`.
        workers: Threads; by default, the usable cores. Results do not depend on it.
        on_failure: Whether a failed run raises `RunError`, or is listed in `Step.failures`.
        progress: Called now and then with the number of steps done.
        debug: Run the stages as plain Python. `CURIOSITY_DEBUG=1` does the same.
        sizes: Dimensions that no stage declares, such as `{"actions": 2}`.
        tile: Runs that move together in memory; by default chosen from the graph.
    """
    if on_failure not in ("raise", "flag"):
        hint = suggest(str(on_failure), ["raise", "flag"])
        raise GraphError(f"on_failure cannot be {on_failure!r}. {hint}")
    if not operators:
        raise GraphError("A loop needs at least one stage.")
    operators = tuple(unpacked(operators))
    beginning = Beginning.of(resume, initial)
    saved = beginning.resume if beginning else None
    if beginning and saved:
        runs = beginning.run_ids(runs, count_runs(operators), Environments.among(operators) or 1)
    batch = Batch(
        run=_run_ids(runs),
        resumed=saved.for_logs() if saved else Resumed(),
        seed=whole_number(
            "seed", (saved.seed if saved else 0) if seed is None else seed, 0, 2**128
        ),
        sizes={name: whole_number(name, size) for name, size in (sizes or {}).items()},
        debug=debug or debugging(),
        on_failure=on_failure,
        workers=usable_cores() if workers is None else whole_number("workers", workers, 1, 4096),
    )
    operators, batch = with_environments(operators, batch)
    timing = Timing(
        steps=FOREVER if steps is None else whole_number("steps", steps),
        every=FOREVER if every == "last" else whole_number('every, unless "last",', every),
        progress=progress,
        beginning=beginning,
        episodes=None if episodes is None else whole_number("episodes", episodes),
        tile=None if tile is None else whole_number("tile", tile, 1, 256),
    )
    _require_total(timing.steps, saved)
    return Loop(operators, batch, timing)


def _require_total(steps: int, saved: Checkpoint | None) -> None:
    if saved and steps < saved.steps:
        raise GraphError(
            f"steps={steps} is the total, and {saved.label} has had {saved.steps} steps."
        )


class Loop(Chain, Observable[Step]):
    """What `closed_loop` returns. Its wiring is checked when it is made."""

    def __init__(
        self, operators: Sequence[Any], batch: Batch, timing: Timing, own: int | None = None
    ) -> None:
        """The first `own` operators, by default all, are the loop's. The rest were piped."""
        super().__init__()
        self.operators, self._given, self._timing = tuple(operators), batch, timing
        self._own = own or len(operators)
        begun, episodes = timing.beginning, timing.episodes
        episodes = begun.episodes(episodes) if begun else episodes
        runs = count_runs(operators, len(batch.run) or None)
        self.wiring, self.layout = planned(
            operators, batch.sizes, episodes, runs, batch.workers, timing.tile
        )
        self.steps: int = self.wiring.known_steps(batch.gaps, timing.steps)
        self.batch = replace(
            batch,
            run=batch.run if len(batch.run) else _run_ids(runs),
            sizes=self.wiring.sizes,
            skips_steps=min(timing.every, self.steps) > 1,
            unanswered=self.wiring.unanswered(self._own),
        )
        if begun:
            begun.require_fit(self.wiring, self.batch, is_whole=False)

    def as_recorded(self, **facts: Any) -> "Loop":
        """The same loop, marked as playing a table. The `facts` are fields of `Batch`."""
        return Loop(self.operators, replace(self._given, **facts), self._timing, self._own)

    def with_parameters(self, settings: Mapping[str, Any]) -> Any:
        """The same loop with other values for some parameters: `{"WatkinsQ.alpha": 0.3}`."""
        operators = for_each_run(with_parameters(self.operators, settings), self.batch)
        own, piped = operators[: self._own], operators[self._own :]
        if piped and self._would_widen(own, piped):
            return Loop(own, self._given, self._timing).followed_by(piped)
        return Loop(operators, self._given, self._timing, self._own)

    def with_pauses(self, pause: Pause) -> "Loop":
        """The same loop, calling `pause` now and then between two steps, where it can be saved."""
        return Loop(self.operators, self._given, replace(self._timing, pause=pause), self._own)

    def paced(self, pace: Callable[[int], int]) -> "Loop":
        """The same loop, asking `pace(steps done)` how many steps to take to its next event."""
        timing = replace(self._timing, every=2, pace=pace)  # any `every` above 1 skips steps
        return Loop(self.operators, self._given, timing, self._own)

    def changed(
        self,
        operators: Sequence[Any] | None = None,
        *,
        steps: int | None = None,
        resume: Source | None = None,
    ) -> "Loop":
        """The same runs with other `operators` or `steps`, or going on from an event or a file."""
        batch, timing = replace(self._given, run=self.batch.run), self._timing
        if steps is not None:
            timing = replace(timing, steps=whole_number("steps", steps))
            if batch.rows and steps > batch.rows:
                raise GraphError(f"steps={steps}, but the table has only {batch.rows} for a run.")
        if resume is not None:
            saved = Checkpoint.of(resume)
            batch = replace(batch, resumed=saved.for_logs())
            timing = replace(timing, beginning=Beginning(saved, {}))
        _require_total(timing.steps, timing.beginning.resume if timing.beginning else None)
        if operators is None:
            return Loop(self.operators, batch, timing, self._own)
        return Loop(for_each_run(unpacked(operators), self.batch), batch, timing)

    @property
    def labels(self) -> Mapping[str, np.ndarray]:
        """For each labelled field of a recorded table, the labels in the order of their codes."""
        return self.batch.labels

    @property
    def bytes_per_run(self) -> int:
        """The memory that the compiled stages need for each run."""
        return 8 * self.layout.rows

    def is_vectorised(self) -> bool:
        """Whether runs share vector instructions in every compiled stage. It compiles them."""
        stages = [node for _, node in self.wiring.bindings() if is_compiled(node)]
        return native.is_vectorised(stages, self.layout)

    def followed_by(self, operators: Sequence[Operator]) -> Observable[Step]:
        operators = for_each_run(operators, self.batch)
        own, piped = self.operators[: self._own], [*self.operators[self._own :], *operators]
        count = joining(own, piped, self._timing.every)
        if self._would_widen(own, piped):
            count = 0
        joined = self
        if len(own) + count != len(self.operators):
            joined = Loop([*own, *piped[:count]], self._given, self._timing, len(own))
        return Pipeline(joined, piped[count:]) if piped[count:] else joined

    def _would_widen(self, own: Sequence[Any], piped: Sequence[Any]) -> bool:
        """Whether the piped settings would each get their own series, and not the loop's one."""
        widens = (len(self._given.run) or count_runs(own)) == 1 < count_runs(piped)
        return widens and (len(self._given.run) > 0 or not all(map(is_same_in_every_run, own)))

    def _drawn(self) -> Sequence[Any]:
        return suited(self.operators, self._given.sizes)[0]

    def _heading(self) -> tuple[str, list[str]]:
        steps = None if self.steps == FOREVER else self.steps
        return "closed_loop", [
            f"runs={len(self.batch.run)}",
            f"{steps=}",
            *([f"episodes={self._timing.episodes}"] if self._timing.episodes else []),
            f"seed={self.batch.seed}",
        ]

    def last_only(self) -> Observable[Step]:
        """The same loop, emitting only its last event."""
        return self._driven(FOREVER)

    def to_the_end(self) -> Iterator[Step | None]:
        """Runs the loop with no scheduler. It yields None now and then, and the last event."""
        return self._events(FOREVER, None)

    def run(self, scheduler: abc.SchedulerBase | None = None) -> Step:
        """The last event. Unlike RxPY's own `run`, Ctrl-C stops it."""
        return run(self, scheduler)

    def _subscribe_core(
        self, observer: abc.ObserverBase[Step], scheduler: abc.SchedulerBase | None = None
    ) -> abc.DisposableBase:
        return self._driven(self._timing.every)._subscribe_core(observer, scheduler)

    def _driven(self, every: int) -> Observable[Step]:
        return listening(self.operators, lambda heard: drive(lambda: self._events(every, heard)))

    def _events(self, every: int, listener: Listener | None) -> Iterator[Step | None]:
        def begin(resources: ExitStack) -> Simulation:
            if beginning := self._timing.beginning:
                beginning.require_fit(self.wiring, self.batch, is_whole=True)
            certain = self.steps if every >= self.steps != FOREVER else 0
            return Simulation(
                self.wiring, self.layout, self.batch, resources, None, certain, listener, beginning
            )

        return events(begin, self._timing, self.steps, every)


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def _run_ids(runs: Any) -> np.ndarray:
    if runs is None:
        ids = np.arange(0)
    elif not isinstance(runs, Iterable):
        ids = np.arange(whole_number("runs", runs, 1, MAX_RUNS))
    else:
        given = runs if isinstance(runs, Sized) else list(islice(runs, MAX_RUNS + 1))
        whole_number("The number of runs", len(given), 0, MAX_RUNS)
        ids = np.array(given)
        if ids.ndim != 1 or not len(ids) or ids.dtype.kind not in "iu":
            raise GraphError("runs must be a count, or a list of whole-number ids.")
        ids = ids.astype(np.int64)
        if ids.min() < 0 or not np.diff(np.sort(ids)).all():
            raise GraphError("Run ids must be different from each other, and not negative.")
    ids.setflags(write=False)
    return ids
