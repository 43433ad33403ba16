"""Expressions drawn at random give plain Python's value on extreme inputs, or fail where it raises.

`PROGRAMS=200 pytest tests/streams/test_random_programs.py` tries more of them.
"""

import ast
import math
import operator
import os
import random
import sys
import warnings

import numpy as np
import pytest
from reactivex import operators as ops

from streams import Stage, closed_loop, parameter, run, writes

INTEGERS = [0, 1, 2, 3, 7, 10, 15, 25, 63, 64, 65, 127, 255, 256, 1000, 2**31, 2**32, 2**53 + 1]
INTEGERS += [2**62, 2**63 - 1]
INTEGERS += [-each for each in INTEGERS[1:]] + [-(2**63)]
FLOATS = [0.0, 0.1, 0.285, 0.5, 1.0, 1.5, 2.0, 2.5, 2.675, 3.0, 25.0, 171.7, 708.2, 709.7, 710.0]
FLOATS += [1e-300, 1e-17, 2.0**53, 2.0**63, 1e19, 1.4e154, 1e300, sys.float_info.max, math.inf]
FLOATS += [-each for each in FLOATS] + [math.nan]

# I stands for an integer, F for a float, B for a flag, N for any of them, and W for I or B.
UNARY = "sqrt tan asin acos atan sinh cosh tanh asinh acosh atanh log2 log10 log1p expm1"
UNARY += " exp2 fabs degrees radians"
COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]
FORMS = {
    "I": [
        *(f"W {symbol} W" for symbol in ["+", "-", "*", "//", "%", "<<", ">>"]),
        *(f"I {symbol} W" for symbol in "&|^"),
        *["-W", "+W", "~W", "abs(W)", "W ** 0", "W ** 2", "pow(W, 3)", "W ** 63", "W ** 200"],
        *["int(N)", "round(N)", "math.floor(N)", "math.ceil(N)", "math.trunc(N)"],
        *["round(W, -1)", "round(W, I % 23 - 20)", "divmod(W, W)[0]", "divmod(W, W)[1]"],
        *["min(I, W)", "max(W, I, I)", "I if N else W", "I and I", "I or I", "sum((I, I))"],
        *["math.gcd(W, W)", "math.frexp(F)[1]", "(4, 5, 6)[I]"],
    ],
    "F": [
        *(f"F {symbol} N" for symbol in ["+", "-", "*", "/", "//", "%", "**"]),
        *(f"W {symbol} F" for symbol in ["+", "-", "*", "/", "//", "%", "**"]),
        *(f"math.{name}(N)" for name in UNARY.split()),
        *["W / W", "-F", "+F", "abs(F)", "float(N)", "F ** 2", "F ** 3", "W ** -2", "pow(F, N)"],
        *["math.pow(N, N)", "math.atan2(N, N)", "math.fmod(N, N)", "math.nextafter(N, N)"],
        *["math.copysign(N, float(W))", "math.ldexp(N, I)", "math.frexp(N)[0]"],
        *["round(F, 2)", "round(F, I)", "divmod(F, N)[0]", "divmod(N, F)[1]"],
        *["min(F, F)", "max(F, F)", "max(F, F, F)", "min((F, F, F))", "float(max(N, N))"],
        *["float(min((N, N)))", "float(N if N else N)", "F and F", "F or F"],
    ],
    "B": [
        *(f"N {symbol} N" for symbol in COMPARISONS),
        *(f"I {symbol} F" for symbol in COMPARISONS),
        *["B & B", "B | B", "B ^ B", "not N", "bool(N)", "N < N <= N", "W in (N, N)"],
        *["F not in (0, 1.5)", "any((F, F))", "all((I, I))"],
        *["math.isnan(N)", "math.isinf(N)", "math.isfinite(N)"],
    ],
}
# These may differ in the last digit, which a further operation could magnify.
ROUNDED = [f"math.{name}(N)" for name in ["exp", "log", "erf", "erfc", "gamma", "lgamma"]]
ROUNDED += ["math.sin(N)", "math.cos(N)", "math.log(N, N)", "math.hypot(N, N)"]
LEAVES = {"I": ["m", "n", "m", "n", "3"], "F": ["x", "y", "x", "y", "0.5"], "B": ["p", "q"]}
EVERY_FORM = [(kind, form) for kind, forms in FORMS.items() for form in forms]
EVERY_FORM += [("F", form) for form in ROUNDED]

TEMPLATE = """
class Drawn(Stage):
    line: int = parameter(0)
    i: int = parameter(0)
    j: int = parameter(0)
    I: int = writes()
    F: float = writes(initial=math.nan)
    B: bool = writes()

    def step(self):
        m, n = INTEGERS[self.i % len(INTEGERS)], INTEGERS[self.j % len(INTEGERS)]
        x, y = FLOATS[self.i % len(FLOATS)], FLOATS[self.j % len(FLOATS)]
        p, q = self.i % 2 == 0, self.j % 2 == 0
        {lines}
"""


def filled(draw, form, depth):
    def operand(letter):
        kind = draw.choice({"N": "IFFB", "W": "IIIB"}.get(letter, letter))
        if not depth or draw.random() < 0.3:
            return draw.choice(LEAVES[kind])
        return f"({filled(draw, draw.choice(FORMS[kind]), depth - 1)})"

    return "".join(operand(each) if each in "IFBNW" else each for each in form)


