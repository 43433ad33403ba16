"""A loop whose Rx operators hold functions with a state is not saved, and others resume exactly."""

import functools
import itertools
import random
from types import SimpleNamespace

import numpy as np
import pytest
from reactivex import operators as ops

from streams import GraphError, fork
from tests.streams.test_saving import assert_same, walk

CALLS = 0


def adding(number):
    return ops.map(lambda step: step.replace(extra=step.reward + number()))


def in_a_cell():
    count = 0

    def number():
        nonlocal count
        return (count := count + 1)

    return number


def in_a_global():
    global CALLS
    return (CALLS := CALLS + 1)


def in_a_default(seen=[]):  # noqa: B006
    seen.append(0)
    return len(seen)


def on_the_function():
    on_the_function.count = getattr(on_the_function, "count", 0) + 1
    return on_the_function.count


class Mean:
    def __init__(self):
        self.total = np.zeros(1)

    def __call__(self):
        self.total += 1
        return self.total


STATEFUL = {
    "cell": in_a_cell(),
    "global": in_a_global,
    "default": in_a_default,
    "function's attribute": on_the_function,
    "attribute": Mean(),
    "method": Mean().__call__,
    "generator": np.random.default_rng(0).normal,
    "old generator": np.random.RandomState(0).normal,
    "Python's generator": random.Random(0).random,
    "NumPy's global generator": lambda: np.random.normal(),
    "Python's global generator": lambda: random.random(),
    "iterator": functools.partial(next, itertools.count()),
    "yield": functools.partial(next, (each for each in range(99))),
}


@pytest.mark.parametrize("kind", STATEFUL)
def test_a_function_with_a_state_is_refused(kind, tmp_path):
    last = walk(adding(STATEFUL[kind]), steps=3)
    for use in (lambda: last.save(tmp_path / "a.npz"), lambda: fork(last)):
        with pytest.raises(GraphError, match="given to map at position 3 of the loop has a state"):
            use()
    assert not list(tmp_path.iterdir())


def test_an_object_that_cannot_be_looked_at_still_runs():
    class Options:
        def __getattr__(self, name):
            return {"gain": 2.0}[name]

    options = Options()
    last = walk(adding(lambda: options.gain), steps=3)
    assert last.extra == last.reward + 2


def test_a_condition_with_a_state_is_refused():
    count = in_a_cell()
    with pytest.raises(GraphError, match="given to take_while"):
        fork(walk(ops.take_while(lambda step: count() < 9), steps=3))


def test_pure_functions_and_observers_resume_exactly():
    seen, options = [], SimpleNamespace(gain=2.0, table=np.arange(9.0))
    square = functools.cache(lambda t: t * t)

    def pure(step):
        noise = np.random.default_rng(step.t).normal()
        return step.replace(extra=options.gain * options.table[step.t] + square(step.t) + noise)

    operators = (
        ops.map(pure),
        ops.do_action(seen.append),
        ops.map(lambda step: seen.append(step.t) or step),
        ops.take_while(lambda step: step.t < 99),
    )
    half = walk(*operators, steps=4)
    assert_same(walk(*operators, resume=half, steps=8), walk(*operators, steps=8))
    options.gain = 3.0  # after the loop's end, to make a fork
    assert_same(walk(*operators, resume=half, steps=8), walk(*operators, steps=8))
