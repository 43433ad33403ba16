"""A graph that is called again with new values is never stale."""

import gc
import weakref

import numpy as np
import pytest

from components import WatkinsQ
from sinks import Return
from streams import Stage, closed_loop, from_frame, parameter, run, writes

SCALE, OFFSETS = 1, np.zeros(2)


def scaled(x):
    return SCALE * x + OFFSETS[1]


class Scaled(Stage):
    x: float = parameter()
    y: float = writes()

    def step(self):
        self.y = scaled(self.x)


def test_new_values_and_changed_code_are_both_seen(monkeypatch):
    def result(x):
        return run(closed_loop(Scaled(x=x), steps=1)).y[0]

    assert [result(2.0), result(3.0)] == [2, 3]
    monkeypatch.setitem(globals(), "SCALE", 10)
    monkeypatch.setitem(globals(), "OFFSETS", np.zeros(2))
    assert result(2.0) == 20
    OFFSETS[1] = 5
    assert result(2.0) == 25
    monkeypatch.setattr(scaled, "__code__", (lambda x: -x).__code__)
    assert result(2.0) == -2
    monkeypatch.setattr(Scaled, "step", lambda self: None)
    assert result(2.0) == 0


def test_a_long_recording_shares_its_kernel_with_the_next_but_is_not_kept():
    def played(reward):
        loop = from_frame({"reward": np.full(2**20 + 1, reward)}).pipe(Return())
        column = weakref.ref(loop.layout.initial["Column[reward].column"])
        return run(loop).return_[0], loop.layout.kernels, column

    (first, kernels, column), (second, again, _) = played(1.0), played(2.0)
    assert (first, second) == (2**20 + 1, 2**21 + 2)
    assert kernels is again
    gc.collect()
    assert column() is None


def test_other_values_may_need_other_stages():
    source = from_frame({"state": [1, 0, 1], "reward": [1.0, 2.0, 4.0]})
    loop = source.pipe(WatkinsQ(reward="reward", alpha=1.0, gamma=0.0))
    for gamma, values in (0.0, [2, 4]), (0.5, [2.5, 1]), (0.25, [2.25, 1]), (0.0, [2, 4]):
        last = run(loop.with_parameters({"WatkinsQ.gamma": gamma}))
        assert last.values.ravel() == pytest.approx(values)
