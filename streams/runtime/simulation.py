"""Takes the steps of a graph for one subscription."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property

import numpy as np

from streams.errors import GraphError, RunError
from streams.graph.binding import Slot
from streams.graph.episodes import LENGTH
from streams.graph.faults import FAILED, STUCK, SUSPECT, Faults, run_error, swept
from streams.graph.feedback import ENDINGS
from streams.graph.layout import Layout
from streams.graph.wiring import Wiring, is_compiled, is_python, nobody_writes
from streams.numerics.randomness import seeded
from streams.runtime.field_store import FieldStore
from streams.runtime.kernel_segment import KernelSegment, Segment
from streams.runtime.log_buffers import FlaggedLogBuffer, LogBuffer
from streams.runtime.packing import Packing
from streams.runtime.python_segments import RxSegment
from streams.runtime.restoring import Waking, fill_holds, restore
from streams.runtime.saver import Saver
from streams.runtime.segments import Needs, fused, split
from streams.runtime.state import State
from streams.runtime.steering import Listener, Steering
from streams.saving.beginning import Beginning
from streams.saving.checkpoint import Checkpoint
from streams.step import Batch, Step
from streams.tap import Tap
from streams.varying import Observed, Replayed


class Simulation:
    """Steps a wired graph. Whatever it opens is closed with `resources`.

    `steps` is the length of the run if that is certain, and otherwise 0.
    """

    def __init__(
        self,
        wiring: Wiring,
        layout: Layout,
        batch: Batch,
        resources: ExitStack,
        upstream: Step | None = None,
        steps: int = 0,
        listener: Listener | None = None,
        beginning: Beginning | None = None,
    ) -> None:
        self.wiring, self.batch, self.resources = wiring, batch, resources
        saved = beginning.for_runs(wiring, batch) if beginning else None
        self.state = State(layout, batch.run, Faults(), steps, is_resumed=bool(saved))
        self.fields = FieldStore(wiring, self.state, batch, upstream)
        self._can_end, self._all_ended = LENGTH in layout.places, False
        self._waking = Waking(saved, wiring) if saved and self._can_end else None
        self.t = (self._waking and self._waking.next_step) or (saved.steps if saved else 0)
        self._starting: np.ndarray | None = np.ones(len(batch.run), bool)
        """Flags the runs whose next step begins an episode, if any does."""
        self._next_sweep, self._suspect = max(4096, 1 << self.t.bit_length()), bool(saved)
        self._final = self.fields.view(len(wiring.nodes))
        self._seed_streams()
        self._steering = self._steer(listener, saved)
        self._make_segments(steps)
        self.fields.take_inputs()
        self._packing = None if self._steering else self._plan_packing()
        segments = [segment for segment, _ in self._segments]
        for segment in segments:
            self._check(segment.start())
        self.state.saver = self._saver = Saver(wiring, self._final, segments)
        if beginning:
            restore(beginning, saved, self.fields, segments)
        fill_holds(self.fields)
        if saved:
            self._go_on()
        self._open_logs()

    def _make_segments(self, steps: int) -> None:
        wiring, batch, upstream = self.wiring, self.batch, self.fields.upstream
        self.has_rx_operators = any(map(is_python, wiring.nodes))
        may_be_added = upstream or self.has_rx_operators
        resets = any(node.defines("reset") for _, node in wiring.bindings())
        self._endings = [n for n in ENDINGS if resets and (may_be_added or n in wiring.ports)]
        self._has_own_endings = bool(upstream or wiring.ports.keys() & self._endings)
        """Otherwise an episode ends only if an Rx operator adds an ending to a step."""
        threads = None
        if min(batch.workers, self.state.layout.tiles) > 1:
            threads = self.resources.enter_context(ThreadPoolExecutor(batch.workers))
        self._unopened: list[LogBuffer] = []
        self._whole: KernelSegment | None = None
        """The one kernel of a graph that needs no Python."""
        self._segments: list[tuple[Segment, Needs]]
        fusible = all(is_compiled(node) or isinstance(node, Tap) for node in wiring.nodes)
        if fusible and not (batch.debug or upstream):
            self._whole = fused(self.fields, threads, self._endings, steps)
            self._segments, self._unopened = [(self._whole, [])], [*self._whole.buffers]
        else:
            self._segments = split(self.fields, threads, self.resources, self._unopened)
        self._rx_segments = [each for each, _ in self._segments if isinstance(each, RxSegment)]

    def _go_on(self) -> None:
        """Sets the flags that follow from the fields of a checkpoint."""
        if self._waking:
            self._waking.rest(self.state)
            self._wake()
        self._note_new_runs()
        self._starting = None if self._whole else self.fields.any_of(self._endings)
        for log in self._unopened:
            log.renew(self.t)
        self._check(FAILED)

    @property
    def is_over(self) -> bool:
        """Whether no step is left, as all runs have ended or an Rx operator has completed."""
        return self._all_ended or any(segment.has_completed for segment in self._rx_segments)

    def _plan_packing(self) -> Packing | None:
        """Runs can change lanes only if no log expects each run in its own lane."""
        layout, logs = self.state.layout, self._unopened
        flagged = [log for log in logs if isinstance(log, FlaggedLogBuffer)]
        pays = self._whole and self._can_end and layout.tiles > 1 and layout.width > 1
        return Packing(self.state, flagged) if pays and flagged == logs else None

    def _steer(self, listener: Listener | None, saved: Checkpoint | None) -> Steering | None:
        """Gives their first values to the parameters that are set from outside, if any are."""
        drivers = [d for d in self.wiring.drivers() if isinstance(d.varying, Observed | Replayed)]
        if not drivers:
            return None
        if listener is None:
            listener = Listener(node.part for _, node in self.wiring.bindings())
        self.resources.callback(listener.dispose)
        steering = Steering(drivers, self.fields, listener, saved)
        steering.apply(self.t, self.t)
        return steering

    def flush_logs(self) -> None:
        """Hands the logs the rows that wait for their block to fill."""
        for buffer in self._whole.buffers if self._whole else ():
            buffer.flush()
            buffer.renew(self.t)

    def _open_logs(self) -> None:
        while self._unopened:
            self._saver.buffers.add(self._unopened[0])
            self._unopened.pop(0).open(self.resources, self.batch)

    def _seed_streams(self) -> None:
        for stream in self.wiring.streams:
            for name, words in seeded(self.batch.seed, stream, self.batch.run).items():
                self.state.spread(self.state.views[f"{stream}.{name}"], words)

    def _note_endings(self) -> None:
        running = self.state.running_lanes()[: len(self.batch.run)]
        count = np.count_nonzero(running)
        self._all_ended = not (count or (self._waking and self._waking.next_step))
        self.fields.ended = ~running if count < len(running) else None

    def advance(self, stop: int, budget: int = 1) -> float:
        """Does about `budget` steps' work, and goes no further than `stop`.

        It returns the mean number of steps that the runs have taken. Some tiles may be ahead of
        others, and `t` is then the number of steps that all have taken.
        """
        stop = min(stop, self._next_sweep)
        if self._waking:
            stop = min(stop, self._waking.next_step or stop)
        is_between_steps = not self._whole or self._whole.is_level
        if self._steering and is_between_steps and not self.fields.upstream:
            stop = self._steering.apply(self.t, stop)
        if self._whole:
            self._begin_episodes()
            pause = min(stop, self._packing.next_stop(self.t)) if self._packing else stop
            done, status = self._whole.advance(self.t, pause, budget)
            if self._can_end and self._whole.is_level:
                self._note_endings()
                self._repack(is_seen=done == stop or self._all_ended or self._raises(status))
            self._check(status)
            if not self._whole.is_level:
                return done
            self.t = int(done)
            if self._all_ended:  # perhaps well before the kernel was due to stop
                self.t = int(self.state.snapshot().lengths().max())  # type: ignore[union-attr]
        else:
            stop = min(stop, self.t + budget)
            self._step()
            while self.t < stop and not (self.has_rx_operators or self._all_ended):
                self._step()
        self._wake()
        if self.t == self._next_sweep:
            self._next_sweep *= 2
            self._sweep()
        return self.t

    def _repack(self, is_seen: bool) -> None:
        """Packs the runs that go on, or puts all runs back if the state is about to be seen."""
        if self._packing and self._whole:
            self._packing.unpack() if is_seen else self._packing.pack()
            self._whole.use_tiles(self._packing.tiles)
            self._note_endings()  # in the new order of the lanes

    def _wake(self) -> None:
        """Wakes the runs that go on from this step."""
        if self._waking and self._waking.next_step == self.t:
            self._waking.wake(self.state)
            self._note_new_runs()

    def _note_new_runs(self) -> None:
        """Takes note of runs that had counted as ended, and now go on."""
        if self._can_end:
            self._note_endings()
        if self._steering:
            self._steering.refresh()

    def restart(self) -> None:
        """Begins a new episode in every run, now."""
        self._starting = np.ones(len(self.batch.run), bool)
        self._begin_episodes()

    def _begin_episodes(self) -> None:
        if self._starting is not None:
            starting, self._starting = self._starting, None
            if self.fields.ended is not None:
                starting = starting & ~self.fields.ended
                if not starting.any():
                    return
            for segment, _ in self._segments:
                self._check(segment.reset(self.t, starting))

    def _step(self) -> None:
        if self._starting is not None:
            self._begin_episodes()
        if self.fields.added:
            self.fields.forget_added()
        t = self.t
        for segment, required in self._segments:
            for stage, slot in required:
                if slot.key not in self.fields.added:
                    known = [*self.wiring.ports, *self.fields.added]
                    raise GraphError(nobody_writes(stage, slot, known, in_loop=True))
            if status := segment.step(t):
                self._check(status)
        self.t = t + 1
        if self._unopened:
            self._open_logs()
        if self._can_end:
            self._note_endings()
        if self._has_own_endings or not self.fields.added.keys().isdisjoint(self._endings):
            self._starting = self.fields.any_of(self._endings)

    def expect_one_event(self) -> None:
        """Checks for NaN once, at the end, instead of after each kernel call."""
        if not self._whole:  # one kernel is called seldom, and checks faster than Python can
            self.state.shared[-1] = self._suspect = True

    def finished(self) -> Step:
        """The event of the latest step. Before it is made, the runs are checked for NaN."""
        if self._suspect:
            self._repack(is_seen=True)
            self._sweep()
        return self.peek()

    def peek(self) -> Step:
        """The event of the latest step, with no check for NaN. So asking for it fails no run."""
        self._repack(is_seen=True)
        return self.fields.event(self._final, self.t - 1)

    def _sweep(self) -> None:
        """Looks for NaN in the fields that are not checked at every step.

        This happens before events and at fixed steps, so that failures repeat exactly.
        """
        self._suspect = bool(self.state.shared[-1])
        self._check(self.state.flag_divergence(self._swept, self.t - 1))

    @cached_property
    def _swept(self) -> list[tuple[Slot, int]]:
        """The fields that `_sweep` looks at, each with the code of its failure."""
        stages = [stage for _, stage in self.wiring.bindings() if is_compiled(stage)]
        return [(slot, self.state.faults.decayed(slot)) for each in stages for slot in swept(each)]

    def _raises(self, status: int) -> bool:
        return bool(status & FAILED) and self.batch.on_failure == "raise"

    def _check(self, status: int) -> None:
        if status >= STUCK:
            raise RunError(f"{self.state.faults.reason(status // STUCK)}. It may never end.")
        if status & SUSPECT:
            self._suspect = True
        if self._raises(status) and (failures := self.state.snapshot().failures()):
            raise run_error(failures, self.batch.run, self.wiring.slots())
