"""A study's result in a few lines."""

from collections.abc import Mapping

import numpy as np

from scenarios.report.screening import Screening, Trial
from scenarios.report.screening.findings import (
    cautions,
    effects,
    gaps,
    published_agreement,
    variance_shares,
)
from scenarios.report.screening.fresh_runs import earned, failures, has_optimum
from scenarios.report.terminal import Rows, text
from scenarios.report.wording import cell, count, number, p_is, p_value, with_error

MOST_TERMS = 10


def short_table(screening: Screening) -> str:
    """The terms that survive the stricter tests, then the best settings and what they earn."""
    surface = screening.surface
    model, optimum = surface.full, surface.optimum
    runs = count(surface.runs, "run")
    lines: list[str | Rows] = [f"{surface.name}: {runs}, R^2 = {number(model.r2, 3)}", ""]
    # Where nothing can be tested, the coefficients are all that there is to show.
    shown = model.survivors if model.residual_df or np.isnan(model.r2) else model.terms
    survivors = [model.effects[model.spans[term]] for term in shown]
    rows = [
        [
            row.term,
            number(row.coefficient),
            number(row.robust_std_error, 3) if model.residual_df else "",
            p_value(row.p_adjusted),
        ]
        for table in survivors
        for row in table.itertuples()
    ]
    if rows:
        lines.append([["term", "coefficient", "robust error", "adjusted p"], *rows[:MOST_TERMS]])
        lines += [f"and {len(rows) - MOST_TERMS} more"] * (len(rows) > MOST_TERMS)
    if not model.survivors:
        lines += effects(screening, surface)
    scores, chosen = [], []
    if has_optimum(surface):
        scores.append(["optimum, predicted", with_error(optimum.predicted, optimum.std_error)])
        if confirmed := screening.confirmed.get(surface.name):
            scores.append(["optimum, in fresh runs", earned(confirmed)])
        chosen.append(_settings("optimum", optimum.settings, confirmed))
    scores += [[label, earned(trial)] for label, trial in screening.rivals]
    if search := screening.search:
        chosen.append(_settings("search", search.settings, search))
    if scores:
        lines += ["", scores, "", *chosen]
    if screening.published and (test := published_agreement(screening)):
        lines.append(
            f"against {screening.published.source}: "
            f"chi^2({test.df}) = {test.chi_squared:,.1f}, {p_is(test.p)}"
        )
    lines += [*variance_shares(screening, surface), *cautions(surface)]
    lines += [*failures(screening), *gaps(surface)]
    return text(lines)


def _settings(label: str, settings: Mapping[str, object], trial: Trial | None) -> str:
    label += " (not recommended)" * bool(trial and trial.failed)
    return f"{label}: " + ", ".join(f"{name}={cell(value)}" for name, value in settings.items())
