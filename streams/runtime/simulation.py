"""Takes the steps of a graph for one subscription."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import groupby
from typing import Any

import numpy as np

from streams.errors import GraphError, RunError
from streams.fields import Role
from streams.graph.binding import Binding
from streams.graph.episodes import EPISODE, LENGTH, during_step
from streams.graph.faults import FAILED, STUCK, SUSPECT, Faults, swept
from streams.graph.feedback import ENDINGS
from streams.graph.layout import Layout, Place
from streams.graph.wiring import Wiring, is_compiled, is_python, nobody_writes
from streams.numerics.randomness import Random, seeded
from streams.runtime.field_store import FieldStore
from streams.runtime.interpreter import InterpretedSegment
from streams.runtime.kernel_segment import KernelSegment, Segment
from streams.runtime.log_buffers import FlaggedLogBuffer, LogBuffer, log_buffer
from streams.runtime.packing import Packing
from streams.runtime.python_segments import BatchSegment, LogSegment, RxSegment
from streams.runtime.restoring import Waking, fill_holds, restore
from streams.runtime.saver import Saver, require_no_piped_state
from streams.runtime.state import State
from streams.runtime.steering import Listener, Steering
from streams.saving.beginning import Beginning
from streams.saving.checkpoint import Checkpoint, rows_for
from streams.step import Batch, Step
from streams.tap import Tap
from streams.varying import Observed, Replayed


class Simulation:
    """Steps a wired graph. Whatever it opens is closed with `resources`."""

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
        saved = beginning.resume if beginning else None
        self.state = State(layout, batch.run, Faults(), steps, is_resumed=bool(saved))
        self.fields = FieldStore(wiring, self.state, batch, upstream)
        self.t = saved.steps if saved else 0
        self._waking: Waking | None = None
        if upstream and batch.resumed[0]:
            require_no_piped_state(wiring)
        # An Rx operator may end the loop at any step, and the loop must then have the last event.
        self.has_rx_operators = any(map(is_python, wiring.nodes))
        resets = any(node.defines("reset") for _, node in wiring.bindings())
        possible = [n for n in ENDINGS if n in wiring.ports or upstream or self.has_rx_operators]
        self._endings = possible if resets else []
        self._starting: np.ndarray | None = np.ones(len(batch.run), bool)
        self._next_sweep, self._suspect = 4096, False
        self._threads = resources.enter_context(ThreadPoolExecutor(batch.workers))
        self._final = self.fields.view(len(wiring.nodes))
        self._seed_streams()
        self._swept = [
            (slot, self.state.faults.decayed(slot))
            for _, stage in wiring.bindings()
            if is_compiled(stage)
            for slot in swept(stage)
        ]
        self._unopened: list[LogBuffer] = []
        fusible = all(is_compiled(node) or isinstance(node, Tap) for node in wiring.nodes)
        self._whole = self._fuse_whole(steps) if fusible and not (batch.debug or upstream) else None
        self._segments = [(self._whole, [])] if self._whole else self._split()
        self._can_end, self._all_ended = LENGTH in layout.places, False
        self._rx_segments = [each for each, _ in self._segments if isinstance(each, RxSegment)]
        self.fields.take_inputs()
        self._steering = self._steer(listener, saved)
        self._packing = None if self._steering else self._plan_packing()
        for segment, _ in self._segments:
            self._check(segment.start())
        segments = [segment for segment, _ in self._segments]
        self.state.saver = self._saver = Saver(wiring, self._final, segments)
        if beginning:
            restore(beginning, self.fields, segments)
        fill_holds(self.fields)
        if saved:
            self._go_on_from(saved)
        self._open_logs()

    def _go_on_from(self, saved: Checkpoint) -> None:
        """Sets the clocks and flags that follow from the fields of a checkpoint."""
        if self._can_end:
            self._waking = Waking(saved, self.fields)
            self.t = self._waking.next_step or self.t
            if self.t < saved.steps and saved.attributes:
                raise GraphError(
                    f"The runs of {saved.label} ended at different steps, so they cannot go on "
                    f"together in the batch stage {min(saved.attributes)}."
                )
            self._note_endings()
        self._starting = None if self._whole else self.fields.any_of(self._endings)
        self._next_sweep, self._suspect = max(4096, 1 << self.t.bit_length()), True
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
        for name, queue in listener.queues.items():
            if saved and name in saved and not queue:  # the saved value lasts until another comes
                queue.append(saved[name][rows_for(self.batch.run, saved.run, saved.label)])
        steering = Steering(drivers, self.fields, listener)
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
        for _, stage in self.wiring.bindings():
            for member in stage.walk():
                if isinstance(member, Binding) and isinstance(member.part, Random):
                    for name, words in seeded(self.batch.seed, member.key, self.batch.run).items():
                        self.state.write(f"{member.key}.{name}", words)

    def _fuse(self, nodes: Sequence[Any], endings: Sequence[Place] = ()) -> KernelSegment:
        return KernelSegment(nodes, self.state, self._threads, self.batch.workers, endings)

    def _fuse_whole(self, steps: int) -> KernelSegment:
        """One kernel for a graph that needs no Python. It can take many steps in one call."""
        nodes: list[Any] = list(self.wiring.nodes)
        for at, node in enumerate(nodes):
            if isinstance(node, Tap):
                names = self.wiring.logged(node, at)
                nodes[at] = log_buffer(
                    node, names, self.state, 0 if LENGTH in self.state.places else steps
                )
                self._unopened.append(nodes[at])
        return self._fuse(nodes, [self.state.places[name] for name in self._endings])

    def _split(self) -> list[tuple[Any, list[Any]]]:
        """Cuts the graph into segments. Each comes with the inputs that Rx operators must add."""
        segments: list[tuple[Segment, list[Any]]] = []
        for compiled, group in groupby(enumerate(self.wiring.nodes), lambda at: is_compiled(at[1])):
            nodes: dict[int, Any] = dict(group)
            if compiled and not self.batch.debug:
                segments.append((self._fuse(list(nodes.values())), self._required(*nodes.values())))
                continue
            for position, node in nodes.items():
                if isinstance(node, Binding):
                    stage = (
                        InterpretedSegment(node, self.state, self.batch.on_failure == "flag")
                        if compiled
                        else BatchSegment(node, self.fields, self.resources)
                    )
                    segments.append((stage, self._required(node)))
                elif isinstance(node, Tap):
                    segments.append((LogSegment(node, position, self.fields, self._unopened), []))
                else:
                    segments.append((RxSegment(node, position, self.fields, self.resources), []))
        return segments

    def _required(self, *stages: Binding) -> list[Any]:
        return [
            (stage, slot)
            for stage in stages
            for slot in stage.slots()
            if slot.key in self.wiring.expected and slot.value is None
        ]

    def follow(self, upstream: Step) -> None:
        """Takes one step on an event from outside."""
        if self._can_end and self.t and upstream.t <= self.fields.upstream.t:  # type: ignore[union-attr]
            self._take_endings(upstream, anew=True)  # the source has started again
        self.fields.upstream = upstream
        if self._steering:
            self._steering.apply(self.t, self.t)
        if self._starting is not None:
            # As in a loop, `reset` finds the episode's first `x` in `next_x`, and not its outcome.
            for name in self.fields.inputs:
                now = name.removeprefix("next_")
                if now != name and now in upstream and upstream[now].dtype == upstream[name].dtype:
                    self.fields.assign(name, upstream[now])
                elif name == EPISODE:
                    self.fields.assign(name, during_step(upstream, name))
            self._begin_episodes()
        self.fields.take_inputs()
        self.advance(self.t + 1)
        if self._can_end:
            self._take_endings(upstream)

    def _take_endings(self, upstream: Step, anew: bool = False) -> None:
        """A run that has ended in the source ends here too, once its last values are taken."""
        own = self.state.snapshot().read(LENGTH)
        theirs = upstream._lengths()
        if anew:
            self.state.write(LENGTH, np.zeros_like(own))
        elif theirs is not None:
            is_earlier = (own > 0) & (own < self.t)
            self.state.write(LENGTH, np.where(is_earlier | (theirs == 0), own, theirs))
        self._note_endings()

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
            stop = self._wake(self._waking, stop)
        if (
            self._steering
            and not self.fields.upstream
            and (not self._whole or self._whole.is_level)
        ):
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

    def _wake(self, waking: Waking, stop: int) -> int:
        """Wakes the runs that go on from this step. Returns how far the runs may go to `stop`."""
        if waking.next_step == self.t:
            waking.wake()
            self._note_endings()
        return min(stop, waking.next_step or stop)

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
        if self._endings:
            self._starting = self.fields.any_of(self._endings)

    def expect_one_event(self) -> None:
        """Checks for NaN once, at the end, instead of after each kernel call."""
        self.state.shared[-1] = self._suspect = True

    def finished(self) -> Step:
        """The event of the latest step. Before it is made, the runs are checked for NaN."""
        if self._suspect:
            self._repack(is_seen=True)
            self._sweep()
        return self.peek()

    def peek(self) -> Step:
        """The same event with no check, so that asking for it changes no failure."""
        self._repack(is_seen=True)
        return self.fields.event(self._final, self.t - 1)

    def _sweep(self) -> None:
        """Looks for NaN in the fields that are not checked at every step.

        This happens before events and at fixed steps, so that failures repeat exactly.
        """
        self._suspect = bool(self.state.shared[-1])
        self._check(self.state.flag_divergence(self._swept, self.t - 1))

    def _raises(self, status: int) -> bool:
        return bool(status & FAILED) and self.batch.on_failure == "raise"

    def _check(self, status: int) -> None:
        if status >= STUCK:
            raise RunError(f"{self.state.faults.reason(status // STUCK)}. It may never end.")
        if status & SUSPECT:
            self._suspect = True
        if not self._raises(status):
            return
        if not (failures := self.state.snapshot().failures()):
            return
        run, reason = next(iter(failures.items()))
        index = int(np.flatnonzero(self.batch.run == run)[0])
        settings = ", ".join(
            f"{slot.key}={slot.value[index] if slot.value.ndim else slot.value}"
            for slot in self.wiring.slots()
            if slot.role is Role.PARAMETER
        )
        others = f" {len(failures) - 1} more failed too." if len(failures) > 1 else ""
        raise RunError(
            f"Run {run} failed: {reason}. Its settings: {settings or 'none'}.{others}", failures
        )
