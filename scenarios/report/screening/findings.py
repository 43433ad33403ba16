"""What a screening study found, in plain sentences.

An effect is claimed only if it survives the tests of `scenarios.analysis.evidence`.
"""

from collections.abc import Iterator

import numpy as np

from scenarios.analysis.coding import Categorical, Numeric
from scenarios.analysis.diagnostics import Agreement, agreement
from scenarios.analysis.fit import ALPHA
from scenarios.analysis.surface import Surface
from scenarios.analysis.terms import Term
from scenarios.report.screening import Screening
from scenarios.report.screening.advice import recommendation
from scenarios.report.screening.fresh_runs import best, rivals
from scenarios.report.wording import count, listed, p_is, percent

# A Sobol index is reported only if it exceeds this many 95% margins, since many indices are tested.
SOBOL_MARGINS = 2


def findings(screening: Screening) -> list[str]:
    surface = screening.surface
    return [
        *headline(screening, surface),
        *recommendation(screening, surface),
        *_agreement(screening),
        *fit(surface),
        *scales(surface),
        *unit(surface),
        *best(screening, surface),
        *rivals(screening),
        *gaps(surface),
        *(f"No run gave a value of {name}." for name in screening.analysis.empty),
    ]


def headline(screening: Screening, surface: Surface) -> Iterator[str]:
    yield from variance_shares(screening, surface)
    yield from effects(screening, surface)
    yield from cautions(surface)


def effects(screening: Screening, surface: Surface) -> Iterator[str]:
    model, name = surface.full, surface.name
    if not model.terms:
        yield f"No factor's effect on {name} can be estimated from these runs."
        return
    if np.isnan(model.r2):
        yield f"Every run gave the same value of {name}."
        return
    if not model.residual_df:
        remedy = "more design points" if model.data.copies else "replicates"
        yield (
            f"Nothing can be tested: the model of {name} has as many terms as there are distinct "
            f"runs. To get standard errors for its coefficients, use {remedy}."
        )
        return
    if not model.survivors:
        noise = (
            "the model's own misfit" if surface.misfit_p < ALPHA or model.data.copies else "noise"
        )
        yield f"No term of the model has an effect on {name} that can be told from {noise}."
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
    active, total = len(surface.active), len(surface.region.codings)
    who = f"{active} of {total} factors"
    if active == total:
        who = {1: "The one factor", 2: "Both factors"}.get(total, f"All {total} factors")
    if screening.sobol is not None:  # the indices tell which factors matter, and see more
        yield from [f"In the fitted polynomial, {name} {how}."] * bool(how)
    else:
        in_doubt = any(len(term.factors) == 1 for term in surface.aliases)
        verb = "may change" if in_doubt else "change" + "s" * (active == 1)
        yield f"{who} {verb} {name}" + (f": it {how}." if how else ", jointly.")
    if pairs:
        yield f"Some factors interact, the effect of one depending on the other: {listed(pairs)}."


def cautions(surface: Surface) -> Iterator[str]:
    if surface.aliases:
        pairs = [f"{term.name} from {listed(names, 4)}" for term, names in surface.aliases.items()]
        more = f"; and so for {count(len(pairs) - 2, 'more term')}" * (len(pairs) > 2)
        yield (
            f"Effects are aliased: these runs cannot tell {'; nor '.join(pairs[:2])}{more}. "
            "A term named here may have no effect of its own. A larger design would show that."
        )
    if surface.full.data.copies:
        yield (
            f"Replicates are identical, so each of the {len(surface.full.data.mean):,} design "
            "points counts once. If the runs should be random, check that they use their seed."
        )


