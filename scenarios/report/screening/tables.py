"""The analysis's tables, arranged for reading."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from scenarios.analysis.coding import Numeric
from scenarios.analysis.conditions import in_effect
from scenarios.analysis.model import Model
from scenarios.analysis.surface import Surface
from scenarios.report.screening import Screening, Trial
from scenarios.report.screening.advice import has_advice, is_unreliable, recommended
from scenarios.report.screening.fresh_runs import earned
from scenarios.report.wording import cell, listed, number, p_value, with_error


def effects(surface: Surface, model: Model) -> pd.DataFrame:
    """The table of effects, like the paper's Tables B1 and B3. An effect is twice a coefficient."""
    table = model.effects
    verdicts = pd.Series(["yes" if passed else "no" for passed in surface.survives(model)])
    return pd.DataFrame(
        {
            "term": table.term,
            "effect": (2 * table.coefficient).where(table.index > 0),
            "coefficient": table.coefficient,
            "std. error": table.std_error,
            "t": table.t.round(2),
            "p": table.p.map(p_value),
            "robust std. error": table.robust_std_error,
            "adjusted p": table.p_adjusted.map(p_value),
            "survives": verdicts.where(table.p_adjusted.notna(), ""),
        }
    )


def anova(model: Model) -> pd.DataFrame:
    table = model.anova.assign(p=model.anova.p.map(p_value))
    return table.rename(columns={"ss": "sum of squares", "ms": "mean square", "f": "F"})


def equation(surface: Surface) -> str:
    """The reduced model as an equation, like the paper's Eq. 10."""
    model = surface.reduced
    terms = (
        f" {'−' if b < 0 else '+'}\xa0{number(abs(b))}\xa0{label}"
        for label, b in zip(model.labels[1:], model.coefficients[1:], strict=True)
    )
    return f"{surface.name} = {number(model.coefficients[0])}{''.join(terms)}"


def codings(surface: Surface) -> pd.DataFrame:
    ranges = {f.name: f"{number(f.low)} to {number(f.high)}" for f in surface.region.sampled}
    rows = [
        (f.name, f.scale, f.low, f.high, ranges.get(f.name, "constant"))
        if isinstance(f, Numeric)
        else (f.name, "categorical", None, None, listed(f.levels))
        for f in surface.region.codings
    ]
    table = pd.DataFrame(rows, columns=["factor", "scale", "at −1", "at +1", "sampled"])
    conditions = [
        listed(f"{name} is {' or '.join(map(str, levels))}" for name, levels in factor.when)
        for factor in surface.region.codings
    ]
    return table.assign(**{"only where": conditions}) if any(conditions) else table


def left_out(surface: Surface) -> pd.DataFrame:
    rows = [
        (term.name, listed(partner.name for partner in partners) or "nothing: it never varies")
        for term, partners in surface.left_out.items()
    ]
    return pd.DataFrame(rows, columns=["term", "confounded with"])


def settings(screening: Screening, surface: Surface) -> pd.DataFrame:
    """A column for the recommended settings, and for each point that they can be compared with."""
    optimum, trial = surface.optimum, screening.confirmed.get(surface.name)
    contest, advice = screening.contests.get(surface.name), recommended(screening, surface)
    predicted = "" if surface.doubt else with_error(optimum.predicted, optimum.std_error)
    points: list[tuple[str, Mapping[str, Any], str, Trial | None]] = []
    if has_advice(screening, surface) and (contest or surface.doubt):
        label = "best candidate" if is_unreliable(screening, surface) else "recommended"
        expected = "" if contest else with_error(advice.mean, advice.std_error)
        points.append((label, advice.settings, expected, contest.winner if contest else None))
    points.append(("optimum", optimum.settings, predicted, trial))
    points += [(label, t.settings, "", t) for label, t in (contest.labelled if contest else [])]
    if surface.name == screening.response:
        points += [(label, t.settings, "", t) for label, t in screening.rivals]
    if (level := surface.stationary_point).settings:
        points.append((f"stationary point ({level.kind})", level.settings, "", None))
    names = list(optimum.settings)
    columns = [[*names, f"{surface.name}, predicted", f"{surface.name}, in fresh runs"]]
    for _, at, predicted, runs in points:
        shown = in_effect(surface.region.codings, {**dict.fromkeys(names), **at})
        columns.append(
            [*(cell(shown.get(n)) for n in names), predicted, earned(runs) if runs else ""]
        )
    rows = [row for row in zip(*columns, strict=True) if any(row[1:])]
    return pd.DataFrame(rows, columns=["", *(label for label, *_ in points)])
