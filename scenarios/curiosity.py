"""Compare kinds of curiosity in one agent, with no extrinsic reward.

It shows how each signal covers four rooms, how soon it finds a sparse reward there, and which arm
it attends to on two bandits.
"""

from __future__ import annotations

from collections.abc import Sequence

from scenarios.command import Command
from scenarios.comparison import Comparison, Curve, Domain, Experiment, Measure, compare

# With zero values and a centred signal, whatever beats a random walk is the signal's own doing.
EXPLORER = {"learner": "planner", "normalize": True, "alpha": 1, "gamma": 0.8}
NOVELTY = {"novelty": {"form": "inverse"}}
CONTROLS = ("novelty:form=log", "none:optimism=1")


def comparison() -> Comparison:
    from components import FourRooms
    from scenarios.catalog.curiosity.agents import AGENTS
    from scenarios.catalog.curiosity.bandits import CURIOSITY_BANDIT, DRIFTER_DISTRACTOR
    from scenarios.catalog.curiosity.findings import exploring
    from scenarios.catalog.curiosity.maps import visit_maps
    from sinks import Coverage, FirstReward, Return

    rooms = Domain(
        lambda room=15: [FourRooms(room)],
        "Four rooms with no reward. The cover time is the steps taken to visit every cell.",
        steps=60_000,
        settings={"*": EXPLORER} | NOVELTY,
        measures=[
            Measure("cover_time", best="low", reached="coverage"),
            Measure("visits", plotted=False),
        ],
        curves=[Curve("coverage")],
    )
    goal = Domain(
        lambda room=15: [FourRooms(room, goal=True)],
        "Four rooms whose far corner pays 1.",
        steps=30_000,
        settings={"*": EXPLORER} | NOVELTY,
        sinks=lambda: [FirstReward()],
        measures=[
            Measure("first_reward", label="time to the first reward", best="low", reached="found"),
            Measure("found"),
            Measure("visits", plotted=False),
        ],
        curves=[Curve("found", label="share of runs that have found the reward")],
    )
    return Comparison(
        title="Kinds of curiosity",
        domains={
            "four-rooms": rooms,
            "four-rooms-goal": goal,
            "drifter-distractor": DRIFTER_DISTRACTOR,
            "curiosity-bandit": CURIOSITY_BANDIT,
        },
        agents=AGENTS,
        runs=20,
        sinks=lambda: [Coverage(), Return()],
        measures=[Measure("coverage"), Measure("return")],
        experiments=[
            Experiment("four-rooms", [*AGENTS, *CONTROLS]),
            Experiment("four-rooms-goal"),
            Experiment("drifter-distractor"),
            Experiment("curiosity-bandit"),
        ],
        notes=exploring,
        sections=visit_maps,
    )


def main(argv: Sequence[str] | None = None) -> int:
    example = "--domain four-rooms --agent novelty --agent none --set learner=q-learning"
    return compare(Command("curiosity", __doc__, example), comparison, argv)


if __name__ == "__main__":
    raise SystemExit(main())
