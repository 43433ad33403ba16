"""Repeat Ady and Pilarski's screening of a curious agent's eight parameters.

An inscribed central composite design of 280 points is run in random order. A quadratic model is
fitted to each response and reduced, and its optimum is confirmed by fresh runs.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from scenarios.command import Command
from scenarios.screen import screen

if TYPE_CHECKING:
    from scenarios.study import Study

STEPS = 20_000  # section 2.2.1
REPLICATES = 20  # section 2.4


def study(ude: str = "listing", steps: int = STEPS, replicates: int = REPLICATES) -> Study:
    """The paper's experiment, with one reading of its unexpected demon error."""
    from scenarios.agent import curious_agent, share
    from scenarios.catalog import published
    from scenarios.study import CentralComposite, Linear, Study

    return Study(
        title="Parameter screening for a curious reinforcement learner",
        # Sections 2.2.2 and 2.2.3: the curiosity bandit, and the agent of Figure 1.
        graph=curious_agent,
        fixed={"ude": ude},
        steps=steps,
        # Table 1.
        factors=[
            Linear("epsilon", 0.01, 0.99),
            Linear("beta_0", 0.01, 0.99),
            Linear("alpha_p", 0.02, 1),
            Linear("alpha_c", 0.02, 1),
            Linear("gamma_p", 0, 0.98),
            Linear("gamma_c", 0, 0.98),
            Linear("lambda_p", 0, 0.98),
            Linear("lambda_c", 0, 0.98),
        ],
        # Section 2.4: those ranges are hard limits, so the design is inscribed in them.
        design=CentralComposite("inscribed"),
        replicates=replicates,
        # The return (Eq. 1), then the measures that the Discussion leaves to future work.
        responses={
            "return": "return",
            "share_random": share(0),
            "share_periodic": share(1),
            "share_constant": share(2),
            "rms_td_error": "rms_td_error",
        },
        minimize=["rms_td_error"],
        # Section 3.7, checked by running it.
        confirmation_runs=1000,
        search_runs=200_000,
        references={
            "the paper's settings": published.BEST_SETTINGS,
            "a random agent": {"epsilon": 1},
        },
        published=published.TABLE_B1 if (steps, replicates) == (STEPS, REPLICATES) else None,
    )


def add_ude_flag(command: Command) -> None:
    command.add_argument(
        "--ude",
        choices=["listing", "equation", "white"],
        default="listing",
        help="the curiosity signal: as in the paper's listing, which gave its tables; "
        "as in its Eq. 9; or as White defines it",
    )


def main(argv: Sequence[str] | None = None) -> int:
    command = Command("cci", __doc__, example="--replicates 100 --response share_periodic")
    add_ude_flag(command)
    return screen(
        command,
        lambda flags: study(flags.ude, flags.steps, flags.replicates),
        argv,
        REPLICATES,
        STEPS,
    )


if __name__ == "__main__":
    sys.exit(main())
