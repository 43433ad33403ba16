"""Graphs of stages whose code is drawn at random give the same results however they are run.

`GRAPHS=200 pytest tests/streams/test_random_graphs.py` tries more of them.
"""

import math
import os
import random

import numpy as np
import pytest
from reactivex import operators as ops

import streams
from sinks import LogFrame
from streams import closed_loop, run

STEPS = 30
TEMPLATE = """
class Drawn(Stage):
    gain: float = parameter(1.0)
    x: float = reads(delayed=True, default=0.25)
    k: int = reads(delayed=True, default=1)
    y: float = writes()
    n: int = writes()
    {ending}: bool = writes()
    level: float = memory(initial=0.5)
    table: Table = memory({rows}, {columns})
    visits: Table[int] = memory({columns})
    random: Random = part()

    def reset(self):
        self.level = {fresh}

    def step(self):
        row, column = (self.t + self.n) % {rows}, self.k % {columns}
        {statements}
        self.y, self.n = {output}, {count}
        self.{ending} = self.random.uniform() < 0.1
"""
LEAVES = ["self.gain", "self.x", "self.level", "self.random.uniform()", "self.random.normal()"]
CELLS = ["self.table[row, column]", "self.table[row].max()", "self.table.min()"]
# Each keeps numbers near 1 and has a slope of at most 1, so that rounding errors cannot grow.
FORMS = [
    "({} + {}) / 2",
    "math.tanh({} - {}) / 2",
    "max({}, {})",
    "math.exp(-abs({})) / 2 - {} / 2",
    "math.log(1 + abs({})) / 2 + math.sqrt(1 + {} ** 2) / 4",
    "({} if self.random.uniform() < 0.4 else {})",
    "({} if self.visits[column] % 2 else {})",
]
STATEMENTS = [
    "self.level = {}",
    "self.table[row, column] = {}",
    "self.visits[column] += self.x > 0.123",
    "if self.random.uniform() < self.gain: self.level = {}",
    "for cell in range(len(self.table.flat)): self.table.flat[cell] *= 0.9",
    "for cell in range(column): self.table[row, cell] = {}",
    "while self.random.uniform() < 0.3: self.level = {}",
]
COUNTS = ["self.random.integer(5)", "self.visits[column]", "self.k // 2 + (self.level > 0.321)"]


def expression(draw, depth):
    if not depth:
        return f"({draw.choice(LEAVES + CELLS)})"
    inner = (expression(draw, draw.randrange(depth)) for _ in range(2))
    return f"({draw.choice(FORMS).format(*inner)})"


def stage_class(draw, ending):
    statements = [each.format(expression(draw, 2)) for each in draw.sample(STATEMENTS, 3)]
    source = TEMPLATE.format(
        rows=draw.choice([1, 1, 2, 3]),
        columns=draw.choice([1, 2, 3, 5, 9]),
        fresh=draw.choice(LEAVES),
        statements="\n        ".join(statements),
        output=expression(draw, 3),
        count=draw.choice(COUNTS),
        ending=ending,
    )
    scope = {"__name__": __name__, "math": math} | {n: vars(streams)[n] for n in streams.__all__}
    exec(source, scope)
    return scope["Drawn"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("GRAPHS", "4"))))
def test_a_random_graph(seed):
    draw = random.Random(seed)
    endings = draw.sample(["terminated", "truncated", "flag", "other"], draw.randint(2, 3))
    classes = [stage_class(draw, ending) for ending in endings]
    wires = [[draw.randrange(len(classes)) for _ in "xk"] for _ in classes]
    ids = np.array(draw.sample(range(10**6), draw.choice([5, 33, 170, 700])))
    gains = np.random.default_rng(seed).uniform(0, 1, (len(classes), len(ids)))

    def history(rows, apart=False, **settings):
        graph, log = [], LogFrame()
        for at, (stage, (x, k)) in enumerate(zip(classes, wires, strict=True)):
            graph += [stage(gain=gains[at, rows], x=f"y{x}", k=f"n{k}", y=f"y{at}", n=f"n{at}")]
            graph += [ops.map(lambda step: step)] * apart
        run(closed_loop(*graph, log, runs=ids[rows], steps=STEPS, seed=seed, **settings))
        return log.frame.to_numpy(float).reshape(STEPS, len(ids[rows]), -1)

    everyone, some = np.arange(len(ids)), draw.sample(range(len(ids)), 4)
    record = history(everyone, workers=1)
    assert record[:, :, 2:].std(axis=1).max() > 0
    assert np.array_equal(history(everyone, workers=draw.randint(2, 5)), record)
    assert np.array_equal(history(everyone, apart=True), record)
    assert np.array_equal(history(some), record[:, some])
    assert np.array_equal(history(some[:1]), record[:, some[:1]])
    np.testing.assert_allclose(history(some, debug=True), record[:, some], rtol=1e-12, atol=1e-12)
