"""What compiles, and what is refused; a stage can be debugged as Python."""

import math
import sys

import hypothesis
import numpy as np
import pytest

from scenarios.agent import curious_agent
from sinks import LogFrame
from streams import (
    CompileError,
    Random,
    Stage,
    Table,
    closed_loop,
    data,
    fingerprint,
    from_frame,
    memory,
    part,
    reads,
    run,
    writes,
)


def test_a_function_that_uses_a_large_library_has_a_steady_fingerprint():
    def uses(settings):
        return hypothesis.given(settings), pytest.approx(1)

    before = fingerprint(uses)
    hypothesis.find(hypothesis.strategies.integers(), lambda number: number > 3)
    assert fingerprint(uses) == before


def test_numpys_clip_and_where_take_numbers():
    class Clipped(Stage):
        value: float = writes()

        def step(self):
            self.value = np.clip(self.t - 2.5, -1, 1) + np.where(self.t > 3, 10, 0)

    log = LogFrame()
    run(closed_loop(Clipped(), log, steps=5))
    assert log.frame.value.tolist() == [-1, -1, -0.5, 0.5, 11]


@pytest.mark.parametrize("runs", [1, 100])
def test_a_long_chain_that_all_runs_share_compiles(runs):
    class Best(Stage):
        means: Table = data(200)
        best: float = writes()

        def start(self):
            self.best = self.means.max()

        def step(self):
            self.best += self.means.min()

    last = run(closed_loop(Best(means=np.arange(1, 201)), runs=runs, steps=3))
    assert last.best.tolist() == [203] * runs


GAIN = 2


def test_a_global_changed_in_a_notebook_is_seen(monkeypatch):
    class Scaled(Stage):
        value: float = writes()

        def step(self):
            self.value = GAIN

    loop = closed_loop(Scaled(), steps=1)
    assert run(loop).value == 2
    monkeypatch.setitem(globals(), "GAIN", 3)
    assert run(loop).value == 3


def test_fingerprints_cover_code_and_options_but_not_values():
    assert fingerprint(curious_agent(epsilon=0.1)) == fingerprint(curious_agent(epsilon=0.2))
    assert fingerprint(curious_agent()) != fingerprint(curious_agent(ude="white"))

    def scaling(factor):
        return lambda x: factor * x

    assert fingerprint(scaling(2)) == fingerprint(scaling(2)) != fingerprint(scaling(2.0))


@pytest.mark.parametrize("debug", [False, True])
def test_what_a_step_may_use(debug):
    weights = np.array([1.0, 10.0, 100.0])

    class Base(Stage):
        LIMIT = 4
        grid: Table = memory(2, 3)

        def step(self):
            for row in self.grid:
                for column in range(row.shape[0]):
                    row[column] += weights[column]

        @staticmethod
        def doubled(value):
            return 2 * value

    class Rich(Base):
        answers: Table = writes(6)

        @property
        def corner(self):
            return self.grid[1][2]

        def step(self):
            Base.step(self)
            self.answers[0] = max(self.grid[0]) + sum(self.grid[1])
            self.answers[1] = self.grid.sum() - self.grid[0].min()
            self.answers[2] = math.gamma(self.LIMIT + self.t) + math.tanh(self.t) + np.log1p(self.t)
            self.answers[3] = self.doubled(self.corner)
            self.answers[4] = self.t // 2 + self.t % 2 + 2.0**self.t
            self.answers[5] = len(self.grid.flat)

    answers = run(closed_loop(Rich(), steps=2, debug=debug)).answers[0]
    np.testing.assert_allclose(answers, [422, 442, 24 + math.tanh(1) + math.log(2), 400, 3, 6])


@pytest.mark.parametrize("debug", [False, True])
def test_numbers_have_the_types_that_they_seem_to_have(debug):
    moves = [(0, 1), (-1, 0)]

    class Mixed(Stage):
        count: float = reads()
        inverse: float = writes()
        negative: int = writes()
        random: Random = part()

        def step(self):
            self.inverse = self.count**-1
            self.negative = self.random.integer(1) - 1 + moves[self.t + 1][0]

    last = run(from_frame({"count": [4]}, debug=debug).pipe(Mixed()))
    assert (last.inverse, last.negative) == (0.25, -2)


@pytest.mark.parametrize("debug", [False, True])
def test_a_table_of_bytes_is_carried_into_the_next_step(debug):
    class Frames(Stage):
        next_frame: Table[np.uint8] = writes(2)

        def step(self):
            self.next_frame[1] = 254 + self.t

    assert run(closed_loop(Frames(), steps=2, debug=debug)).frame.tolist() == [[0, 254]]


def test_debug_mode_gives_the_same_run():
    compiled, plain = (
        run(closed_loop(*curious_agent(), runs=2, steps=200, debug=d)) for d in (False, True)
    )
    assert plain.counts.tolist() == compiled.counts.tolist()
    np.testing.assert_allclose(plain.values, compiled.values, rtol=1e-12)


def test_the_environment_variable_lets_a_step_print_and_break(monkeypatch, capsys):
    class Chatty(Stage):
        total: float = memory()

        def step(self):
            self.total += 0.5
            print(self.t, self.total)
            breakpoint()

    monkeypatch.setenv("CURIOSITY_DEBUG", "1")
    monkeypatch.setattr(sys, "breakpointhook", lambda: print("stopped"))
    run(closed_loop(Chatty(), steps=2))
    assert capsys.readouterr().out == "0 0.5\nstopped\n1 1.0\nstopped\n"


def helper(value):
    return value.upper()


class Faulty(Stage):
    given: float = reads(default=1.0)
    count: int = writes()
    table: Table = memory(2)


class Prints(Faulty):
    def step(self):
        self.count = 1
        print(self.count)


class Misspells(Faulty):
    def step(self):
        self.count = 1
        self.cuont = 2


class Rounds(Faulty):
    def step(self):
        self.count = self.given / 2


class Overwrites(Faulty):
    def step(self):
        self.given = 2


class Allocates(Faulty):
    def step(self):
        self.table[0] = np.zeros(self.t)[1]


class Calls(Faulty):
    def step(self):
        self.count = helper(self.given)


class Indexes(Faulty):
    def step(self):
        self.table[self.given] = 1


class Anneals(Faulty):
    def step(self):
        self.table[0] = self.t**2 + 2**-self.t


class Gambles(Faulty):
    def step(self):
        self.table[0] = np.random.random()


@pytest.mark.parametrize(
    ("stage", "line", "cause"),
    [
        (Prints, "print(self.count)", "need the interpreter"),
        (Misspells, "self.cuont = 2", "Did you mean 'count'"),
        (Rounds, "self.count = self.given / 2", "holds int64, and cannot take float64"),
        (Overwrites, "self.given = 2", "cannot be assigned"),
        (Allocates, "np.zeros(self.t)", "known when the stage is compiled"),
        (Calls, "return value.upper()", "upper"),
        (Indexes, "self.table[self.given] = 1", "integer indices"),
        (Anneals, "2**-self.t", "Make one of them a float"),
        (Gambles, "test_compiler.py", "use self.random"),
    ],
)
def test_code_that_cannot_compile_is_pointed_at(stage, line, cause):
    with pytest.raises(CompileError) as caught:
        run(closed_loop(stage(), steps=1))
    message = str(caught.value)
    assert stage.__name__ in message
    assert line in message
    assert cause in message
    assert len(message.splitlines()) <= 5


def test_the_papers_agent_is_vectorised():
    assert closed_loop(*curious_agent(epsilon=np.linspace(0, 1, 400))).is_vectorised()
