"""A step gives plain Python's value, fails its run, or is refused; alike in every batch."""

import linecache
import math
import operator
from enum import IntEnum

import numpy as np
import pytest
from reactivex import operators as ops

import streams
from streams import CompileError, GraphError, RunError, Stage, Table, closed_loop, memory, run


class Move(IntEnum):
    STAY = 0
    GO = 1


def both(first, second):
    return first + second


SCOPE = {name: vars(streams)[name] for name in streams.__all__} | {
    "__name__": __name__,
    "math": math,
    "np": np,
    "operator": operator,
    "Move": Move,
    "both": both,
    "BYTES": np.array([1, 3, 200], np.uint8),
    "SINGLES": np.array([0.1, 0.2], np.float32),
    "DOUBLES": np.array([0.1, 0.2]),
    "LONG": [at / 4 for at in range(20_000)],
    "WORDS": ["word"] * 2000,
    "MODES": ["b", "c"],
}
TEMPLATE = """
class Written(Stage):
    n: int = parameter(3)
    zero: int = parameter(0)
    mode: str = option("a")
    done: bool = memory()
    cells: Table = memory(3, initial=[1, 2, 3])
    flags: Table[bool] = memory(2)
    bytes: Table[np.uint8] = memory(2)
    singles: Table[np.float32] = memory(2)
    passing: float = memory()
    given: np.float32 = reads(default=1.5)
    value: float = writes()
    random: Random = part()

    def step(self):
        {}
"""


def written(body):
    """A stage with that step. A lone expression is assigned to `value`."""
    body = body if "self.value" in body else f"self.value = {body}"
    source, scope = TEMPLATE.format(body.replace("\n", "\n        ")), dict(SCOPE)
    name = f"step{len(linecache.cache)}.py"
    linecache.cache[name] = len(source), None, source.splitlines(True), name
    exec(compile(source, name, "exec"), scope)
    return scope["Written"]


def outcomes(body, batches=(1, 33), steps=1):
    """What each way of running gives: the value, or None for a failure."""
    stage, found = written(body), []
    ways = [{"runs": runs} for runs in batches] + [{"runs": 2, "debug": True}]
    for way in ways:
        each = stage(n=np.full(way["runs"], 3), zero=np.zeros(way["runs"], int))
        last = run(closed_loop(each, steps=steps, on_failure="flag", **way))
        found += [None if at in last.failures else x for at, x in enumerate(last.value.tolist())]
    return set(found)


@pytest.mark.filterwarnings("ignore:Bitwise inversion")
@pytest.mark.parametrize(
    ("body", "right"),
    [
        ("1000 >> self.n + 62", 0),
        ("0.9 * ~self.done", -0.9),
        ("BYTES[self.zero] - BYTES[1]", 254),
        ("min(1.0, math.sqrt(self.zero - 1.0))", None),
        ("self.zero / self.zero > 0.5", None),
    ],
)
def test_every_batch_agrees(body, right):
    assert outcomes(body, batches=(1, 33, 200)) == {right}


@pytest.mark.parametrize(
    ("body", "right"),
    [
        ("pow(2.0, -self.n) + pow(2, -3)", 0.25),
        ("8.0 ** (self.n + 300.3)", 8.0**303.3),
        ("math.pow(0.125, self.n + 300.3)", 0.125**303.3),
        ("np.power(8.0, self.n + 300.3)", 8.0**303.3),
        ("(8.0 ** (self.cells + 300.3))[2]", 8.0**303.3),
        ("1.0 ** (self.n * math.nan) + math.isnan(8.0 ** (self.n * math.nan))", 2),
        ("float(self.n == 3) + float(self.n == 0)", 1),
        ("(self.mode in ('a', 'b')) + 2 * (self.mode not in MODES) + 4 * (self.mode in MODES)", 3),
        ("self.cells[Move.GO] + (5, 7)[Move.GO] + Move.GO * (self.zero == Move.STAY)", 10),
        ("any(self.cells) + 2 * any(self.flags) + 4 * all(self.cells) + 8 * (2 in self.cells)", 13),
        ("max(self.cells) + min(range(2, 2 + self.n)) + max(zip(self.cells, (4, 5)))[1]", 10),
        ("self.cells.sum() + self.given", 7.5),
        ("LONG[19_996 + self.n] + len(LONG)", 24_999.75),
        ("SINGLES[self.zero] * 3 + 0.1", float(np.float32(0.1) * 3 + 0.1)),
        ("self.singles[0] = 0.1\nself.value = self.singles[0]", float(np.float32(0.1))),
        ("(BYTES[2] + 100) // 2 + (BYTES[2] << self.n + 5) + (BYTES[2] < 300)", 23),
        ("np.fmod(-7, self.n) + 10 * np.fmod(7, -self.n) + np.floor_divide(-7, self.n)", 6),
        ("np.remainder(self.zero - 2**62 - 2**62, self.n - 4)", 0),
        ("Move.GO", 1),
        ("1 / (1 + np.exp(1000.0 * self.n))", 0),
        ("self.passing = -math.inf\nself.passing = self.value = max(self.passing, 1.0)", 1),
        ("self.passing / self.passing > 0.5", None),
        ("(lambda x: 1 / x > 0)(self.zero)", None),
        ("operator.truediv(1, self.zero) > 0", None),
        ("BYTES[0] + 100 * self.n", None),
        ("self.value = 0\nself.bytes[0] = 253 + self.n", None),
        ("self.value = 0\nself.singles[0] = math.nan", None),
        ("self.value = 0\nself.singles[0] = 1e39", None),
        ("self.random.integer(self.zero)", None),
        ("self.random.integer(-self.n)", None),
        ("self.random.gamma(self.zero) > 0", None),
        ("self.random.beta(1.0, math.nan) > 0", None),
        ("x = 1 / self.zero\nwhile x > 1:\n    x /= 2\nself.value = 0", None),
    ],
)
def test_a_step_gives_pythons_value_or_fails(body, right):
    assert outcomes(body, batches=[1]) == {right}


