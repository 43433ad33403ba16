"""`with_parameters` redoes what a constructor had worked out from a parameter."""

import copy
import inspect
import math
import threading

import cloudpickle
import numpy as np
import pytest
from reactivex import never

from components import (
    GVF,
    CountModel,
    CuriosityBandit,
    EpsilonGreedy,
    GaussianThompson,
    Horde,
    Planner,
    RiverSwim,
    RMax,
)
from streams import (
    BatchStage,
    GraphError,
    Part,
    Table,
    closed_loop,
    data,
    frozen,
    parameter,
    parameters,
    part,
    run,
    steerable,
    with_parameters,
    writes,
)


def changed(stage, **settings):
    return with_parameters([stage], {f"{stage.name}.{n}": v for n, v in settings.items()})[0]


class Sum(BatchStage):
    tau: float = parameter(1.0)
    decay: float = parameter(0.0)
    free: float = parameter(0.0)
    powers: Table = data(3)
    total: float = writes()

    def __init__(self, tau=1.0, **settings):
        super().__init__(tau=tau, decay=1 / tau, powers=tau ** np.arange(3), **settings)
        self.offset, self.lock = 100 * self.decay, threading.Lock()

    def step(self):
        self.total[:] = self.tau + self.decay + self.powers.sum() + self.offset + self.free


def total(loop):
    return run(loop).total.item()


def test_parameters_data_and_attributes_follow_a_new_value():
    for stage in Sum(), Sum(4.0), Sum(tau=4.0):
        loop = closed_loop(stage, steps=1)
        before = total(loop)
        assert total(loop.with_parameters({"Sum.tau": 2})) == 2 + 0.5 + 7 + 50
        assert total(loop) == before


def test_a_value_that_the_constructor_sets_can_be_overruled_and_stays():
    loop = closed_loop(Sum(), steps=1).with_parameters({"Sum.decay": 3, "Sum.free": 1000})
    assert total(loop) == 1 + 3 + 3 + 300 + 1000
    assert total(loop.with_parameters({"Sum.tau": 2})) == 2 + 3 + 7 + 300 + 1000


def test_a_slider_cannot_take_over_what_a_constructor_calculates_with():
    assert steerable([Sum()], {}) == ["Sum.free"]
    with pytest.raises(GraphError, match="Sum uses tau in its constructor, which fails"):
        changed(Sum(), tau=never())


class Inner(Part):
    gain: float = parameter(1.0)


def root_of(stage):
    return math.sqrt(stage.inner.gain)


class Outer(BatchStage):
    inner: Inner = part()

    def __init__(self, items=(), **settings):
        super().__init__(**settings)
        self.root = root_of(self) + sum(items)


def test_a_parts_parameter_reaches_its_owners_constructor_in_any_copy():
    stage = frozen(Outer((each for each in (10, 20)), name="it"), idle=True)
    stage.note = "added later"
    for each in stage, copy.deepcopy(stage), cloudpickle.loads(cloudpickle.dumps(stage)):
        new = changed(each, **{"inner.gain": 9})
        assert (new.root, new.name, new.note, new._idles) == (33, "it", "added later", True)
    assert list(inspect.signature(Outer).parameters) == ["items", "settings"]


def test_a_constructor_that_cannot_be_repeated_is_refused_only_if_that_matters():
    class Scaled(BatchStage):
        gain: float = parameter()

        def __init__(self, gain, draw=None, scale=1, items=None):
            super().__init__(gain=gain * scale)
            self.twice = draw and 2 * gain * draw()
            self.first = items and next(items)

    assert changed(Scaled(1, scale=8), gain=3).gain == 3
    for stage, cause in [
        (Scaled(1, draw=np.random.default_rng(0).random), "gives another twice each time"),
        (Scaled(1, draw=lambda: 1, scale=8), "alters the value"),
        (Scaled(1, items=iter(range(9))), "was given an iterator"),
    ]:
        with pytest.raises(GraphError, match=f"Scaled uses gain .*{cause}"):
            changed(stage, gain=3)


def test_stock_stages_become_what_their_constructors_would_make():
    assert changed(GaussianThompson(), prior_mean=5).prior_sigma == 1
    assert changed(GaussianThompson(prior_sigma=3), prior_mean=5).prior_sigma == 3
    assert changed(Horde(GVF("reward") for _ in range(2)), alpha=0.25).alpha == 0.25

    bandit = CuriosityBandit()
    (name,) = (each.name for each in parameters([bandit]) if "frequency" in each.name)
    assert with_parameters([bandit], {name: 0.5})[0].sine.frequency == 0.5

    def optimism(loop):
        return next(s.value for s in loop.wiring.slots() if s.key == "Planner.optimism")

    loop = closed_loop(RiverSwim(), CountModel(), RMax(), Planner(), EpsilonGreedy())
    assert optimism(loop) > 0 == optimism(loop.with_parameters({"Planner.optimism": 0}))
