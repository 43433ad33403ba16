"""What the tuning runs show: each candidate's mean, and the winner of each grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from scenarios.comparison.cases import Case
from scenarios.comparison.definition import Measure
from scenarios.comparison.grids import Grid
from scenarios.comparison.intervals import Estimate
from scenarios.runs.jobs import Outcomes

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Tuning:
    """A grid, and the ``outcomes`` of its tuning runs in the ``measure`` that is optimised."""

    grid: Grid
    measure: Measure
    outcomes: Outcomes

    @cached_property
    def estimates(self) -> list[Estimate]:
        """Each candidate's mean over those of its tuning runs that did not fail."""
        values = self.outcomes.values(self.measure.name).reshape(-1, self.grid.runs)
        return [Estimate.of(row[~np.isnan(row)]) for row in values]

    @cached_property
    def winner(self) -> Case:
        """The candidate with the best mean, among those with the fewest failed runs.

        A step size at which most runs diverge must not win on the few that survived.
        """
        sign = 1 if self.measure.best == "high" else -1
        merits = [(each.runs, sign * each.mean) for each in self.estimates]
        return self.grid.candidates[merits.index(max(merits))]

    @property
    def is_tied(self) -> bool:
        """Whether there were several candidates, and all had exactly the same mean."""
        return len(self.estimates) > 1 and len({each.mean for each in self.estimates}) == 1

    @property
    def edges(self) -> dict[str, str]:
        """The winner's numeric settings that are the "lowest" or "highest" value tried."""
        edges: dict[str, str] = {}
        for name, value in self.winner.tuned.items():
            tried = [each.tuned[name] for each in self.grid.candidates if name in each.tuned]
            if all(type(each) in (int, float) for each in tried) and min(tried) < max(tried):
                ends = {min(tried): "lowest", max(tried): "highest"}
                edges |= {name: ends[value]} if value in ends else {}
        return edges

    def sensitivity(self, name: str) -> dict[object, Estimate]:
        """The mean at each value of one setting, with the others held at the winner's values."""
        held = {other: value for other, value in self.winner.tuned.items() if other != name}
        return {
            candidate.tuned[name]: estimate
            for candidate, estimate in zip(self.grid.candidates, self.estimates, strict=True)
            if name in candidate.tuned
            and all(candidate.tuned.get(other, value) == value for other, value in held.items())
        }


def tuning_table(tunings: Sequence[Tuning]) -> "pd.DataFrame":
    """The rows of tuning.csv."""
    import pandas as pd

    tried = [(tuning, each) for tuning in tunings for each in tuning.grid.candidates]
    estimates = [estimate for tuning in tunings for estimate in tuning.estimates]
    own = {name: [getattr(e, name) for e in estimates] for name in ("mean", "std_error", "runs")}
    own["measure"] = [tuning.measure.name for tuning, _ in tried]
    own["winner"] = [each is tuning.winner for tuning, each in tried]
    names = {name: [getattr(each, name) for _, each in tried] for name in ("domain", "agent")}
    settings = pd.DataFrame([each.tuned for _, each in tried])
    settings = settings.rename(columns={name: f"setting_{name}" for name in names | own})
    return pd.concat([pd.DataFrame(names), settings, pd.DataFrame(own)], axis="columns")
