"""Random programs in array notation give what NumPy gives for plain arrays."""

import random
from types import SimpleNamespace

import numpy as np
import pytest

from streams import Stage, Table, closed_loop, run, writes

ARRAYS = (
    "self.a", "self.b", "self.a[::-1]", "self.m[1]", "self.m[self.i]", "self.m[:, 2]", "u", "v",
    "self.m.T[self.i]", "self.b[self.picks]", "self.m[self.picks, 1]", "np.arange(len(u))",
    "self.m[self.picks].sum(axis=0)", "self.m.max(axis=1)", "self.m.argmin(axis=0)",
    "({v} + {v})", "({v} - {x} * {v})", "({v} / (1 + abs({v})))", "(self.m @ {v})",
    "({v} @ self.m)", "(self.m.T @ {v})", "np.maximum({v}, {x})", "np.where({v} > 0, {v}, {x})",
    "np.clip({v}, -1, 2)", "{v}.copy()", "halved({v})", "np.outer({v}, {v}).mean(axis=0)",
    "({v} + 1)[self.picks]", "np.cumsum({v})", "np.concatenate((u[1:], v[:1]))", "({v} ** 2)",
)  # fmt: skip
NUMBERS = (
    "0.5", "-2", "{v}.sum()", "{v}.min()", "np.dot({v}, {v})", "{v}[2]", "({v} > 0).sum()",
    "{v}.argmax()", "self.m[1:, ::2].sum()", "{v}.std()", "np.linalg.norm({v})", "bumped(self.b)",
)  # fmt: skip
STATEMENTS = (
    "self.a += {w}", "self.b[:] = {w}", "self.a[1:] = self.a[:-1]", "self.b[:-1] -= {w}[1:]",
    "self.m[self.i] -= {w}", "self.m[:, 1] = {w}", "self.a[self.picks] += {w}", "u = {w}",
    "self.m += np.outer({w}, {w})", "self.m[self.picks] *= {w}", "self.m[...] = self.m.T",
    "v -= {w}", "u, v = v, u", "for _ in range(3): u, v = {w}, u", "if {x} > 0.1: v = {w}",
    "u[self.picks] = u + {w}",
)  # fmt: skip


def halved(x):
    return x / 2


def bumped(x):
    x += 0.25
    return x[0]


def written(template, draw, depth=2):
    """The template, with a random expression for each {v} and {x}. {w} is a bounded {v}."""
    template = template.replace("{w}", "np.tanh({v} / 7)")
    for mark, choices in ("{v}", ARRAYS), ("{x}", NUMBERS):
        while mark in template:
            allowed = [each for each in choices if depth or "{" not in each]
            template = template.replace(mark, written(draw.choice(allowed), draw, depth - 1), 1)
    return template


@pytest.mark.parametrize("seed", range(6))
def test_a_random_program_gives_numpys_value(seed):
    draw, numbers, n = random.Random(seed), np.random.default_rng(seed), (3, 19, 70)[seed % 3]
    lines = ["u, v = self.a * 2, self.b.copy()"]
    lines += [written(draw.choice(STATEMENTS), draw) for _ in range(6)] + ["self.a += u - v"]
    source = "def step(self):\n    " + "\n    ".join(lines)
    scope = {"np": np, "halved": halved, "bumped": bumped, "__name__": __name__}
    exec(source, scope)
    cells = {"a": numbers.normal(size=n), "b": numbers.normal(size=n), "i": np.int64(2)}
    cells |= {"m": numbers.normal(size=(n, n)), "picks": numbers.integers(n, size=n)}
    body = {name: writes(*value.shape, initial=value.tolist()) for name, value in cells.items()}
    body["__annotations__"] = dict.fromkeys("abm", Table) | {"picks": Table[int], "i": int}
    stage = type("Random", (Stage,), body | {"step": scope["step"]})()
    scope["step"](SimpleNamespace(**cells))
    for settings in {"runs": 5 if seed % 2 else 1}, {"debug": True}:
        last = run(closed_loop(stage, steps=1, **settings))
        for name in "abm":
            np.testing.assert_allclose(last[name][-1], cells[name], atol=1e-9, err_msg=source)
