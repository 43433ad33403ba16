"""What a screening study found, in plain sentences.

An effect is claimed only if it survives robust errors and Holm's correction in the full model.
"""

from collections.abc import Iterator
from math import hypot, isfinite

import numpy as np

from scenarios.analysis.coding import Categorical
from scenarios.analysis.diagnostics import Agreement, agreement
from scenarios.analysis.model import ALPHA
from scenarios.analysis.surface import Surface
from scenarios.analysis.terms import Term
from scenarios.report.screening import Screening, Trial
from scenarios.report.wording import cell, count, listed, p_is, percent, with_error

# Two means differ if they are more than this many standard errors apart.
APART = 2
# A Sobol index is claimed only far beyond its 95% margin, since many are looked at.
SOBOL_MARGINS = 2


def findings(screening: Screening) -> list[str]:
    surface = screening.surface
    return [
        *variance_shares(screening),
        *effects(surface),
        *_agreement(screening),
        *fit(surface),
        *best(screening, surface),
        *_rivals(screening),
        *gaps(surface),
        *(f"No run gave a value of {name}." for name in screening.analysis.empty),
    ]


def effects(surface: Surface) -> Iterator[str]:
    model, name = surface.full, surface.name
    if not model.terms:
        yield f"No factor's effect on {name} can be estimated from these runs."
        return
    if not model.residual_df:
        yield (
            f"Nothing can be tested: the model of {name} has as many terms as there are runs. "
            "Its coefficients are below; replicates would give them errors."
        )
        return
    if np.isnan(model.r2):
        yield f"Every run gave the same value of {name}."
        return
    if not model.survivors:
        yield f"No term of the model has an effect on {name} that can be told from noise."
        return
    clauses: dict[str, list[str]] = {}
    pairs = []
    for term in model.survivors:
        first, last = term.factors[0].name, term.factors[-1].name
        if first != last:
            pairs.append(f"{first} × {last}{_or_aliases(surface, term)}")
        elif verb := _verb(surface, term):
            clauses.setdefault(verb, []).append(first + _or_aliases(surface, term))
    how = "; it ".join(f"{verb} {listed(names)}" for verb, names in clauses.items())
    active, total = len(_active(surface)), len(surface.region.codings)
    who = f"{active} of {total} factors"
    if active == total:
        who = {1: "The one factor", 2: "Both factors"}.get(total, f"All {total} factors")
    yield f"{who} change{'s' * (active == 1)} {name}" + (f": it {how}." if how else ", jointly.")
    if pairs:
        yield f"Some factors interact, the effect of one depending on the other: {listed(pairs)}."


def _active(surface: Surface) -> set[str]:
    return {factor.name for term in surface.full.survivors for factor in term.factors}


def _verb(surface: Surface, term: Term) -> str:
    """What the response does along one factor. A slope is not told where the curve turns."""
    model, factor = surface.full, term.factors[0]
    if isinstance(factor, Categorical):
        return "differs with"
    slope, bend = (
        model.coefficients[model.spans[t]].item() if t in model.survivors else 0
        for t in (Term((factor,)), Term((factor, factor)))
    )
    low, high = slope + 2 * bend * np.sort(factor.encode(model.data.settings[factor.name]))[[0, -1]]
    if low * high < 0:
        turn = "peaks" if bend < 0 else "dips"
        return f"{turn} within the range of" if term.is_square else ""
    if term.is_square:
        return "curves downward in" if bend < 0 else "curves upward in"
    return "falls with" if low + high < 0 else "rises with"


def _or_aliases(surface: Surface, term: Term) -> str:
    twins = [lost.name for lost, partners in surface.left_out.items() if term in partners]
    return f" (aliased with {listed(twins, 3)})" if twins else ""


def fit(surface: Surface) -> Iterator[str]:
    model = surface.full
    if not model.residual_df or np.isnan(model.r2):
        return
    scatter, df, noise = model.pure_error
    sentence = f"The full model explains {percent(model.r2)} of the variance of {surface.name}"
    if df and scatter > model.data.rounding:
        variance = model.data.total_ss / (len(model.data.values) - 1)
        sentence += f"; run-to-run noise is {percent(min(noise / variance, 1))}"
    yield sentence + "."
    if df and scatter <= model.data.rounding:
        yield "Replicates are identical, so they add no evidence and the p-values are too small."
    p = model.lack_of_fit[-1]
    if p < ALPHA:
        yield (
            f"Lack of fit is significant ({p_is(p)}): the true surface has a shape that this model "
            "misses, so take its predictions as rough."
        )


