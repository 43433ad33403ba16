"""A study's result in a few lines."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from scenarios.analysis.surface import Surface
from scenarios.report.screening import Screening
from scenarios.report.screening.advice import (
    SOURCES,
    basis,
    has_advice,
    has_optimum,
    is_unreliable,
    overruled,
    recommended,
)
from scenarios.report.screening.findings import (
    cautions,
    effects,
    gaps,
    lack_of_fit,
    published_agreement,
    scales,
    unit,
    variance_shares,
)
from scenarios.report.screening.fresh_runs import earned, failures
from scenarios.report.terminal import Rows, text
from scenarios.report.wording import cell, count, number, p_is, p_value, with_error

MOST_TERMS = 10


def short_table(screening: Screening, with_scales: bool = True) -> str:
    """The terms that survive the stricter tests, then the best settings and what they earn."""
    surface = screening.surface
    model = surface.full
    runs = count(surface.runs, "run")
    lines: list[str | Rows] = [f"{surface.name}: {runs}, R^2 = {number(model.r2, 3)}", ""]
    # Where nothing can be tested, the coefficients are all that there is to show.
    shown = model.survivors if model.residual_df or np.isnan(model.r2) else model.terms
    survivors = [model.effects[model.spans[term]] for term in shown]
    rows = [
        [
            row.term,
            number(row.coefficient),
            *(cell(float(f"{error:.3g}")) for error in (row.std_error, row.robust_std_error)),
            p_value(row.p_adjusted),
        ]
        for table in survivors
        for row in table.itertuples()
    ]
    if rows:
        header = ["term", "coefficient", "std. error", "robust error", "adjusted p"]
        lines.append([header, *rows[:MOST_TERMS]])
        lines += [f"and {len(rows) - MOST_TERMS} more"] * (len(rows) > MOST_TERMS)
    if not model.survivors:
        lines += effects(screening, surface)
    scores, chosen = _scores(screening), _choices(screening)
    if scores:
        lines += ["", scores, "", *chosen]
    if screening.published and (test := published_agreement(screening)):
        lines.append(
            f"against {screening.published.source}: "
            f"chi^2({test.df}) = {test.chi_squared:,.1f}, {p_is(test.p)}"
        )
    lines += [*variance_shares(screening, surface), *cautions(surface)]
    lines += [*lack_of_fit(surface), *unit(surface), *(scales(surface) if with_scales else [])]
    lines += [*failures(screening), *gaps(surface)]
    return text(lines)


def both_ends(surface: Surface) -> str:
    """For a response that was maximised for want of a direction, the settings for the other one."""
    lowest = replace(surface, minimize=True)
    label = "If less is better, the best settings are"
    other = f"{_settings(label, lowest.recommended.settings)}. " if has_optimum(lowest) else ""
    return (
        f"Nothing tells whether more or less of {surface.name} is better, so the advice is for "
        f"more. {other}Choose with --minimize NAME or --maximize NAME."
    )


def _scores(screening: Screening) -> list[list[str]]:
    surface, scores = screening.surface, []
    contest = screening.contests.get(surface.name)
    is_advised = has_advice(screening, surface)
    if has_optimum(surface):
        if not surface.doubt:
            predicted = with_error(surface.optimum.predicted, surface.optimum.std_error)
            scores.append(["optimum, predicted", predicted])
        if confirmed := screening.confirmed.get(surface.name):
            scores.append(["optimum, in fresh runs", earned(confirmed)])
    if is_advised and contest:
        scores += [[label, earned(trial)] for label, trial in contest.labelled]
    scores += [[label, earned(trial)] for label, trial in screening.rivals]
    if is_advised and contest:
        scores.append(["the winner, in further runs", earned(contest.winner)])
    elif is_advised and surface.doubt:
        advice = surface.recommended
        label = "best point run" if advice.source == "observed" else "runs around the optimum"
        scores.append([label, with_error(advice.mean, advice.std_error)])
    return scores


def _choices(screening: Screening) -> list[str]:
    """The recommended settings, then those of the other candidates that had fresh runs."""
    surface = screening.surface
    if not has_advice(screening, surface):
        return []
    advice, confirmed = recommended(screening, surface), screening.confirmed.get(surface.name)
    if is_unreliable(screening, surface):
        lines = [_settings(f"{SOURCES[advice.source]} (not recommended)", advice.settings)]
    else:
        lines = [_settings(f"recommended, {SOURCES[advice.source]}", advice.settings)]
    for label, source, trial in [
        ("optimum", "model", confirmed),
        ("search", "search", screening.search),
    ]:
        if trial and source != advice.source:
            lines.append(
                _settings(label + " (not recommended)" * bool(trial.failed), trial.settings)
            )
    if surface.doubt and surface.name not in screening.contests:
        lines.append(basis(surface))
    return [*lines, *overruled(surface)]


def _settings(label: str, settings: Mapping[str, object]) -> str:
    return f"{label}: " + ", ".join(f"{name}={cell(value)}" for name, value in settings.items())
