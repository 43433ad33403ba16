"""Every compiled stage, in the smallest agent that feeds it: fused, and with an Rx operator."""

import inspect
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np
from reactivex import operators as ops

import components as c
import sinks
from benchmarks import plain_agent
from benchmarks.measuring import one_core, seconds
from streams import GraphError, Stage, closed_loop, run
from streams.fields import Role
from streams.graph.feedback import ENDINGS
from streams.stage import ports

HEADER = (
    "| stage | vectors | 1 run | 33 | 10,000 | worst, against run by run "
    "| unfused: 1 run | 33 | 10,000 | worst, against Python and fused |\n" + "| --- " * 10 + "|"
)
MEANS = np.linspace(0.1, 0.9, 10)
ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "Bandit": (c.Noise(), c.RandomWalk(), c.Constant()),
    "BernoulliBandit": (MEANS,),
    "GaussianBandit": (MEANS,),
    "GridWorld": ("S...\n.H.H\n...H\nH..G",),
    "Horde": (c.GVF("reward"),),
    "InformedPlanner": (c.RiverSwim(),),
    "OptimalValues": (c.RiverSwim(),),
    "TVGrid": ("ST\n.G",),
    "TabularMDP": ([[[0.5, 0.5]], [[1, 0]]], [[0], [1]]),
}
KEYWORDS = {"Occupancy": {"region": [0, 0, 0, 1, 1, 1]}}
# Agents that stand-ins cannot make up.
ON_FEATURES = c.EpsilonGreedy(), c.Sarsa(reward="reward")
LEARNED = c.RiverSwim(), c.EpsilonGreedy(), c.WatkinsQ(reward="reward", values="learned")
MODELLED = c.RiverSwim(), c.EpsilonGreedy(), c.ChangeModel(), c.StateRewards()
AGENTS: dict[str, list[Stage]] = {
    "Acrobot": [c.Acrobot(), c.TileCoder(tilings=2, tiles=2), *ON_FEATURES],
    "CartPole": [c.CartPole(), c.TileCoder(tilings=2, tiles=2), *ON_FEATURES],
    "MountainCar": [c.MountainCar(), c.TileCoder(), *ON_FEATURES],
    "TileCoder": [c.MountainCar(), c.TileCoder(), *ON_FEATURES],
    "FourierBasis": [c.MountainCar(), c.FourierBasis(), *ON_FEATURES],
    "ActionBias": [*LEARNED, c.ActionBias(unbiased="learned")],
    "ValueSum": [*LEARNED, c.ValueSum(first="learned", second="learned")],
    "StatePlanner": [*MODELLED, c.StatePlanner()],
}
ORDER = ("domains", "policies", "predictors", "models", "signals", "learners")


def _rank(stage: Stage) -> int:
    room = type(stage).__module__.split(".")[1]
    if room == "domains" and not _writes([stage], "next_state"):
        return 1  # it follows a domain, as a time limit does
    place = 2 * ORDER.index(room) if room in ORDER else 2 * len(ORDER)
    return place + _writes([stage], "drive")  # it follows a signal


def _writes(graph: list[Stage], port: str) -> bool:
    return any({port, f"next_{port}"} & set(ports(each, Role.WRITES)) for each in graph)


def _agent(stage: Stage) -> list[Stage]:
    """The stage, and the first stand-in for each field that is read, in a world that suits it."""
    reward = next((f for f in ("drive", "curiosity") if _writes([stage], f)), "reward")
    others = [c.EpsilonGreedy(), c.WatkinsQ(reward=reward), c.SampleAverage(), c.TDLambda()]
    others += [c.CountModel(), c.AbsoluteError(), c.Autostep()]
    is_policy = isinstance(stage, c.Policy)
    worlds = [c.BernoulliBandit(MEANS)] * is_policy + [c.RiverSwim(), c.BernoulliBandit(MEANS)]
    for world in [*worlds, c.DrifterDistractor(), c.HungryThirsty()]:
        graph, needed = [stage], ["next_state", "next_action"]
        spare = [world, *[c.SampleAverage()] * is_policy, *others]
        for port in needed:
            if not _writes(graph, port):
                graph += [each for each in spare if _writes([each], port)][:1]
            read = {p for each in graph for p in ports(each, Role.READS)} - {*needed, *ENDINGS}
            needed += sorted(read)
        try:
            return list(closed_loop(*sorted(graph, key=_rank)).operators)
        except GraphError as error:
            refusal = error
    raise refusal


def _nanoseconds(graph: list[Any], runs: int, tile: int | None = None) -> float:
    """Per agent-step: the quickest of the stretches between one event and the next."""
    every = 1
    while True:
        loop = closed_loop(*graph, runs=runs, every=every, steps=6 * every, workers=1, tile=tile)
        times = run(loop.pipe(ops.map(lambda _: perf_counter()), ops.to_list()))
        if (quickest := np.diff(times).min()) > 0.01 and every >= 50:
            return quickest / runs / every * 1e9
        every = max(50, int(every * 0.015 / quickest))


def _line(name: str, graph: list[Stage], python: float) -> str:
    loop = closed_loop(*graph, runs=10_000, workers=1)
    has_large_table = any(place.pitch for place in loop.layout.places.values())
    vectors = "yes" if loop.is_vectorised() else "in part" if has_large_table else "**stopped**"
    apart = [graph[0], ops.do_action(lambda step: None), *graph[1:]]
    sizes = 1, 33, 10_000
    fused = [_nanoseconds(graph, runs) for runs in sizes]
    alone = fused if loop.layout.width == 1 else [_nanoseconds(graph, runs, 1) for runs in sizes]
    unfused = [_nanoseconds(apart, runs) for runs in sizes]
    worst = max(ours / theirs for ours, theirs in zip(fused[1:], alone[1:], strict=True))
    dearest = max(u / (f + python / runs) for u, f, runs in zip(unfused, fused, sizes, strict=True))
    cells = [*(f"{ns:,.1f}" for ns in fused), f"{worst:.2f}x", *(f"{ns:,.0f}" for ns in unfused)]
    return f"| `{name}` | {vectors} | {' | '.join(cells)} | {dearest:.1f}x |"


def agents() -> dict[str, list[Stage]]:
    """An agent for each compiled stage that the packages export, by the stage's name."""
    exported = {name: getattr(room, name) for room in (c, sinks) for name in room.__all__}
    stages = [
        kind(*ARGUMENTS.get(name, ()), **KEYWORDS.get(name, {}))
        for name, kind in exported.items()
        if inspect.isclass(kind) and issubclass(kind, Stage) and kind.step is not Stage.step
    ]
    named = {type(stage).__name__: stage for stage in sorted(stages, key=_rank)}
    return {name: AGENTS.get(name) or _agent(stage) for name, stage in named.items()}


def measure() -> Iterator[str]:
    with one_core():
        python = seconds(lambda: plain_agent.simulate(20_000)) / 20_000 * 1e9
        for name, agent in agents().items():
            yield _line(name, agent, python)