class Oracle(ast.NodeTransformer):
    """Evaluates an expression as Python does, but for the wrapping of +, - and *."""

    def __init__(self, source):
        tree = ast.fix_missing_locations(self.visit(ast.parse(source, mode="eval")))
        self.code = compile(tree, "<drawn>", "eval")
        # An integer that is not also a float fails the run here, as does rounding to 23 digits.
        self.needs_floats = any(each in source for each in (" / ", "max(", "min(", " if "))

    def visit(self, node):
        node = self.generic_visit(node)
        if not isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call | ast.Subscript | ast.Name):
            return node
        wraps = isinstance(getattr(node, "op", None), ast.Add | ast.Sub | ast.Mult | ast.USub)
        wraps = wraps or (isinstance(node, ast.Call) and "'sum'" in ast.dump(node.func))
        if isinstance(getattr(node, "op", None), ast.LShift):
            node = ast.Call(ast.Name("shifted", ast.Load()), [node.left, node.right], [])
        return ast.Call(ast.Name("seen", ast.Load()), [node, ast.Constant(wraps)], [])

    def seen(self, value, wraps):
        if isinstance(value, complex):
            raise ValueError
        if isinstance(value, float) and 0 < abs(value) < sys.float_info.min:
            self.is_tiny = True
        if type(value) is int:
            value = (value + 2**63) % 2**64 - 2**63 if wraps else value
            if not -(2**63) <= value < 2**63:
                raise OverflowError
            self.may_fail |= self.needs_floats and abs(value) > 2**53
        return value

    def round(self, number, digits=None):
        self.may_fail |= digits is not None and abs(digits) > (22 if type(number) is float else 18)
        return round(number, digits)

    def __call__(self, i, j):
        self.may_fail = self.is_tiny = False
        scope = {"math": math, "seen": self.seen, "round": self.round}
        scope["shifted"] = lambda n, places: operator.lshift(n, min(places, 100))
        for at, names in ((i, "mxp"), (j, "nyq")):
            values = INTEGERS[at % len(INTEGERS)], FLOATS[at % len(FLOATS)], at % 2 == 0
            scope |= dict(zip(names, values, strict=True))
        try:
            return eval(self.code, scope)
        except (ArithmeticError, ValueError, IndexError):
            return None


def agrees(got, wanted, is_rounded):
    if got is None or wanted is None or not is_rounded:
        return repr(got) == repr(wanted)
    return got == pytest.approx(wanted, rel=1e-15, abs=0, nan_ok=True)


def check(draw, forms, depth, cases, batches):
    sources = [filled(draw, form, depth) for _, form in forms]
    lines = [
        f"if self.line == {at}: self.{kind} = {source}"
        for at, ((kind, _), source) in enumerate(zip(forms, sources, strict=True))
    ]
    scope = {"__name__": __name__, "Stage": Stage, "parameter": parameter, "writes": writes}
    scope |= {"math": math, "INTEGERS": INTEGERS, "FLOATS": FLOATS}
    exec(TEMPLATE.format(lines="\n        ".join(lines)), scope)
    pairs = [(draw.randrange(10**6), draw.randrange(10**6)) for _ in range(cases)]
    rows = np.array([(at, *pair) for pair in pairs for at in range(len(forms))])

    def outcomes(rows, *between, **settings):
        stage = scope["Drawn"](line=rows[:, 0], i=rows[:, 1], j=rows[:, 2])
        last = run(closed_loop(stage, *between, steps=1, on_failure="flag", **settings))
        values, failed = {kind: last[kind].tolist() for kind in "IFB"}, last.failures
        return [
            None if at in failed else values[forms[line][0]][at]
            for at, line in enumerate(rows[:, 0])
        ]

    compiled, oracles, faults = outcomes(rows), [*map(Oracle, sources)], {}
    for (line, i, j), got in zip(rows.tolist(), compiled, strict=True):
        oracle = oracles[line]
        wanted = oracle(i, j)
        if forms[line][0] == "I" and wanted is not None:  # the field makes an integer of a flag
            wanted = int(wanted)
        is_excused = oracle.is_tiny or (oracle.may_fail and got is None)
        if not (is_excused or agrees(got, wanted, forms[line][1] in ROUNDED)):
            inputs = [each[at % len(each)] for each in (INTEGERS, FLOATS) for at in (i, j)]
            faults[sources[line]] = f"{got} for {wanted}, with m, n, x, y = {inputs}"
    assert not faults, "\n".join(f"{source}: {fault}" for source, fault in faults.items())
    assert any(each is not None for each in compiled)
    for runs in batches:
        starts = range(0, min(len(rows), 60 * runs), runs)
        between = [ops.map(lambda step: step)] * (runs == 33)
        again = [each for at in starts for each in outcomes(rows[at : at + runs], *between)]
        assert repr(again) == repr(compiled[: len(again)])


@pytest.fixture(autouse=True)
def _inverting_a_flag_is_allowed():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Bitwise inversion", DeprecationWarning)
        yield


@pytest.mark.parametrize("share", range(6))
def test_every_operator_and_function_by_itself(share):
    check(random.Random(share), EVERY_FORM[share::6], depth=0, cases=1500, batches=[1])


def test_forms_in_which_an_overflow_meets_another_operation():
    """Each is filled in only one way, as it has none of the letters that stand for operands."""
    whole = [
        "m // n ** 2",
        "m % n ** 2",
        "m // (n * n)",
        "(m * m + 3) % 7",
        "math.frexp(x)[1] << 40",
    ]
    forms = [*(("I", each) for each in whole), ("B", "n + 3 > n"), ("B", "m * m >= 0")]
    check(random.Random(0), forms, depth=0, cases=1500, batches=[1, 33])


FIRST = int(os.environ.get("FIRST_PROGRAM", "0"))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + int(os.environ.get("PROGRAMS", "2"))))
def test_a_random_program(seed):
    draw = random.Random(seed)
    check(draw, draw.sample(EVERY_FORM, 10), draw.choice([1, 2]), cases=400, batches=[1, 33, 200])
