"""Finds every exported stage by itself, and puts it through the public checks."""

import inspect

import pytest

import components
import sinks
from streams import BatchStage, Stage, check_stage

EXPORTED = [getattr(package, name) for package in (components, sinks) for name in package.__all__]
STAGES = [
    each for each in EXPORTED if inspect.isclass(each) and issubclass(each, Stage | BatchStage)
]

# For a stage that needs arguments, or other stages beside it: the arguments of check_stage.
EXAMPLES = {
    "BernoulliBandit": lambda: [components.BernoulliBandit([0.9, 0.6])],
    "GaussianBandit": lambda: [components.GaussianBandit([1, -1, 0])],
    "GridWorld": lambda: [components.GridWorld("S.\nHG", slip=0.2)],
    "OptimalValues": lambda: [components.OptimalValues(components.Chain()), components.Chain()],
    "Empowerment": lambda: [components.Empowerment(), components.CountModel()],
    "Occupancy": lambda: [sinks.Occupancy(region=[0, 1, 1])],
    "TVGrid": lambda: [components.TVGrid("ST\n.G", channels=3)],
    "Planner": lambda: [components.Planner(optimism=1), components.CountModel()],
    "PosteriorSampling": lambda: [components.PosteriorSampling(), components.CountModel()],
    "InformedPlanner": lambda: [
        components.InformedPlanner(components.Chain()),
        components.Chain(),
        components.CountModel(),
    ],
    "TileCoder": lambda: [components.TileCoder(2, 3), components.MountainCar()],
    "FourierBasis": lambda: [components.FourierBasis(1), components.MountainCar()],
    "Horde": lambda: [
        components.Horde(components.GVF("reward", [0, 0.9])),
        components.Chain(),
    ],
    "BoxGym": lambda: [components.BoxGym("MountainCar-v0")],
    "SteppedGym": lambda: [components.SteppedGym("FrozenLake-v1")],
    "TabularMDP": lambda: [components.TabularMDP([[[0.5, 0.5]], [[1, 0]]], [[0], [1]])],
    "Bandit": lambda: [components.Bandit(components.RandomWalk(), components.Noise())],
}


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.__name__)
def test_a_stage_passes_the_checks_and_is_documented(stage):
    assert stage.__doc__
    if stage.step.__module__ != "streams.stage":  # else it is a base class
        check_stage(*EXAMPLES.get(stage.__name__, lambda: [stage])())


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.__name__)
def test_a_stage_can_be_printed(stage):
    made = EXAMPLES.get(stage.__name__, lambda: [stage()])()[0]
    assert repr(made).startswith(f"{stage.__name__}(")
