"""Show which kinds of curiosity a noisy TV traps, and for how long.

A noisy TV is a place whose observations are random, so an agent can never learn to predict them.
The command also varies the number of TV channels and the learner's optimism. Last, it runs Ady and
Pilarski's agent on their bandit, to see how often each reading of UDE pulls the noise arm.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from scenarios.command import Command
from scenarios.comparison import Agent, Comparison, Curve, Domain, Experiment, Measure, compare

ROOMS = """
    S....#.....
    .....#.....
    ...........
    .....#.....
    T....#....G
"""
SWEPT = ("none", "novelty", "surprise", "information-gain")
READINGS = ("listing", "white", "equation")


def comparison() -> Comparison:
    import numpy as np

    from components import SampleAverage, TVGrid, TVMaze
    from scenarios.agent import curious_agent
    from scenarios.catalog.curiosity.agents import AGENTS, LEARNERS
    from scenarios.catalog.curiosity.bandits import CURIOSITY_BANDIT
    from scenarios.catalog.curiosity.findings import tv_findings, watching, why_ude_likes_noise
    from scenarios.catalog.curiosity.maps import visit_maps
    from sinks import Coverage, Occupancy, Return

    def watchers(domain: list[Any]) -> list[Any]:
        at_tv = np.isin(np.arange(domain[0].states), domain[0].tv)
        return [Occupancy(region=at_tv), Coverage()]

    def paper(reading: str = "listing", beta_0: float = 0.5) -> list[Any]:
        _, *agent, _, _, _ = curious_agent(ude=reading, beta_0=beta_0)  # no domain or sinks
        return [*agent, SampleAverage(reward="curiosity", values="mean_curiosity")]

    maze = Domain(
        lambda channels=50: [TVMaze(channels)],
        "A corridor of six states leads to a reward. Half way along, a door leads to a TV.",
        agents=list(AGENTS),
        sinks=watchers,
        measures=[
            Measure("return"),
            Measure("late_share_tv", "occupancy", label="late share at the TV", late=0.2),
            Measure("share_tv", lambda last: last.occupancy / last.steps_taken),
            Measure("visits", plotted=False),
        ],
        curves=[
            Curve("at_tv", "occupancy", label="share of steps at the TV", per_step=True),
            Curve("reward", "return", label="reward per step", per_step=True),
        ],
    )
    grid = replace(
        maze,
        build=lambda channels=50: [TVGrid(ROOMS, channels)],
        about="Two rooms. The TV is at the bottom left, and the reward at the bottom right.",
    )
    papers = [f"paper:reading={reading}" for reading in READINGS]
    return Comparison(
        title="The noisy TV",
        domains={
            "tv-maze": maze,
            "tv-grid": grid,
            "curiosity-bandit": replace(CURIOSITY_BANDIT, agents=papers),
        },
        agents=AGENTS
        | {
            "paper": Agent(
                paper,
                "Ady and Pilarski's agent, at the centre of their design",
                measures=[Measure("mean_curiosity")],
            )
        },
        steps=100_000,
        runs=20,
        sinks=lambda: [Return()],
        measures=[Measure("return")],
        experiments=[
            Experiment("tv-maze", [*AGENTS, "ude:reading=white", "ude:reading=equation"]),
            Experiment("tv-grid"),
            Experiment("tv-maze", SWEPT[1:], sweep=("channels", [1, 5, 20, 100])),
            Experiment("tv-maze", SWEPT, sweep=("optimism", [0, 1, 10, 100, 1000])),
            Experiment("tv-maze", SWEPT, sweep=("learner", LEARNERS), runs=10),
            Experiment("curiosity-bandit"),
            Experiment("curiosity-bandit", papers, sweep=("beta_0", [0.001, 0.01, 0.1, 0.5, 1])),
        ],
        findings=tv_findings,
        notes=watching,
        sections=lambda results: why_ude_likes_noise(results) + visit_maps(results),
    )


def main(argv: Sequence[str] | None = None) -> int:
    example = "--domain tv-maze --agent surprise --sweep channels=1,10,100"
    return compare(Command("noisy_tv", __doc__, example), comparison, argv)


if __name__ == "__main__":
    raise SystemExit(main())
