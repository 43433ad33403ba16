"""What a comparison found: each run's measures, and their means with intervals.

A replay imports this and uses none of it, so pandas and SciPy load only where they are needed.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scenarios.comparison.cases import Case, Panel, cases_of
from scenarios.comparison.definition import Comparison, Curve, Measure
from scenarios.comparison.recipe import CaseGraph, curve_key
from scenarios.report.wording import with_error
from scenarios.study.jobs import Outcomes

if TYPE_CHECKING:
    import pandas as pd

_CURVE_COLUMNS = "domain agent measure steps mean std_error low high runs".split()  # noqa: SIM905


@dataclass(frozen=True)
class Estimate:
    """A mean over runs, with Student's 95% interval: numbers, or arrays. NaN is not known."""

    mean: Any
    std_error: Any
    runs: int

    @classmethod
    def of(cls, values: np.ndarray) -> Estimate:
        runs, unknown = len(values), np.full(values.shape[1:], np.nan)[()]
        error = values.std(axis=0, ddof=1) / np.sqrt(runs) if runs > 1 else unknown
        return cls(values.mean(axis=0) if runs else unknown, error, runs)

    @property
    def margin(self) -> Any:
        from scipy.special import stdtrit

        return stdtrit(self.runs - 1, 0.975) * self.std_error

    @property
    def low(self) -> Any:
        return self.mean - self.margin

    @property
    def high(self) -> Any:
        return self.mean + self.margin

    def differs(self, other: Estimate, level: float = 0.05) -> bool:
        """Whether Welch's test tells the two means apart."""
        from scipy.special import stdtr

        if min(self.runs, other.runs) < 2:
            return False
        a, b = self.std_error**2, other.std_error**2
        if a + b == 0:
            return bool(self.mean != other.mean)
        df = 1 / ((a / (a + b)) ** 2 / (self.runs - 1) + (b / (a + b)) ** 2 / (other.runs - 1))
        return bool(2 * stdtr(df, -abs(self.mean - other.mean) / np.sqrt(a + b)) < level)

    def __str__(self) -> str:
        return with_error(self.mean, self.std_error)


@dataclass(frozen=True, repr=False)
class Results:
    """``runs`` and ``curves`` are the folder's files of the same names."""

    comparison: Comparison
    panels: Sequence[Panel]
    graphs: Mapping[str, CaseGraph]
    outcomes: Mapping[str, Outcomes]
    folder: Path
    seed: int

    @property
    def cases(self) -> list[Case]:
        return cases_of(self.panels)

    def find(self, domain: str, agent: str) -> Case | None:
        return next((c for c in self.cases if (c.domain, c.agent) == (domain, agent)), None)

    def values(self, case: Case, name: str) -> np.ndarray:
        """A measure, or else the curve of that name, with an entry per run that did not fail."""
        outcomes = self.outcomes[case.key]
        if len(outcomes.failures) == case.runs:
            return np.empty(0)
        values = outcomes.measures[name if name in outcomes.measures else curve_key(name)]
        return values[~np.isin(outcomes.runs, list(outcomes.failures))]

    def estimate(self, case: Case, name: str) -> Estimate:
        return Estimate.of(self.values(case, name))

    def curve(self, case: Case, curve: Curve) -> tuple[np.ndarray, Estimate]:
        """The numbers of steps at which the curve has points, and its mean there."""
        graph = self.graphs[case.key]
        times = graph.times(curve) * (graph.environments or 1)
        return times, Estimate.of(self.values(case, curve_key(curve.name)).reshape(-1, len(times)))

    def numbers(self, *cases: Case) -> list[Measure]:
        """The measures of these cases that are one number a run."""
        found = {
            measure.name: measure
            for case in cases
            for measure in self.graphs[case.key].declared
            if np.ndim(self.outcomes[case.key].measures.get(measure.name, 0)) == 1
        }
        return list(found.values())

    @cached_property
    def runs(self) -> pd.DataFrame:
        import pandas as pd

        tables, measures = [], [measure.name for measure in self.numbers(*self.cases)]
        for case in self.cases:
            outcomes = self.outcomes[case.key]
            columns: dict[str, Any] = {
                "domain": case.domain,
                "agent": case.agent,
                "run": outcomes.runs,
            }
            columns |= {name: outcomes.measures.get(name, np.nan) for name in measures}
            settings = {"steps": case.steps, **case.settings}
            tables.append(pd.DataFrame({**columns, **settings, **columns}))
            if outcomes.failures:
                tables[-1]["failure"] = tables[-1]["run"].map(outcomes.failures)
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def curves(self) -> pd.DataFrame:
        import pandas as pd

        tables = []
        for case in self.cases:
            for curve in self.graphs[case.key].curves:
                times, points = self.curve(case, curve)
                columns = [case.domain, case.agent, curve.name, times]
                columns += [getattr(points, name) for name in _CURVE_COLUMNS[len(columns) :]]
                tables.append(pd.DataFrame(dict(zip(_CURVE_COLUMNS, columns, strict=True))))
        return pd.concat(tables or [pd.DataFrame(columns=_CURVE_COLUMNS)], ignore_index=True)

    def __repr__(self) -> str:
        from scenarios.comparison.findings import short_table

        return short_table(self)
