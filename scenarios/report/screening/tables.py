"""The analysis's tables, arranged for reading."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from scenarios.analysis.coding import Numeric
from scenarios.analysis.model import Model
from scenarios.analysis.surface import Surface
from scenarios.report.screening import Screening, Trial
from scenarios.report.screening.fresh_runs import earned
from scenarios.report.wording import cell, listed, number, p_value, with_error


def effects(surface: Surface, model: Model) -> pd.DataFrame:
    """As in Tables B1 and B3, where an effect is twice the coefficient."""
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
    """The reduced model, as in Eq. 10."""
    model = surface.reduced
    terms = (
        f" {'−' if b < 0 else '+'}\xa0{number(abs(b))}\xa0{label}"
        for label, b in zip(model.labels[1:], model.coefficients[1:], strict=True)
    )
    return f"{surface.name} = {number(model.coefficients[0])}{''.join(terms)}"


def codings(surface: Surface) -> pd.DataFrame:
    ranges = {f.name: f"{number(f.low)} to {number(f.high)}" for f in surface.region.sampled}
    rows = [
        (f.name, "log" if f.log else "linear", f.low, f.high, ranges.get(f.name, "constant"))
        if isinstance(f, Numeric)
        else (f.name, "categorical", None, None, listed(f.levels))
        for f in surface.region.codings
    ]
    return pd.DataFrame(rows, columns=["factor", "scale", "at −1", "at +1", "sampled"])


def left_out(surface: Surface) -> pd.DataFrame:
    rows = [
        (term.name, listed(partner.name for partner in partners) or "nothing: it never varies")
        for term, partners in surface.left_out.items()
    ]
    return pd.DataFrame(rows, columns=["term", "confounded with"])


def settings(screening: Screening, surface: Surface) -> pd.DataFrame:
    """A column for the optimum, and for each of the points that it can be compared with."""
    optimum, trial = surface.optimum, screening.confirmed.get(surface.name)
    points: list[tuple[str, Mapping[str, Any], str, Trial | None]] = [
        ("optimum", optimum.settings, with_error(optimum.predicted, optimum.std_error), trial)
    ]
    if surface.name == screening.response:
        points += [(label, t.settings, "", t) for label, t in screening.rivals]
    if (level := surface.stationary_point).settings:
        points.append((f"stationary point ({level.kind})", level.settings, "", None))
    names = list(optimum.settings)
    columns = [[*names, f"{surface.name}, predicted", f"{surface.name}, in fresh runs"]]
    for _, at, predicted, runs in points:
        fresh = earned(runs) if runs else ""
        columns.append([*(cell(at.get(name)) for name in names), predicted, fresh])
    rows = [row for row in zip(*columns, strict=True) if any(row[1:])]
    return pd.DataFrame(rows, columns=["", *(label for label, *_ in points)])
