"""Compare pseudo-counts, ICM and RND on pixels, with deep learners.

With no flags, each bonus explores a maze whose only reward is in its far corner. It needs the
`deep` extra. Steps are counted over all of an agent's parallel environments.
"""

import sys
from collections.abc import Sequence
from typing import Any

from scenarios.catalog.keywords import gym_keywords
from scenarios.command import Command, UsageError
from scenarios.comparison import Comparison, Domain, Experiment, compare

BONUSES = ("none", "pseudo-count", "icm", "rnd")


def comparison() -> Comparison:
    try:
        from components.deep import deep_gym
    except ModuleNotFoundError as error:
        raise UsageError(str(error)) from None
    from components import Acrobot, CartPole, MountainCar, PixelMaze, TimeLimit
    from scenarios.catalog.deep.agents import AGENTS
    from scenarios.catalog.deep.graph import MEASURES, training
    from scenarios.catalog.deep.report import findings, sections

    def maze(about: str, tv: bool = False, layout: str = "rows", texture: int = 0) -> Domain:
        def build(layout: str = layout, texture: int = texture) -> list[Any]:
            return [PixelMaze(tv=tv, layout=layout, texture=texture)]

        return Domain(
            build, about, agents=("pixels", "icm", "rnd", "disagreement") if tv else BONUSES
        )

    def control(world: type, limit: int, about: str) -> Domain:
        def build(limit: int = limit) -> list[Any]:
            return [world(), TimeLimit(steps=limit)]

        return Domain(build, about, steps=200_000, runs=16, agents=("none", "icm", "rnd"))

    def gym(id: str, screen: int = 42, stack: int = 4, **keywords: Any) -> list[Any]:
        return [deep_gym(id, screen=screen, stack=stack, **gym_keywords(keywords))]

    return Comparison(
        title="Deep curiosity",
        domains={
            "pixel-maze": maze("Nine rooms in a serpentine, with one reward at the far end."),
            "pixel-maze-tv": maze("The maze, with a noisy TV in its first room.", tv=True),
            "pixel-maze-2": maze("Another map, with another floor.", layout="columns", texture=1),
            "cartpole": control(CartPole, 500, "A cart balances a pole for as long as it can."),
            "mountain-car": control(
                MountainCar, 200, "A car backs up one hill to climb the other."
            ),
            "acrobot": control(Acrobot, 500, "Two hanging links must swing their tip high."),
            "gym:ID": Domain(
                gym,
                "A Gymnasium environment with discrete actions. Settings in its name go to it.",
                steps=100_000,
                runs=1,
                agents=("none", "icm", "rnd"),
            ),
        },
        agents=AGENTS,
        measures=MEASURES,
        experiments=[Experiment("pixel-maze")],
        steps=600_000,
        runs=3,
        findings=findings,
        sections=sections,
        adapt=training,
        processes=True,
    )


def main(argv: Sequence[str] | None = None) -> int:
    command = Command("deep", __doc__, example="--domain pixel-maze-tv --agent icm --agent pixels")
    add = command.add_argument
    add(
        "--learner",
        choices=("ppo", "a2c", "dqn"),
        help="the learner of every agent (default: ppo, but dqn for pseudo-count)",
    )
    add("--device", metavar="NAME", help="where torch trains, such as cuda (default: cpu)")
    add(
        "--weights",
        metavar="PATH",
        help="fine-tune the networks of this checkpoint, or of the runs in this results folder",
    )
    return compare(command, comparison, argv, flags=["learner", "device", "weights"])


if __name__ == "__main__":
    sys.exit(main())
