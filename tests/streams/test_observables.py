"""Streams are cold, events are immutable, disposal stops the work, and errors arrive."""

import _thread
import asyncio
import pickle
import threading
import traceback
from contextlib import contextmanager

import numpy as np
import pytest
import reactivex
from reactivex import operators as ops
from reactivex.scheduler import ImmediateScheduler, NewThreadScheduler
from reactivex.scheduler.eventloop import AsyncIOScheduler
from reactivex.subject import Subject

from streams import BatchStage, GraphError, Stage, Tap, as_steps, closed_loop, reads, run, writes


class Clock(Stage):
    reward: float = writes()

    def step(self):
        self.reward += 1


class Sum(Stage):
    reward: float = reads()
    total: float = writes()

    def step(self):
        self.total += self.reward


class Spy(Tap):
    """Notes the steps that it is given, and whether it is open."""

    def __init__(self):
        super().__init__()
        self.seen, self.is_open = [], None

    @contextmanager
    def open(self):
        self.is_open = True
        try:
            yield lambda block: self.seen.extend(block["t"].tolist())
        finally:
            self.is_open = False


def through():
    return ops.map(lambda step: step)


SHAPES = {
    "fused": lambda tap, **timing: closed_loop(Clock(), Sum(), tap, **timing),
    "unfused": lambda tap, **timing: closed_loop(Clock(), through(), Sum(), tap, **timing),
    "piped": lambda tap, **timing: closed_loop(Clock(), **timing).pipe(through(), Sum(), tap),
    "hidden": lambda tap, **timing: closed_loop(
        Clock(), reactivex.compose(Sum(), tap, through()), **timing
    ),
}
shapes = pytest.mark.parametrize("graph", SHAPES.values(), ids=SHAPES)


@shapes
def test_each_subscription_starts_afresh_and_events_keep_their_values(graph):
    steps = graph(Spy(), steps=4)
    for _ in range(2):
        events = run(steps.pipe(ops.to_list()))
        assert [(step.t, step.total[0]) for step in events] == [(0, 1), (1, 3), (2, 6), (3, 10)]


def test_events_cannot_be_changed():
    step = run(closed_loop(Clock(), steps=1))
    with pytest.raises(ValueError, match="read-only"):
        step.reward[0] = 5
    for name in ("reward", "t"):
        with pytest.raises(AttributeError):
            setattr(step, name, 5)
    given = np.array([7.0])
    changed = step.replace(reward=given)
    given[0] = 8
    assert (step.reward, changed.reward, pickle.loads(pickle.dumps(changed)).reward) == (1, 7, 7)
    assert repr(changed) == "Step(t=0, run=0, reward=7.)"
    with pytest.raises(AttributeError, match="Did you mean 'reward'"):
        _ = step.rewards


def test_events_read_on_another_thread_keep_their_values():
    steps = closed_loop(Clock(), runs=3000, steps=300).pipe(ops.observe_on(NewThreadScheduler()))
    assert all(run(steps.pipe(ops.map(lambda s: (s.reward == s.t + 1).all()), ops.to_list())))


@pytest.mark.parametrize(
    ("every", "times"), [(4, [3, 7, 9]), (5, [4, 9]), ("last", [9]), (99, [9])]
)
def test_every(every, times):
    events = run(closed_loop(Clock(), steps=10, every=every).pipe(ops.to_list()))
    assert [(step.t, step.reward[0]) for step in events] == [(t, t + 1) for t in times]


@shapes
def test_take_ends_an_endless_loop_and_closes_its_logs(graph):
    spy = Spy()
    assert run(graph(spy).pipe(ops.take(10))).t == 9
    assert (spy.seen, spy.is_open) == (list(range(10)), False)


@shapes
def test_a_subscribers_exception_closes_the_logs(graph):
    spy = Spy()
    with pytest.raises(ZeroDivisionError):
        graph(spy).subscribe(lambda step: 1 / (3 - step.t))
    assert (spy.seen, spy.is_open) == ([0, 1, 2, 3], False)


@shapes
def test_a_failing_log_reaches_the_subscriber_with_its_traceback(graph):
    def broken(block):
        raise OSError("no room")

    class Broken(Tap):
        @contextmanager
        def open(self):
            yield broken

    errors = []
    graph(Broken(), steps=5).subscribe(on_error=errors.append, on_completed=pytest.fail)
    assert traceback.extract_tb(errors[0].__traceback__)[-1].name == "broken"


@shapes
def test_ctrl_c_stops_the_work(graph):
    spy, threads = Spy(), threading.active_count()
    spy.every = 10**9
    run(graph(Spy(), steps=1))
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        run(graph(spy))
    timer.join()
    assert spy.is_open is False
    assert threading.active_count() <= threads


def test_disposal_from_another_thread_stops_a_loop_that_emits_nothing():
    started, closed = threading.Event(), threading.Event()

    class Waiting(BatchStage):
        def step(self):
            started.set()

        def close(self):
            closed.set()

    subscription = closed_loop(Waiting(), every="last").subscribe(scheduler=NewThreadScheduler())
    assert started.wait(30)
    subscription.dispose()
    assert closed.wait(30)


@pytest.mark.parametrize("scheduler", [None, ImmediateScheduler()])
def test_long_loops_do_not_recurse(scheduler):
    events = []
    closed_loop(Clock(), through(), steps=40_000).subscribe(
        lambda s: events.append(s.t), scheduler=scheduler
    )
    assert events == list(range(40_000))


def test_two_endless_loops_take_turns():
    pairs = reactivex.zip(closed_loop(Clock()), closed_loop(Clock(), Sum())).pipe(ops.take(200))
    clock, summed = run(pairs)
    assert (clock.reward, summed.total) == (200, 200 * 201 / 2)


def test_run_works_inside_a_subscriber():
    inner = ops.map(lambda steps: run(closed_loop(Clock()).pipe(ops.take(steps))).reward[0])
    assert run(reactivex.of(2, 5).pipe(inner, ops.to_list())) == [2, 5]


def test_a_live_subject_of_numbers_or_dicts():
    sensor, totals = Subject(), []
    sensor.pipe(Sum()).subscribe(lambda step: totals.append(step.total[0]))
    sensor.on_next(1)
    assert totals == [1]
    sensor.on_next({"reward": 0.5})
    assert totals == [1, 1.5]
    with pytest.raises(GraphError, match="must be a number"):
        sensor.on_next("high")


def test_as_steps_numbers_each_subscription_from_zero():
    steps = reactivex.of(1, 2).pipe(as_steps(runs=3, states=2), Sum())
    assert [(run(steps).t, run(steps).total.tolist()) for _ in range(2)] == [(1, [3, 3, 3])] * 2


def test_an_asyncio_loop_stays_responsive():
    async def main():
        events = []
        scheduler = AsyncIOScheduler(asyncio.get_running_loop())
        subscription = closed_loop(Clock()).subscribe(events.append, scheduler=scheduler)
        while len(events) < 200:
            await asyncio.sleep(0)
        subscription.dispose()
        count = len(events)
        await asyncio.sleep(0.01)
        assert len(events) == count
        timed = reactivex.interval(0.001, scheduler).pipe(ops.take(4), Sum())
        assert (await timed).total == 0 + 1 + 2 + 3

    asyncio.run(main())


def test_progress_ends_at_the_last_step():
    reports = []
    run(closed_loop(Clock(), steps=1000, progress=reports.append))
    assert reports[-1] == 1000
