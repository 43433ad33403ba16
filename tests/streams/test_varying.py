"""Parameters that follow a schedule, a field or an Observable."""

from functools import partial
from threading import Event

import numpy as np
import pytest
import reactivex
from reactivex import operators as ops
from reactivex.scheduler import NewThreadScheduler
from reactivex.subject import BehaviorSubject, Subject

from streams import (
    BatchStage,
    GraphError,
    Part,
    RunError,
    Stage,
    closed_loop,
    memory,
    parameter,
    parameters,
    part,
    reads,
    replaying,
    run,
    with_parameters,
    writes,
)
from streams.compiler import native

SCALE = 0.5


class Echo(Stage):
    """Shows the value of its parameter in each hook."""

    rate: float = parameter(0.25, above=0, high=1)
    seen: float = writes()
    at_start: float = writes()
    at_reset: float = writes()
    total: float = writes()

    def start(self):
        self.at_start = self.rate

    def reset(self):
        self.at_reset = self.rate

    def step(self):
        self.seen = self.rate
        self.total += self.rate


class BatchEcho(BatchStage):
    rate: float = parameter(0.25, above=0, high=1)
    seen: float = writes()
    dimensions: int = writes()

    def step(self):
        self.seen, self.dimensions = self.rate, np.ndim(self.rate)


class Clock(Stage):
    """Episodes of `length` steps, and a field that halves at each step."""

    length: int = parameter(3, low=1)
    half: float = writes()
    terminated: bool = writes()
    age: int = memory()

    def reset(self):
        self.age = 0

    def step(self):
        self.age += 1
        self.half, self.terminated = 0.5 ** (self.t + 1), self.age >= self.length


def history(source, field="seen"):
    """The field at each step, for each run."""
    return np.array(run(source.pipe(ops.map(lambda step: step[field]), ops.to_list()))).T


def passing():
    return ops.map(lambda step: step)


WAYS = {
    "fused": lambda rate, **loop: closed_loop(Clock(), Echo(rate=rate), **loop),
    "debug": lambda rate, **loop: closed_loop(Clock(), Echo(rate=rate), debug=True, **loop),
    "batch": lambda rate, **loop: closed_loop(Clock(), BatchEcho(rate=rate), **loop),
    "piped": lambda rate, **loop: closed_loop(Clock(), **loop).pipe(passing(), Echo(rate=rate)),
}
every_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)


def harmonic(start):
    return lambda t: start / (1 + t)


@every_way
def test_a_schedule_may_capture_a_value_for_each_run(way):
    seen = history(way(harmonic(np.array([1.0, 0.5])), steps=4, runs=2))
    assert seen.tolist() == [[1, 1 / 2, 1 / 3, 1 / 4], [1 / 2, 1 / 4, 1 / 6, 1 / 8]]


@every_way
@pytest.mark.parametrize("budget", [{"steps": 7}, {"steps": 7, "episodes": 9}], ids=str)
def test_a_schedule_of_episodes_changes_as_each_begins(way, budget):
    seen = history(way(lambda episode: 0.5**episode, runs=2, **budget))
    assert seen[1].tolist() == [1, 1, 1, 0.5, 0.5, 0.5, 0.25]


@pytest.mark.parametrize("where", ["inside", "piped", "apart"])
def test_each_run_counts_its_own_episodes_and_reset_sees_the_new_one(where):
    clock, echo = Clock(length=[1, 2]), Echo(rate=lambda episode: 0.5**episode)
    budget = {"steps": 4, "episodes": 9}
    source = {
        "inside": closed_loop(clock, echo, **budget),
        "piped": closed_loop(clock, **budget).pipe(echo),
        "apart": closed_loop(clock, **budget).pipe(passing(), echo),
    }[where]
    for field in "seen", "at_reset":
        assert history(source, field).tolist() == [[1, 0.5, 0.25, 0.125], [1, 1, 0.5, 0.5]]


@every_way
def test_a_parameter_follows_a_field(way):
    assert history(way("half", steps=3, runs=2))[1].tolist() == [0.5, 0.25, 0.125]


@every_way
def test_a_value_out_of_range_fails_only_its_run(way):
    source = way(harmonic(np.array([1.0, -2.0])), steps=3, runs=2, on_failure="flag")
    ((failed, reason),) = run(source).failures.items()
    assert failed == 1
    assert "rate must be finite and above 0 and at most 1, but was -2.0 at step 0" in reason


