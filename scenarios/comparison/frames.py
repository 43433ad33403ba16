"""The tables that a comparison saves as CSV. Each function takes its `Results`."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from scenarios.comparison.cases import Case, Panel
from scenarios.comparison.intervals import probability_of_improvement

if TYPE_CHECKING:
    import pandas as pd

MOST_PAIRS = 5000
"""An experiment with more pairs than this, which is over 100 agents, has no rows in pairs.csv."""

_ESTIMATE = ["mean", "std_error", "low", "high", "runs"]


def runs_table(results: Any) -> pd.DataFrame:
    import pandas as pd

    tables, measures = [], [measure.name for measure in results.numbers(*results.cases)]
    for case in results.cases:
        outcomes = results.outcomes[case.key]
        columns = {"domain": case.domain, "agent": case.agent, "run": outcomes.runs}
        columns |= {name: outcomes.measures.get(name, np.nan) for name in measures}
        settings = {"steps": case.steps, **case.settings}
        settings |= {"pair": np.arange(case.runs)} if case.paired else {}
        tables.append(pd.DataFrame({**columns, **settings, **columns}))
        if outcomes.failures:
            tables[-1]["failure"] = tables[-1]["run"].map(outcomes.failures)
    return pd.concat(tables, ignore_index=True)


def curves_table(results: Any) -> pd.DataFrame:
    import pandas as pd

    tables, units = [], {"episodes" if case.episodes else "steps" for case in results.cases}
    header = ["domain", "agent", "measure", *sorted(units, reverse=True), *_ESTIMATE]
    for case in results.cases:
        names = ["domain", "agent", "measure", "episodes" if case.episodes else "steps", *_ESTIMATE]
        for curve in results.graphs[case.key].curves:
            times, points = results.curve(case, curve)
            columns = [case.domain, case.agent, curve.name, times]
            columns += [getattr(points, name) for name in _ESTIMATE]
            tables.append(pd.DataFrame(dict(zip(names, columns, strict=True))))
    return pd.concat(tables or [pd.DataFrame(columns=header)], ignore_index=True)[header]


def measures_table(results: Any) -> pd.DataFrame:
    import pandas as pd

    rows = []
    for case in results.cases:
        for measure in results.numbers(case):
            estimate = results.estimate(case, measure.name)
            figures = [getattr(estimate, name) for name in _ESTIMATE]
            rows.append([case.domain, case.agent, measure.name, *figures, *estimate.iqm])
    names = ["domain", "agent", "measure", *_ESTIMATE, "iqm", "iqm_low", "iqm_high"]
    return pd.DataFrame(rows, columns=names)


def differences_table(results: Any) -> pd.DataFrame:
    import pandas as pd

    rows: dict[tuple[str, ...], list[float]] = {}
    for panel in sorted(results.panels, key=lambda panel: bool(panel.sweep)):
        rivals = rivals_of(panel)
        for measure in results.numbers(*panel.cases) if len(rivals) <= MOST_PAIRS else ():
            name, sign = measure.name, 1 if measure.best == "high" else -1
            having = [case for case in panel.cases if name in results.outcomes[case.key].measures]
            runs = {case.key: sign * results.estimate(case, name).values for case in having}
            known = [pair for pair in rivals if all(len(runs.get(c.key, ())) for c in pair)]
            tests = results.pairs(panel.cases, name, known if panel.sweep else None)
            for one, other in known:
                figures = [*results.difference(one, other, name), tests.p(one.key, other.key)]
                figures.append(probability_of_improvement(runs[one.key], runs[other.key]))
                rows.setdefault((one.domain, name, one.agent, other.agent), figures)
    names = ["domain", "measure", "agent", "other", "difference", "low", "high", "p_adjusted"]
    columns = [*names, "probability_of_improvement"]
    return pd.DataFrame([[*key, *figures] for key, figures in rows.items()], columns=columns)


def rivals_of(panel: Panel) -> list[tuple[Case, Case]]:
    """The pairs to compare. In a sweep of several agents, they meet at each value."""
    pairs = [(a, b) for a, b in combinations(panel.cases, 2) if a.domain == b.domain]
    if not panel.sweep or len(panel.lines()) == 1:
        return pairs
    swept = panel.sweep
    return [
        (a, b)
        for a, b in pairs
        if swept not in a.settings.keys() & b.settings.keys()
        or a.settings[swept] == b.settings[swept]
    ]
