"""A comparison's tables, for the terminal and the report. Each is a header and rows of text."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from scenarios.comparison.cases import Case, Panel
from scenarios.comparison.censoring import average_name, goal_of
from scenarios.comparison.definition import Measure
from scenarios.comparison.intervals import probability_of_improvement
from scenarios.comparison.ranking import in_order, is_ahead
from scenarios.comparison.results import Results
from scenarios.report.wording import number, p_value


def means_table(
    results: Results, panel: Panel, most: int | None = None, medians: bool = False
) -> list[list[str]]:
    """Each case's means with their standard errors, for the first ``most`` measures.

    A time to reach a goal has a column for the runs that reached it, and for its restricted mean.
    """
    cases = panel.cases
    by_domain = any(case.domain != panel.domain for case in cases)
    columns = [["agent", *(case.key if by_domain else case.agent for case in cases)]]
    for measure in results.numbers(*cases)[:most]:
        name = measure.name
        cells = {name: _mean}
        if goal_of(measure):
            cells = {f"{name}: reached": runs_that_reached, "restricted mean": _mean}
            cells |= {"median": _median} if medians else {}
        measured = {case.key for case in in_order(results, cases, measure)}
        for header, cell in cells.items():
            columns.append(
                [header, *(cell(results, c, name) if c.key in measured else "" for c in cases)]
            )
    return [list(row) for row in zip(*columns, strict=True)]


def _mean(results: Results, case: Case, name: str) -> str:
    return str(results.estimate(case, name))


def runs_that_reached(results: Results, case: Case, name: str) -> str:
    """How many runs reached the goal of the time called ``name``, as in "17 of 20"."""
    reached = results.reached(case, name)
    return f"{reached.sum():,} of {len(reached):,}"


def _median(results: Results, case: Case, name: str) -> str:
    """The median is known only if more than half of the runs reached the goal by the horizon."""
    times, horizon = results.values(case, name), results.horizon(case, name)
    is_known = (results.reached(case, name) & (times <= horizon)).mean() > 0.5
    median = number(float(np.median(np.minimum(times, horizon))))
    return median if is_known else f"at least {median}"


def _between(centre: float, low: float, high: float) -> str:
    return number(centre) + ("" if np.isnan(low) else f" ({number(low)} to {number(high)})")


def iqm_table(results: Results, cases: Sequence[Case], measure: Measure) -> list[list[str]]:
    """Each case's mean and interquartile mean, with their intervals."""
    rows = [["agent", average_name(measure), "interquartile mean"]]
    for case in in_order(results, cases, measure):
        found = results.estimate(case, measure.name)
        rows.append([case.agent, _between(found.mean, found.low, found.high), _between(*found.iqm)])
    return rows


def pairs_table(results: Results, cases: Sequence[Case], measure: Measure) -> list[list[str]]:
    """Each pair that was tested, with the better mean first."""
    name, sign = measure.name, 1 if measure.best == "high" else -1
    pairs = results.pairs(cases, name)
    header = ["agent", "other", "difference", "corrected p", "clearly ahead"]
    rows = [[*header, "probability of improvement"]]
    for one, other in combinations(in_order(results, cases, measure), 2):
        if p := p_value(pairs.p(one.key, other.key)):
            difference = _between(*results.difference(one, other, name))
            verdict = "yes" if is_ahead(pairs, measure, one, other) else "no"
            scores = (sign * results.estimate(case, name).values for case in (one, other))
            chance = f"{probability_of_improvement(*scores):.2f}"
            rows.append([one.agent, other.agent, difference, p, verdict, chance])
    return rows
