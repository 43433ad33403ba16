"""Compare ways to explore a bandit: greedy, epsilon-greedy, softmax, UCB1 and Thompson sampling.

By default it shows regret on two of Auer's problems beside the bounds of theory, and learning
curves on the ten-armed testbed.
"""

import sys
from collections.abc import Sequence

from scenarios.command import Command
from scenarios.comparison import Comparison, Curve, Experiment, Measure, compare

TESTBED_AGENTS = ["greedy", "epsilon-greedy:epsilon=0.01", "epsilon-greedy", "softmax", "ucb1"]


def comparison() -> Comparison:
    from scenarios.catalog.bandits import AGENTS, DOMAINS, against_theory
    from sinks import OptimalActions, Regret, Return

    return Comparison(
        title="Exploration in bandits",
        domains=DOMAINS,
        agents=AGENTS,
        sinks=lambda: [Regret(), OptimalActions(), Return()],
        measures=[
            Measure("regret", best="low"),
            Measure("return"),
            Measure("late_reward", "return", late=0.1),
            Measure("late_share_optimal", "optimal_actions", late=0.1),
            Measure("share_optimal"),
        ],
        curves=[
            Curve("regret", log_time=True),
            Curve(
                "share_optimal", "optimal_actions", per_step=True, label="share of optimal actions"
            ),
        ],
        experiments=[
            Experiment("auer-12"),
            Experiment("auer-1"),
            Experiment("testbed", [*TESTBED_AGENTS, "gradient", "thompson"]),
            Experiment("testbed", ["epsilon-greedy"], sweep=("epsilon", [0.01, 0.03, 0.1, 0.3])),
            Experiment("testbed", ["ucb1"], sweep=("c", [0.125, 0.25, 0.5, 1, 2, 4])),
        ],
        steps=100_000,
        remarks=against_theory,
    )


def main(argv: Sequence[str] | None = None) -> int:
    example = "--domain auer-12 --agent ucb1 --agent ucb1:c=0.5 --agent thompson"
    return compare(Command("bandits", __doc__, example), comparison, argv)


if __name__ == "__main__":
    sys.exit(main())
