"""Search for the reward function that gives a learner the most fitness (Singh et al., 2009).

Fitness is what the designer wants, such as time spent fed. Each run is one agent's lifetime in a
newly drawn world. The reward that the search finds is then compared with fitness itself and with
known rewards, on fresh runs that the search never saw.
"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from functools import partial

from scenarios.command import RUNNING, Command, whole_number


def main(argv: Sequence[str] | None = None) -> int:
    command = Command("reward_search", __doc__, example="--over signals --domain tv-maze")
    add = command.add_argument
    add(
        "--over",
        choices=("conditions", "signals"),
        help="a reward for each of Hungry-Thirsty's four conditions (its default), or a weight "
        "for each intrinsic signal",
    )
    add(
        "--domain",
        choices=("hungry-thirsty", "tv-maze", "four-rooms-goal"),
        default="hungry-thirsty",
        help="the distribution of worlds",
    )
    add(
        "--search-runs",
        type=whole_number(100, 1_000_000),
        metavar="N",
        help="lifetimes that the search may spend (default: 10000 over conditions, else 1500)",
    )
    add("--runs", type=whole_number(2), metavar="N", default=1000, help="fresh runs of each reward")
    command.add_shared("seed", *RUNNING, steps=80_000)

    def act(arguments: Namespace) -> None:
        from scenarios.catalog.rewards.evolution import evolve

        names = ("domain", "over", "search_runs", "runs", "steps", "seed")
        command.print_results(
            partial(evolve, *(getattr(arguments, name) for name in names)), arguments
        )

    return command.run(act, argv)


if __name__ == "__main__":
    raise SystemExit(main())