@pytest.mark.parametrize("runs", [1, 20])
def test_the_first_bad_value_is_the_one_reported(runs):
    with pytest.raises(RunError, match=r"Echo.rate must be .* but was 1.25 at step 4"):
        run(closed_loop(Echo(rate=lambda t: (t + 1) / 4), steps=50, runs=runs))


def test_start_and_reset_see_the_value_of_the_coming_step():
    loop = closed_loop(Clock(), Echo(rate=harmonic(np.ones(2))), steps=7)
    assert history(loop, "at_reset")[0].tolist() == [1, 1, 1, 1 / 4, 1 / 4, 1 / 4, 1 / 7]
    assert run(loop).at_start.tolist() == [1, 1]


def test_a_field_written_later_is_a_step_old_and_the_default_goes_before_it():
    assert history(closed_loop(Echo(rate="half"), Clock(), steps=3)).tolist() == [[0.25, 0.5, 0.25]]


def test_a_graph_that_follows_a_field_is_planned_once_for_new_values():
    loops = [closed_loop(Echo(rate="half"), Clock(length=n), steps=3) for n in (3, 2)]
    assert loops[0].layout.kernels is loops[1].layout.kernels
    assert [history(loop, "terminated").argmax() for loop in loops] == [2, 1]
    assert history(loops[1]).tolist() == [[0.25, 0.5, 0.25]]
    other = closed_loop(Echo(rate="seen"), Clock(), steps=3)
    assert history(other).tolist() == [[0.25] * 3]


def test_a_whole_parameter_refuses_a_fraction():
    with pytest.raises(RunError, match=r"Clock.length must be a whole number .* 2.5 at step 1"):
        run(closed_loop(Clock(length=lambda t: 2 + t / 2), steps=3))


def linear(t, *, first, last=0.5, over=2):
    return first + (last - first) * min(t, over) / over


def test_schedules_give_pythons_values_however_they_take_their_numbers():
    levels, listed, power = np.array([0.1, 0.2, 0.3]), [0.5, 0.25], 2
    long = np.linspace(0.1, 1, 200_000)
    for schedule in [
        partial(linear, first=1.0),
        lambda t, top=0.75: top * SCALE if t else top,
        lambda t: levels[min(t, len(levels) - 1)] * listed[t % 2] * long[t] / (1 + t) ** power,
    ]:
        seen = history(closed_loop(Echo(rate=schedule), steps=4))
        assert seen.tolist() == [[schedule(t) for t in range(4)]]


def test_other_captured_numbers_compile_nothing_and_are_never_stale(monkeypatch):
    def last(start):
        return run(closed_loop(Echo(rate=lambda t: SCALE * start / (1 + t)), steps=2)).seen[0]

    assert last(1.0) == 0.25
    kernels = len(native._loaded)
    monkeypatch.setitem(globals(), "SCALE", 0.25)
    assert last(0.5) == 0.0625
    assert len(native._loaded) == kernels


@pytest.mark.parametrize(
    ("rate", "message"),
    [
        (lambda x: x, "must be called t or episode"),
        (lambda t, other: t, "needs a default"),
        (np.sqrt, "plain function"),
        ("hlaf", "Echo.rate follows the field 'hlaf', which nobody writes. Did you mean 'half'"),
        ("0.5", "must be a number"),
        (harmonic(np.ones(3)), "start in rate has 3 values for 2 runs"),
    ],
)
def test_a_bad_setting_is_refused_before_the_first_step(rate, message):
    with pytest.raises(GraphError, match=message):
        closed_loop(Clock(), Echo(rate=rate), runs=2)


def test_a_schedule_needs_every_step():
    class Memoryless(BatchEcho):
        needs_every_step = False

    source = closed_loop(Clock(), steps=9, every=3).pipe(passing(), Memoryless(rate=harmonic(1.0)))
    with pytest.raises(GraphError, match="needs every step"):
        run(source)


def test_a_batch_stage_gets_one_number_from_a_schedule_that_the_runs_share():
    assert run(closed_loop(BatchEcho(rate=harmonic(1.0)), runs=2, steps=2)).dimensions[0] == 0
    assert run(closed_loop(BatchEcho(rate=harmonic(np.ones(2))), steps=2)).dimensions[0] == 1