def best(screening: Screening, surface: Surface) -> Iterator[str]:
    if not surface.full.survivors:
        return
    optimum, trial = surface.optimum, screening.confirmed.get(surface.name)
    sentence = (
        f"Within the region sampled, the {'lowest' if surface.minimize else 'highest'} "
        f"{surface.name} predicted is {with_error(optimum.predicted, optimum.std_error)}"
    )
    moved = {factor.name for term in surface.reduced.terms for factor in term.factors}
    if moved <= _active(surface):
        at = (
            f"{name} = {cell(value)}" for name, value in optimum.settings.items() if name in moved
        )
        sentence += f", at {listed(at)}"
    sentence += ". "
    if any(_or_aliases(surface, term) for term in surface.reduced.terms):
        sentence += "That credits each aliased effect to the one term fitted for it. "
    if trial is None:
        yield sentence + "No fresh runs have confirmed it."
    elif not isfinite(trial.mean):
        yield sentence + "Fresh runs at those settings failed."
    else:
        gap = abs(trial.mean - optimum.predicted)
        agrees = gap <= APART * hypot(np.nan_to_num(trial.std_error), optimum.std_error)
        verdict = "which agrees" if agrees else "which disagrees with the model: trust the runs"
        yield sentence + f"At those settings {_fresh(trial)}, {verdict}."


def _fresh(trial: Trial) -> str:
    return f"{count(trial.runs, 'fresh run')} gave {with_error(trial.mean, trial.std_error)}"


def _rivals(screening: Screening) -> Iterator[str]:
    surface = screening.surface
    ours = screening.confirmed.get(surface.name)

    def verdict(trial: Trial) -> str:
        if ours is None or not isfinite(margin := hypot(trial.std_error, ours.std_error)):
            return ""
        if abs(trial.mean - ours.mean) <= APART * margin:
            return " (not distinguishable from the model's optimum)"
        better = (trial.mean > ours.mean) != surface.minimize
        return f" ({'better' if better else 'worse'} than the model's optimum)"

    if screening.references:
        others = (
            f"{label}, {with_error(trial.mean, trial.std_error)}{verdict(trial)}"
            for label, trial in screening.references.items()
        )
        yield f"For comparison: {'; '.join(others)}."
    if search := screening.search:
        yield f"At the best settings from a search of the whole range, {_fresh(search)}" + (
            f"{verdict(search)}."
        )


def published_agreement(screening: Screening) -> Agreement | None:
    published = screening.published
    if published is None or published.response not in screening.analysis.responses:
        return None
    model = screening.analysis.responses[published.response].full
    return agreement(model, published.coefficients, published.residual_ms)


def _agreement(screening: Screening) -> Iterator[str]:
    if screening.published and (test := published_agreement(screening)):
        yield (
            f"The coefficients for {screening.published.response} "
            f"{'differ from' if test.p < ALPHA else 'agree with'} those of "
            f"{screening.published.source}: "
            f"χ²({test.df}) = {test.chi_squared:,.1f}, {p_is(test.p)}."
        )


def variance_shares(screening: Screening) -> Iterator[str]:
    if screening.sobol is None:
        return
    table = screening.sobol[screening.sobol.response == screening.response]
    noise = table.share[table["index"] == "noise"].item()
    # Without replicates, noise passes for a total effect of every factor.
    kind, how = ("total", "with its interactions") if noise >= 0 else ("first_order", "alone")
    table = table[table["index"] == kind].sort_values("share", ascending=False)
    clear = table[table.share > np.maximum(SOBOL_MARGINS * (table.high - table.share), 0.005)]
    if len(clear):
        shares = (f"{row.factor} ({row.share:.0%})" for row in clear.itertuples())
        yield f"The variance of {screening.response} is due to {listed(shares)}, each {how}."


def gaps(surface: Surface) -> Iterator[str]:
    if len(surface.failed):
        yield (
            f"{count(len(surface.failed), 'run')} failed or had an empty cell, and "
            f"{len(surface.full.data.values):,} remain. Left out: {surface.failed.index.name} "
            f"{listed(surface.failed.index)}."
        )
    if surface.left_out:
        yield (
            f"{count(len(surface.left_out), 'term')} cannot be estimated from these runs. "
            f"Left out: {listed(term.name for term in surface.left_out)}."
        )
