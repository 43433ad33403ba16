"""Compare exploration bonuses on MDPs, and ask whether β/√n always beats β/n.

With no flags, it runs every agent on RiverSwim, SixArms and Chain, then both bonuses over a range
of β on each.
"""

import sys
from collections.abc import Sequence

from scenarios.command import Command
from scenarios.comparison import Comparison, Curve, Experiment, Measure, compare

BETAS: dict[str, list[float]] = {
    "riverswim": [30, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5],
    "sixarms": [300, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5],
    "chain": [1, 3, 10, 30, 100, 300, 1000],
}


def comparison() -> Comparison:
    from scenarios.catalog.mdps import AGENTS, DOMAINS, INVERSE, ROOT, does_the_root_always_win
    from sinks import Return

    return Comparison(
        title="Exploration in MDPs",
        domains=DOMAINS,
        agents=AGENTS,
        sinks=lambda: [Return()],
        measures=[Measure("return"), Measure("late_reward", "return", late=0.2)],
        curves=[Curve("reward", "return", label="reward per step", per_step=True)],
        experiments=[
            *(Experiment(domain) for domain in BETAS),
            *(
                Experiment(d, [ROOT, INVERSE], sweep=("beta", betas), title=f"β/√n and β/n on {d}")
                for d, betas in BETAS.items()
            ),
        ],
        steps=5000,
        runs=200,
        findings=does_the_root_always_win,
    )


def main(argv: Sequence[str] | None = None) -> int:
    example = "--domain gym:FrozenLake-v1 --agent q-learning --set alpha=0.05"
    return compare(Command("exploration", __doc__, example=example), comparison, argv)


if __name__ == "__main__":
    sys.exit(main())