@every_way
def test_an_observables_values_apply_from_the_next_step_and_are_recorded(way):
    slider, moves = Subject(), {1: 0.5, 3: [1.0, 0.75]}
    push = ops.do_action(lambda step: step.t in moves and slider.on_next(moves[step.t]))
    events = run(way(slider, steps=5, runs=2).pipe(push, ops.to_list()))
    assert [step.seen[1] for step in events] == [0.25, 0.25, 0.5, 0.5, 0.75]
    record = [(t, np.max(value)) for t, _, value in events[-1].parameter_changes]
    assert record == [(0, 0.25), (2, 0.5), (4, 1.0)]
    assert len(events[2].parameter_changes) == 2
    assert not slider.observers


@every_way
def test_a_value_that_is_ready_at_subscription_applies_from_the_start(way):
    assert history(way(reactivex.of(0.5), steps=2, runs=2))[0].tolist() == [0.5, 0.5]


def test_a_value_may_come_before_a_sources_first_event():
    source, slider, events = Subject(), Subject(), []
    subscription = source.pipe(BatchEcho(rate=slider)).subscribe(events.append)
    slider.on_next(0.5)
    source.on_next({"reward": 1.0})
    subscription.dispose()
    assert events[0].seen == 0.5
    assert not slider.observers


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (reactivex.of(2.0), GraphError, r"At step 0, Echo.rate must be .* at most 1, not 2.0"),
        (reactivex.of([0.5] * 3), GraphError, "3 values for 2 runs"),
        (reactivex.throw(OSError("unplugged")), OSError, "unplugged"),
    ],
)
def test_an_observables_fault_ends_the_loop(source, error, message):
    with pytest.raises(error, match=message):
        run(closed_loop(Clock(), Echo(rate=source), runs=2, steps=2))


def test_a_run_steered_from_another_thread_is_replayed_bit_for_bit():
    slider, ended, events = BehaviorSubject(0.5), Event(), []
    graph = [Clock(), Echo(rate=slider)]
    moved = ops.take_while(lambda step: len(step.parameter_changes) < 6, inclusive=True)
    closed_loop(*graph, runs=2, every=1000).pipe(moved).subscribe(
        events.append, lambda _: ended.set(), ended.set, scheduler=NewThreadScheduler()
    )
    random = np.random.default_rng(0)
    while not ended.wait(0.005):
        slider.on_next(random.uniform(0.1, 1, 2))
    last = events[-1]
    again = run(closed_loop(*replaying(graph, last.parameter_changes), runs=2, steps=last.t + 1))
    assert again.total.tolist() == last.total.tolist()
    assert again.at_reset.tolist() == last.at_reset.tolist()


def test_a_value_that_came_between_start_and_the_first_step_is_replayed_there():
    record = [(0, "Echo.rate", 0.5), (0, "Echo.rate", 1.0)]
    last = run(closed_loop(*replaying([Clock(), Echo()], record), runs=2, steps=1))
    assert (last.at_start[0], last.at_reset[0], last.seen[0]) == (0.5, 1, 1)
    assert last.parameter_changes == record


class Gain(Part):
    gain: float = parameter(1.0, low=0)


class Amplifier(Stage):
    inner: Gain = part()
    half: float = reads()
    seen: float = writes()

    def step(self):
        self.seen = self.inner.gain * self.half


def test_parameters_are_listed_and_swapped_also_within_parts():
    graph = [Clock(), passing(), Amplifier()]
    listed = [(each.name, each.kind, each.bounds) for each in parameters(graph)]
    assert listed == [
        ("Clock.length", int, (1, np.inf)),
        ("Amplifier.inner.gain", float, (0, np.inf)),
    ]
    swapped = with_parameters(graph, {"Amplifier.inner.gain": lambda t: 2.0**t})
    assert history(closed_loop(*swapped, steps=3)).tolist() == [[0.5, 0.5, 0.5]]
    assert graph[2].inner.gain == 1
    with pytest.raises(GraphError, match=r"Did you mean 'Clock\.length'"):
        with_parameters(graph, {"length": 2})


def test_a_stage_shows_how_its_parameter_varies():
    assert repr(Echo(rate=harmonic(0.5))) == "Echo(rate=<function(t, start=0.5)>)"
    assert repr(Echo(rate="half")) == "Echo(rate='half')"


def test_values_for_each_run_reach_their_own_runs_while_others_end():
    lengths, rates = np.tile([1, 3000], 200), np.linspace(0.1, 1, 400)
    graph = replaying(
        [Clock(length=lengths), Echo()], [(0, "Echo.rate", 1), (2000, "Echo.rate", rates)]
    )
    last = run(closed_loop(*graph, episodes=1, workers=1))
    assert last.seen[1::2].tolist() == rates[1::2].tolist()
