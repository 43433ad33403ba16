"""Run the full factorial experiment of the paper's Appendix C: 87,480 runs.

It has three levels of seven factors and two of beta_0, whose square therefore cannot be estimated.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from scenarios import cci
from scenarios.command import Command
from scenarios.screen import screen

if TYPE_CHECKING:
    import pandas as pd

    from scenarios.study import Study

# The listing's stats.csv. Its "percentages" are shares of one.
CODED_COLUMNS = {
    "Epsilon": "epsilon",
    "Beta_Naught": "beta_0",
    "Alpha_p": "alpha_p",
    "Alpha_c": "alpha_c",
    "Gamma_p": "gamma_p",
    "Gamma_c": "gamma_c",
    "Lambda_p": "lambda_p",
    "Lambda_c": "lambda_c",
}
MEASURED_COLUMNS = {
    "Percent_Periodic": "share_periodic",
    "Percent_Random": "share_random",
    "Percent_Constant": "share_constant",
    "Return": "return",
}


def study(ude: str = "listing", stats: bool = False) -> Study:
    """The agent and responses of `scenarios.cci`, at the listing's levels."""
    from scenarios.study import FullFactorial, Linear

    paper = cci.study(ude)
    return replace(
        paper,
        title="The full factorial experiment on a curious reinforcement learner",
        # The listing's learning rates are not Table 1's.
        factors=[
            Linear(factor.name, 0.01, 0.99) if factor.name in ("alpha_p", "alpha_c") else factor
            for factor in paper.factors
        ],
        design=FullFactorial(levels={"beta_0": 2}),
        published=None,
        tables={"stats.csv": stats_table} if stats else {},
        source="scenarios.factorial:study",
    )


def stats_table(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs with the listing's columns, and each factor's levels coded as -1, 0 and 1."""
    columns = CODED_COLUMNS | MEASURED_COLUMNS
    table = runs[list(columns.values())].set_axis(list(columns), axis="columns")
    levels = table[list(CODED_COLUMNS)]
    return table.assign(**(levels == levels.max()).astype(int) - (levels == levels.min()))


def main(argv: Sequence[str] | None = None) -> int:
    command = Command("factorial", __doc__, example="--replicates 5 --stats-csv")
    cci.add_ude_flag(command)
    command.add_argument(
        "--stats-csv", action="store_true", help="also write stats.csv, as the listing does"
    )
    return screen(
        command, lambda flags: study(flags.ude, flags.stats_csv), argv, cci.REPLICATES, cci.STEPS
    )


if __name__ == "__main__":
    sys.exit(main())
