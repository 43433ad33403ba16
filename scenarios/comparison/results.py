"""What a comparison found: each run's measures, and their means with confidence intervals.

Replaying a run imports this module but needs neither pandas nor SciPy. They are slow to import, so
each is imported by the function that uses it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scenarios.comparison.cases import Case, Panel, cases_of
from scenarios.comparison.censoring import goal_of, horizon_of
from scenarios.comparison.definition import ComparisonDefinition, Curve, Measure
from scenarios.comparison.names import look_up
from scenarios.comparison.pairs import Pair, Pairs, compare_pairs
from scenarios.comparison.recipe import CaseGraph, curve_key
from scenarios.report.wording import with_error
from scenarios.runs.jobs import Outcomes

if TYPE_CHECKING:
    import pandas as pd

_CURVE_COLUMNS = "domain agent measure steps mean std_error low high runs".split()  # noqa: SIM905


@dataclass(frozen=True)
class Estimate:
    """A mean over runs, with its standard error and Student's 95% confidence interval.

    For a curve or a map, these are arrays. A value is NaN if there are too few runs to know it.
    """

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
        """Welch's test of one pair, chosen before the runs. For several, use `Results.pairs`."""
        from scipy.stats import ttest_ind_from_stats

        one, two = ((e.mean, e.std_error * np.sqrt(e.runs), e.runs) for e in (self, other))
        return bool(ttest_ind_from_stats(*one, *two, equal_var=False).pvalue < level)

    def __str__(self) -> str:
        return with_error(self.mean, self.std_error)


@dataclass(frozen=True, repr=False)
class Results:
    """The runs of a comparison. ``runs`` and ``curves`` are runs.csv and curves.csv.

    A *case* is one agent on one domain, and a *panel* holds the cases of one experiment.
    """

    comparison: ComparisonDefinition
    panels: Sequence[Panel]
    graphs: Mapping[str, CaseGraph]
    outcomes: Mapping[str, Outcomes]
    folder: Path
    seed: int
    # If this is 0 or 1, `values` gives only every second run, starting from that one.
    half: int | None = None
    # Gives the text that is shown when the results are printed.
    printed: Callable[[Results], str] = object.__repr__

    @property
    def cases(self) -> list[Case]:
        return cases_of(self.panels)

    @cached_property
    def choosing(self) -> Results:
        """The half of the runs on which the best value of a sweep is chosen."""
        return replace(self, half=1)

    @cached_property
    def held_out(self) -> Results:
        """The other half of the runs, on which the chosen value is measured."""
        return replace(self, half=0)

    def find(self, domain: str, agent: str) -> Case | None:
        return next((c for c in self.cases if (c.domain, c.agent) == (domain, agent)), None)

    def values(self, case: Case, name: str) -> np.ndarray:
        """The measure or curve of this name, with an entry for each run that did not fail."""
        outcomes = self.outcomes[case.key]
        if len(outcomes.failures) == case.runs:
            return np.empty(0)
        values = outcomes.measures[name if name in outcomes.measures else curve_key(name)]
        rows = slice(None) if self.half is None else slice(self.half, None, 2)
        return values[rows][~np.isin(outcomes.runs[rows], list(outcomes.failures))]

    def reached(self, case: Case, name: str) -> np.ndarray:
        """Whether each run reached its goal, where the measure ``name`` is a time to reach one."""
        graph = self.graphs[case.key]
        goal = next(goal_of(measure) for measure in graph.declared if measure.name == name)
        if goal in self.outcomes[case.key].measures:
            return self.values(case, goal) >= 1
        return self.values(case, name) < graph.steps

    def horizon(self, case: Case, name: str) -> float:
        """The time at which the measure's restricted mean is cut. If no run is censored, inf."""
        return self._horizons.get((case.key, name), np.inf)

    @cached_property
    def _horizons(self) -> dict[tuple[str, str], float]:
        """Cases on one domain share a horizon, so that their restricted means can be compared."""
        groups: dict[tuple[str, str, int], dict[str, np.ndarray]] = {}
        for case in self.cases:
            domain = look_up("domain", case.domain, self.comparison.domains).base
            for name in (measure.name for measure in self.numbers(case) if goal_of(measure)):
                censored = self.values(case, name)[~self.reached(case, name)]
                groups.setdefault((name, domain, case.steps), {})[case.key] = censored
        horizons: dict[tuple[str, str], float] = {}
        for (name, _, _), times in groups.items():
            horizons |= dict.fromkeys([(key, name) for key in times], horizon_of(name, times))
        return horizons

    def _restricted(self, case: Case, name: str) -> np.ndarray:
        return np.minimum(self.values(case, name), self.horizon(case, name))

    def estimate(self, case: Case, name: str) -> Estimate:
        """The mean over runs. For a time to reach a goal, this is the restricted mean."""
        return Estimate.of(self._restricted(case, name))

    def pairs(
        self, cases: Sequence[Case], name: str, among: Iterable[tuple[Case, Case]] | None = None
    ) -> Pairs:
        """Which of these cases differ in a measure, after correcting for the number of pairs.

        ``among`` lists the pairs to test, if not all of them. The result names cases by `Case.key`.
        """
        having = [case for case in cases if name in self.outcomes[case.key].measures]
        keys = None if among is None else tuple((one.key, other.key) for one, other in among)
        question = name, tuple(case.key for case in having), keys
        if question not in self._tested:
            samples = {case.key: self._restricted(case, name) for case in having}
            self._tested[question] = compare_pairs(samples, keys)
        return self._tested[question]

    @cached_property
    def _tested(self) -> dict[tuple[str, tuple[str, ...], tuple[Pair, ...] | None], Pairs]:
        """A sentence, a plot and a table all ask for the same pairs, which are tested once."""
        return {}

    def curve(self, case: Case, curve: Curve) -> tuple[np.ndarray, Estimate]:
        """The numbers of steps at which the curve has points, and its mean there."""
        graph = self.graphs[case.key]
        times = graph.times(curve) * (graph.environments or 1)
        return times, Estimate.of(self.values(case, curve_key(curve.name)).reshape(-1, len(times)))

    def numbers(self, *cases: Case) -> list[Measure]:
        """The measures of these cases that give one number for each run, unlike a map."""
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
        return self.printed(self)
