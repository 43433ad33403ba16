"""Nothing is silently wrong."""

import numpy as np
import pytest
from reactivex import operators as ops

from sinks import LogFrame
from streams import (
    BatchStage,
    RunError,
    Stage,
    Table,
    closed_loop,
    memory,
    option,
    parameter,
    reads,
    run,
    writes,
)


class Poke(Stage):
    cells: int = option(3)
    index: int = parameter(0)
    table: Table = writes("cells")

    def step(self):
        self.table[self.index if self.t == 5 else 1] += 1


class Grow(Stage):
    rate: float = parameter(1)
    level: float = writes(initial=1)

    def step(self):
        self.level *= self.rate


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("cells", [3, 100])
def test_a_bad_index_fails_its_own_run_and_touches_no_other(cells, debug):
    stage = Poke(cells=cells, index=[1, -1, 1, cells, 2**40, 1])
    last = run(closed_loop(stage, steps=9, on_failure="flag", debug=debug))
    assert last.failures == dict.fromkeys([1, 3, 4], "Poke indexed outside a table at step 5")
    assert (last.table[[0, 2, 5]] == 9 * np.eye(cells)[1]).all()


@pytest.mark.parametrize("debug", [False, True])
def test_divergence_is_reported_by_id_and_settings(debug):
    loop = closed_loop(Grow(rate=[1, 1e100, 1, 1e200]), runs=[7, 8, 9, 10], steps=9, debug=debug)
    with pytest.raises(
        RunError, match=r"Run 10 failed: level from Grow .* step 1\. .*rate=1e\+200"
    ):
        run(loop)


def test_divergence_in_private_memory_is_found_too():
    class Hidden(Stage):
        rate: float = parameter(1)
        table: Table = memory(2, initial=1)
        least: float = memory(initial=np.inf)

        def step(self):
            self.table[1] *= self.rate

    last = run(closed_loop(Hidden(rate=[1, 1e200]), steps=3, on_failure="flag"))
    assert last.failures == {1: "Hidden.table was NaN or infinite by step 2"}
    with pytest.raises(RunError, match="Run 0 failed"):
        run(closed_loop(Hidden(rate=1.01)))


class Spoils(Stage):
    cells: int = option(3)
    factor: float = parameter(1)
    table: Table = memory("cells")
    least: Table = memory("cells", initial=np.inf)

    def step(self):
        self.table[1] = self.factor * 1e300 if self.t >= 2 else 0.0
        self.least[1] = np.inf


@pytest.mark.parametrize("between", [[], [ops.map(lambda step: step)]])
@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("cells", [3, 100])
def test_no_event_is_emitted_once_a_table_has_diverged(cells, debug, between):
    seen, stage = [], Spoils(cells=cells, factor=[1, 1, 1, 1e300, 1])
    loop = closed_loop(stage, *between, debug=debug)
    with pytest.raises(RunError, match=r"Run 3 failed: .*table.* NaN or infinite .. step 2"):
        run(loop.pipe(ops.do_action(lambda step: seen.append(step.t)), ops.take(5)))
    assert seen == [0, 1]


def test_a_batch_stages_table_is_checked_before_a_compiled_stage_uses_it():
    class Writer(BatchStage):
        table: Table = writes(2)

        def step(self):
            self.table[1, 0] = np.nan if self.t == 3 else 0

    class Reader(Stage):
        table: Table = reads(2)
        best: int = writes()

        def step(self):
            self.best = self.table[1] > self.table[0]

    last = run(closed_loop(Writer(), Reader(), runs=2, steps=9, on_failure="flag"))
    assert last.failures == {1: "table from Writer became NaN or infinite at step 3"}


class Careless(Stage):
    n: int = parameter(1)
    slip: str = option("quotient")
    value: int = writes()

    def step(self):
        if self.slip == "quotient":
            self.value = 7 // self.n
        elif self.slip == "remainder":
            self.value = 7 % self.n
        elif self.slip == "branch":
            if self.n:
                chosen = self.n
            self.value = chosen
        else:
            for index in range(self.n):
                last = index + 1
            self.value = last


@pytest.mark.parametrize(
    ("slip", "right"), [("quotient", 2), ("remainder", 1), ("branch", 3), ("loop", 3)]
)
def test_a_run_fails_where_python_would_raise(slip, right):
    stage = Careless(slip=slip, n=[3, 3, 0, 3, 3])
    last = run(closed_loop(stage, steps=2, on_failure="flag"))
    assert list(last.failures) == [2]
    assert last.value[[0, 1, 3, 4]].tolist() == [right] * 4
    with pytest.raises((ZeroDivisionError, UnboundLocalError)):
        run(closed_loop(stage, steps=2, debug=True))


@pytest.mark.parametrize("on_failure", ["raise", "flag"])
def test_an_endless_while_is_an_error_and_not_a_hang(on_failure):
    def wander(place, goal):
        while place != goal:
            place = place ^ 1
        return place

    class Lost(Stage):
        goal: int = parameter(1)
        place: int = writes()

        def step(self):
            self.place = wander(0, self.goal)

    assert run(closed_loop(Lost(), runs=5, steps=3)).place.tolist() == [1] * 5
    with pytest.raises(RunError, match=r"Lost made .* passes through a `while`"):
        run(closed_loop(Lost(goal=2), runs=100_000, on_failure=on_failure))


def test_a_stages_own_exception_fails_the_run_and_shows_in_debug_mode():
    class Picky(Stage):
        limit: int = parameter(0)

        def step(self):
            if self.t > self.limit:
                raise ValueError("too late")

    with pytest.raises(RunError, match=r"Picky raised an exception.* at step 3") as caught:
        run(closed_loop(Picky(limit=[9, 2]), steps=5))
    assert list(caught.value.failures) == [1]
    with pytest.raises(ValueError, match="too late"):
        run(closed_loop(Picky(limit=[9, 2]), steps=5, debug=True))


def test_the_processors_rounding_mode_is_put_back():
    assert run(closed_loop(Grow(rate=0.5), steps=2000)).level == 0
    assert np.array([1e-300]) * 1e-20 > 0


def test_a_log_has_the_steps_that_led_to_a_failure_while_tiles_take_turns():
    log, stage = LogFrame(runs=[0]), Grow(rate=[1e100, *[1] * 199])
    with pytest.raises(RunError, match="Run 0 failed"):
        run(closed_loop(stage, log, steps=1000, tile=1, workers=1))
    assert log.frame.level[:4].tolist() == [1e100, 1e200, pytest.approx(1e300), np.inf]
