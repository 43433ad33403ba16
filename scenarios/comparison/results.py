"""What a comparison found: each run's measures, and their means with confidence intervals.

Replaying a run imports this module but needs neither pandas nor SciPy. They are slow to import, so
each is imported by the function that uses it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scenarios.comparison.cases import Case, Panel, cases_of
from scenarios.comparison.censoring import goal_of, horizon_of
from scenarios.comparison.definition import ComparisonDefinition, Curve, Measure
from scenarios.comparison.frames import curves_table, differences_table, measures_table, runs_table
from scenarios.comparison.intervals import Estimate, Interval, limits_of
from scenarios.comparison.names import look_up
from scenarios.comparison.pairs import Pair, Pairs, compare_pairs, side_by_side
from scenarios.comparison.recipe import CaseGraph, curve_key
from scenarios.comparison.tuning import Tuning, tuning_table
from scenarios.report.page import Page
from scenarios.runs.jobs import Outcomes

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Results:
    """The runs of a comparison.

    A *case* is one agent on one domain, and a *panel* holds the cases of one experiment.
    """

    comparison: ComparisonDefinition
    panels: Sequence[Panel]
    graphs: Mapping[str, CaseGraph]
    outcomes: Mapping[str, Outcomes]
    folder: Path
    seed: int
    # How each tuned case was chosen. The cases in ``panels`` are the winners.
    tunings: Sequence[Tuning] = ()
    # If this is 0 or 1, `values` gives only every second run, starting from that one.
    half: int | None = None
    # Gives the text that is shown when the results are printed.
    printed: Callable[[Results], str] = object.__repr__
    # Gives the report, which is `page`.
    reported: Callable[[Results], Page] | None = None
    # Gives the short page that a notebook shows.
    brief: Callable[[Results], Page] | None = None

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

    @cached_property
    def page(self) -> Page:
        """The report, whose figures `scenarios.figures.draw` can draw on other axes."""
        return self.reported(self) if self.reported else Page(self.comparison.title, [], [])

    @property
    def paired(self) -> bool:
        return self.panels[0].cases[0].paired

    def by_domain(self) -> dict[str, list[Case]]:
        """The cases on each domain, without those that are only in sweeps."""
        domains: dict[str, list[Case]] = {}
        for case in cases_of([panel for panel in self.panels if not panel.sweep]):
            domains.setdefault(case.domain, []).append(case)
        return domains

    def tunings_of(self, panel: Panel) -> list[Tuning]:
        keys = {case.key for case in panel.cases}
        return [tuning for tuning in self.tunings if tuning.winner.key in keys]

    def find(self, domain: str, agent: str) -> Case | None:
        return next((c for c in self.cases if (c.domain, c.agent) == (domain, agent)), None)

    def values(self, case: Case, name: str) -> np.ndarray:
        """The measure or curve of this name, with an entry for each run that did not fail."""
        outcomes = self.outcomes[case.key]
        if len(outcomes.failures) == case.runs:
            return np.empty(0)
        values = outcomes.measures[name if name in outcomes.measures else curve_key(name)]
        return values[self._rows][self._succeeded(case)]

    @property
    def _rows(self) -> slice:
        return slice(None) if self.half is None else slice(self.half, None, 2)

    def _succeeded(self, case: Case) -> np.ndarray:
        outcomes = self.outcomes[case.key]
        return ~np.isin(outcomes.runs[self._rows], list(outcomes.failures))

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

    def _in_place(self, case: Case, name: str) -> np.ndarray:
        """A number for every run, which is NaN if the run failed."""
        values = np.full(len(succeeded := self._succeeded(case)), np.nan)
        values[succeeded] = self._restricted(case, name)
        return values

    def estimate(self, case: Case, name: str) -> Estimate:
        """The mean over runs. For a time to reach a goal, this is the restricted mean."""
        if (case.key, name) not in self._estimates:
            least, most = self._limits.get((case.domain, name), (-np.inf, np.inf))
            limits = least, min(most, self.horizon(case, name))
            self._estimates[case.key, name] = Estimate.of(self._restricted(case, name), limits)
        return self._estimates[case.key, name]

    @cached_property
    def _estimates(self) -> dict[tuple[str, str], Estimate]:
        return {}

    @cached_property
    def _limits(self) -> dict[tuple[str, str], Interval]:
        """The range of each measure and curve on each domain, as all the agents' runs show it."""
        ends: dict[tuple[str, str], list[float]] = {}
        for case in self.cases:
            for name, values in self.outcomes[case.key].measures.items():
                found = [f.reduce(values, axis=None, initial=0) for f in (np.fmin, np.fmax)]
                ends.setdefault((case.domain, name), []).extend(found)
        return {key: limits_of(np.array(found)) for key, found in ends.items()}

    def difference(self, one: Case, other: Case, name: str) -> tuple[float, float, float]:
        """The first mean less the other, then the ends of a 95% interval for this pair alone."""
        if not self.paired:
            return self.estimate(one, name).minus(self.estimate(other, name))
        ours, theirs = side_by_side(self._in_place(one, name), self._in_place(other, name))
        least, most = self.estimate(one, name).limits
        gaps = Estimate.of(ours - theirs, (least - most, most - least))
        return gaps.mean, gaps.low, gaps.high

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
            samples = {case.key: self._in_place(case, name) for case in having}
            self._tested[question] = compare_pairs(samples, keys, self.paired)
        return self._tested[question]

    @cached_property
    def _tested(self) -> dict[tuple[str, tuple[str, ...], tuple[Pair, ...] | None], Pairs]:
        """A sentence, a plot and a table all ask for the same pairs, which are tested once."""
        return {}

    def curve(self, case: Case, curve: Curve) -> tuple[np.ndarray, Estimate]:
        """The steps, or episodes, after which the curve has points, and its mean there."""
        graph = self.graphs[case.key]
        times = graph.times(curve) * (graph.environments or 1)
        values = self.values(case, key := curve_key(curve.name)).reshape(-1, len(times))
        return times, Estimate.of(values, self._limits.get((case.domain, key), (-np.inf, np.inf)))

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
        """The table in runs.csv."""
        return runs_table(self)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The table in curves.csv."""
        return curves_table(self)

    @cached_property
    def measures(self) -> pd.DataFrame:
        """The table in measures.csv."""
        return measures_table(self)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The table in pairs.csv."""
        return differences_table(self)

    @cached_property
    def tuning(self) -> pd.DataFrame:
        """The table in tuning.csv."""
        return tuning_table(self.tunings)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The table in scores.csv. It is empty unless some agent ran on all of several domains."""
        from scenarios.comparison.scores import aggregates, normalized_scores

        return aggregates(normalized_scores(self) if len(self.by_domain()) > 1 else {})

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """The table in profiles.csv."""
        from scenarios.comparison.scores import normalized_scores, profiles

        return profiles(normalized_scores(self) if len(self.by_domain()) > 1 else {})

    def __repr__(self) -> str:
        return self.printed(self)

    def _repr_html_(self) -> str | None:
        return self.brief(self)._repr_html_() if self.brief else None
