"""Runs that each step several environments, as a deep learner does.

The loop gives each environment a row, and repeats the run's settings for all its rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from streams.errors import GraphError
from streams.fields import whole_number
from streams.parameter_list import count_runs, for_each_run
from streams.stage import Operator
from streams.step import MAX_RUNS, Batch

MAX_ENVIRONMENTS = 65_536


class Environments(Operator):
    """Gives each run of a loop so many environments, which the run's deep learner shares.

    Events then have an entry for each environment, and environment j of run r has the id
    r × count + j. A parameter still takes one value for each run. In a loop without this operator,
    all the runs are the environments of one deep learner.
    """

    def __init__(self, count: int) -> None:
        self.count = whole_number("The number of environments", count, 1, MAX_ENVIRONMENTS)

    def __repr__(self) -> str:
        return f"Environments({self.count})"

    def __call__(self, source: Any) -> NoReturn:
        raise GraphError(f"{self!r} belongs among the stages of closed_loop(...).")

    @staticmethod
    def among(operators: Sequence[Any]) -> int | None:
        """The count that these operators ask for, if they ask."""
        counts = {each.count for each in operators if isinstance(each, Environments)}
        if len(counts) > 1:
            raise GraphError(f"A loop has one number of environments, not {sorted(counts)}.")
        return min(counts, default=None)


def with_environments(operators: Sequence[Any], batch: Batch) -> tuple[tuple[Any, ...], Batch]:
    """The graph and its batch with a row for each environment, if the graph has `Environments`."""
    if not (count := Environments.among(operators)):
        return tuple(operators), batch
    operators = [each for each in operators if not isinstance(each, Environments)]
    runs = count_runs(operators, len(batch.run) or None)
    whole_number("The number of environments in all", runs * count, 1, MAX_RUNS)
    run = batch.run if len(batch.run) else np.arange(runs)
    whole_number("A run's id", int(run.max()), 0, 2**63 // count - 1)
    ids = (run[:, None] * count + np.arange(count)).ravel()
    ids.setflags(write=False)
    batch = replace(batch, run=ids, environments=count)
    return tuple(for_each_run(operators, batch)), batch