def test_an_integer_beyond_64_bits_fails_the_run_where_python_goes_on():
    stage = written("min(9, max(0, int(math.exp(47 + self.n))))")
    assert run(closed_loop(stage(), steps=1, debug=True)).value == 9
    for runs in (1, 33, 200):
        with pytest.raises(RunError, match="too large for its type at step 0") as caught:
            run(closed_loop(stage(), runs=runs, steps=1))
        assert len(caught.value.failures) == runs


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("pow(2, -self.n)", "Make one of them a float"),
        ("self.random.integer(2.5)", "cannot take float64"),
        ("len(range(self.given))", "takes an integer"),
        ("(DOUBLES[0] > 0) + (DOUBLES[1] > 0)", "NumPy's flags"),
        ("~(np.abs(self.given) > 0)", "NumPy's flags"),
        ("SINGLES[0] * DOUBLES[0]", "mixes NumPy's float32 and float64"),
        ("(BYTES[0] if self.done else 0) - 1", "uint8 on one path"),
        ("self.n & 0xFFFFFFFFFFFFFFFF", "does not fit in 64 bits"),
        ("abs(self.given * 1j)", "complex"),
        ("pow(self.n, 2, 5)", "cannot take"),
        ("len(WORDS)", "must hold only numbers"),
    ],
)
def test_what_cannot_match_python_is_refused_with_its_line(body, cause):
    with pytest.raises(CompileError, match=cause) as caught:
        run(closed_loop(written(body)(), steps=1))
    assert body in str(caught.value)


def test_numpys_flags_are_followed_into_a_function():
    assert outcomes("both(self.n > 0, self.n > 1)", batches=[1]) == {2}
    with pytest.raises(CompileError, match=r"first \+ second\nNumPy's flags"):
        run(closed_loop(written("both(DOUBLES[0] > 0, self.n > 1)")(), steps=1))


def test_try_is_refused_since_it_could_not_catch_a_division_by_zero():
    body = "try:\n    self.value = 1 / self.zero\nexcept Exception:\n    self.value = 0"
    with pytest.raises(CompileError, match="cannot use `try`"):
        run(closed_loop(written(body)(), steps=1))


@pytest.mark.parametrize("cell", ["self.passing", "self.cells[1]"])
@pytest.mark.parametrize("way", [{}, {"runs": 33}, {"debug": True}])
def test_a_passing_nan_fails_the_run_whether_or_not_its_step_is_emitted(cell, way):
    stage = written(f"self.value = {cell} > 0\n{cell} = math.nan if self.t == 2 else 1.0")
    loop = closed_loop(stage(), steps=6, **way)
    for each in (loop, loop.pipe(ops.to_list()), closed_loop(stage(), ops.map(lambda s: s), **way)):
        with pytest.raises(RunError, match="became NaN or infinite at step 2"):
            run(each)


def test_integers_are_drawn_from_the_whole_of_a_large_range():
    stage = written("self.random.integer(10_000_000_000)")
    drawn = run(closed_loop(stage(), runs=10_000, steps=1)).value
    assert 0 <= drawn.min() < drawn.max() < 1e10
    assert abs(drawn.mean() - 5e9) < 4 * 1e10 / math.sqrt(12 * 10_000)
    assert abs((drawn % 2).mean() - 0.5) < 4 * 0.5 / math.sqrt(10_000)
    assert run(closed_loop(stage(), runs=9, steps=1, debug=True)).value.tolist() == [*drawn[:9]]


def test_a_beta_draw_with_tiny_shapes_is_0_or_1():
    drawn = run(closed_loop(written("self.random.beta(1e-9, 3e-9)")(), runs=4000, steps=1)).value
    assert set(drawn) == {0, 1}
    assert abs(drawn.mean() - 0.25) < 4 * math.sqrt(0.25 * 0.75 / 4000)


@pytest.mark.parametrize(
    ("kind", "declaration", "cause"),
    [
        (int, memory(initial=0.9), "initial must be a whole number, not 0.9"),
        (int, streams.writes(initial=math.inf), "initial must be a whole number"),
        (int, streams.reads(default=0.5), "default must be a whole number"),
        (bool, memory(initial=2), "True or False"),
        (bool, streams.parameter(2), "True or False"),
        (int, streams.parameter(2**63), "must be from"),
        (np.uint8, streams.parameter(300), "from 0 to 255"),
        (np.float32, streams.parameter(1e39), "range of float32"),
        (float, memory(initial="1"), "must be a number"),
        (Table, memory(3, initial=[1, 2]), r"shape \(3,\)"),
        (Table, memory(0), "dimension must be a whole number of at least 1, not 0"),
    ],
)
def test_a_declaration_that_would_lose_its_value_is_refused(kind, declaration, cause):
    body = {"x": declaration, "__annotations__": {"x": kind}, "step": lambda self: None}
    with pytest.raises(GraphError, match=cause):
        run(closed_loop(type("Lossy", (Stage,), body)(), steps=1))


@pytest.mark.parametrize("way", [{}, {"runs": 33}, {"debug": True}])
def test_a_table_can_start_from_a_row_or_have_a_table_as_default(way):
    class Rows(Stage):
        grid: Table[int] = streams.writes(2, 3, initial=[1, 2, 3])
        added: Table[int] = streams.reads(2, default=[10, 20])

        def step(self):
            self.grid[1, 0] += self.added[1]

    grids = run(closed_loop(Rows(), steps=1, **way)).grid
    assert (grids == [[1, 2, 3], [21, 2, 3]]).all()