def _verb(surface: Surface, term: Term) -> str:
    """A phrase such as "rises with" for the response along one factor.

    If the curve turns within the range, the square says "peaks" or "dips", and the slope says
    nothing.
    """
    model, factor = surface.full, term.factors[0]
    if isinstance(factor, Categorical):
        return "differs with"
    slope, bend = (
        model.coefficients[model.spans[t]].item() if t in model.survivors else 0
        for t in (Term((factor,)), Term((factor, factor)))
    )
    sampled = next(each for each in surface.region.sampled if each.name == factor.name)
    low, high = slope + 2 * bend * factor.encode([sampled.low, sampled.high])
    if low * high < 0:
        turn = "peaks" if bend < 0 else "dips"
        return f"{turn} within the range of" if term.is_square else ""
    if term.is_square:
        return "curves downward in" if bend < 0 else "curves upward in"
    return "falls with" if low + high < 0 else "rises with"


def _or_aliases(surface: Surface, term: Term) -> str:
    twins = surface.aliases.get(term)
    if not twins:
        return ""
    return f" (aliased with {listed(twins) if len(twins) <= 3 else count(len(twins), 'term')})"


def fit(surface: Surface) -> Iterator[str]:
    model = surface.full
    if not model.residual_df or np.isnan(model.r2):
        return
    _, df, noise = model.pure_error
    sentence = f"The full model explains {percent(model.r2)} of the variance of {surface.name}"
    if df:
        share = noise / model.residual_ms
        sentence += f"; run-to-run noise is {percent(share) if share < 1 else 'all'} of the rest"
    yield sentence + "."
    yield from lack_of_fit(surface)


def lack_of_fit(surface: Surface) -> Iterator[str]:
    if surface.misfit_p < ALPHA:
        yield (
            f"Lack of fit is significant ({p_is(surface.misfit_p)}): the true surface has a shape "
            "that this model misses."
        )


def scales(surface: Surface) -> Iterator[str]:
    if logs := [f.name for f in surface.region.codings if isinstance(f, Numeric) and f.log]:
        yield f"On a log scale: {listed(logs, 12)}."


def unit(surface: Surface) -> Iterator[str]:
    if surface.full.evidence.unit == "setting":
        yield (
            f"The tests count each of the {len(surface.full.data.mean):,} settings once, and not "
            "each run, because more runs of a setting cannot average away the model's misfit there."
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


def variance_shares(screening: Screening, surface: Surface) -> Iterator[str]:
    if screening.sobol is None:
        return
    table = screening.sobol[screening.sobol.response == surface.name]
    if table.empty:
        return
    table = table.sort_values("share", ascending=False)
    clear = table[table.share > np.maximum(SOBOL_MARGINS * (table.high - table.share), 0.005)]
    alone, total = (
        listed(f"{row.factor} ({row.share:.0%})" for row in rows.itertuples())
        for rows in (clear[clear["index"] == kind] for kind in ("first_order", "total"))
    )
    due = f"The variance of {surface.name} is due to"
    if table.share[table["index"] == "noise"].notna().item():
        yield from [f"{due} {total}, counting each one's interactions."] * bool(total)
    else:
        yield from [f"{due} {alone}, not counting interactions."] * bool(alone)
        mixed = "With interactions and noise, which one replicate cannot tell apart, the shares are"
        yield from [f"{mixed} {total}."] * bool(total)
    samples, lost = table.samples.iloc[0], table.lost.iloc[0]
    if lost:
        outcome = "use only the others" if table.share.notna().any() else "cannot be estimated"
        yield (
            f"{lost:,} of {samples + lost:,} samples were lost to failed runs, so the Sobol "
            f"indices {outcome}."
        )


def gaps(surface: Surface) -> Iterator[str]:
    if len(surface.failed):
        yield (
            f"{count(len(surface.failed), 'run')} failed or had an empty cell, and "
            f"{surface.runs:,} remain. Left out: {surface.failed.index.name} "
            f"{listed(surface.failed.index)}."
        )
    if surface.omitted:
        has_squares = any(term.is_square for term in surface.full.terms)
        yield (
            f"{len(surface.full.data.mean):,} settings are too few to test every term, so the "
            f"model has only main effects{' and squares' * has_squares}."
        )
    if surface.left_out:
        yield (
            f"{count(len(surface.left_out), 'term')} cannot be estimated from these runs. "
            f"Left out: {listed(term.name for term in surface.left_out)}."
        )
