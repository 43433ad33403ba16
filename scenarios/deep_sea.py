"""Score agents on bsuite's deep sea, a test of deep exploration.

Each agent gets up to 10,000 episodes in seas of the sizes 10, 12, ..., 50, and a run ends once it
has solved its sea. The score is the share of the seas solved in fewer than 2^size + 100 episodes,
which is about what random actions would need.
"""

import sys
from collections.abc import Sequence

from scenarios.command import Command
from scenarios.comparison import Comparison, compare


def comparison() -> Comparison:
    from scenarios.catalog import deep_sea
    from scenarios.catalog.mdps import AGENTS

    return Comparison(
        title="The deep sea",
        domains={"deep-sea": deep_sea.SEAS},
        agents=AGENTS,
        measures=[],
        adapt=deep_sea.only_the_score,
        findings=deep_sea.findings,
        sections=deep_sea.sections,
        summary=deep_sea.summary,
    )


def main(argv: Sequence[str] | None = None) -> int:
    example = "--agent optimistic-q:epsilon=0,alpha=1 --agent q-learning --runs 10"
    return compare(Command("deep_sea", __doc__, example=example), comparison, argv)


if __name__ == "__main__":
    sys.exit(main())
