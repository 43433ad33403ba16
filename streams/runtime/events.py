"""Decides when a loop emits an event, and how long its kernel may keep Python waiting."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from time import perf_counter

from streams.errors import GraphError
from streams.fields import whole_number
from streams.runtime.python_segments import OperatorCompleted
from streams.runtime.simulation import Simulation
from streams.saving.beginning import Beginning
from streams.step import Step

FOREVER = 2**42
KEPT_BYTES = 2**18
SLICE = 0.05
"""Seconds in a kernel before Python gets to report progress or take a Ctrl-C."""
Pause = Callable[[int, Callable[[], Step]], object]
"""Takes the number of steps done, and a function that gives the present event."""


@dataclass(frozen=True)
class Timing:
    """The settings of a loop that do not change what a step does."""

    steps: int
    every: int
    progress: Callable[[int], object] | None
    tile: int | None
    episodes: int | None
    beginning: Beginning | None = None
    pause: Pause | None = None
    pace: Callable[[int], int] | None = None


def events(
    begin: Callable[[ExitStack], Simulation], timing: Timing, steps: int, every: int
) -> Iterator[Step | None]:
    """The events of the simulation that `begin` makes, and None after a slice of time without one.

    The last event comes after the simulation's resources, such as log files, have been closed.
    """
    progress, pause = timing.progress, timing.pause
    pace = timing.pace if every < FOREVER else None

    def next_due(t: int) -> int:
        gap = whole_number("A loop's pace", pace(t)) if pace else every - t % every
        return min(t + gap, steps)

    with ExitStack() as resources:
        simulation = begin(resources)
        # An Rx operator may end the loop in the middle of a step, so keep the step before.
        keeps = simulation.has_rx_operators and every > 1
        keeps = keeps and simulation.state.cells.nbytes <= KEPT_BYTES
        if every >= steps and not (keeps or pace):
            simulation.expect_one_event()
        first = emitted = simulation.batch.resumed.steps
        due, budget = next_due(first), 1
        done, paused, last = float(simulation.t), perf_counter(), None
        try:
            while True:
                began, before = perf_counter(), done
                if done < steps and not simulation.is_over:  # a resumed loop may be finished
                    done = simulation.advance(due, budget)
                now, t = perf_counter(), simulation.t
                if 2 * (work := done - before) >= budget:
                    budget = max(1, int(work * min(16, SLICE / (now - began + 1e-9))))
                if t == steps or simulation.is_over:
                    last = simulation.finished()
                    break
                if t == due:
                    emitted, last = t, None
                    yield simulation.finished()
                    due = next_due(t)
                elif keeps:
                    last = simulation.finished()
                if pause and first < t == done:
                    pause(t, simulation.peek)
                if now - paused > SLICE / 2:
                    paused = now
                    if progress:
                        progress(int(done))
                    yield None
        except OperatorCompleted:
            if last is None and simulation.t > emitted:
                raise GraphError(
                    f"An operator ended the loop inside step {simulation.t}, and a batch this "
                    "large keeps no earlier step. Use take_while(..., inclusive=True)."
                ) from None
        if progress:
            progress(simulation.t)
    yield last
