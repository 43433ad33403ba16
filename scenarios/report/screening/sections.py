"""The screening report, section by section."""

from collections.abc import Iterator
from math import isfinite

import pandas as pd

from scenarios.analysis.misfit import ENOUGH_REPLICATES
from scenarios.analysis.surface import Surface
from scenarios.report.page import Code, Content, Heading, Page, Section, Table, how_to_repeat
from scenarios.report.screening import Screening, advice, findings, fresh_runs, tables
from scenarios.report.screening.effect_plots import (
    against_published,
    beside_published,
    pareto,
    sobol_shares,
)
from scenarios.report.screening.residual_plots import residual_plots
from scenarios.report.screening.surface_plots import contours, interactions, main_effects
from scenarios.report.wording import count, listed, number, p_is

MOST_RUNS = 25
MOST_CHARTS = 8
PARETO = (
    "Pareto chart of the full model. Bars past the line have p < 0.05; dark ones also survive "
    "the stricter tests."
)


def screening_page(screening: Screening) -> Page:
    surface = screening.surface
    sections = {
        "Beside the published study": _published(screening),
        "Shares of the variance": _sobol(screening),
        "Which terms matter": _terms(surface),
        "Main effects and interactions": _slices(surface),
        "Best settings": _best(screening),
        "Checks of the model": _checks(surface),
        "Outlying runs": _outliers(screening),
        "Failed runs": _failed(screening),
        "Other responses": _others(screening),
    }
    return Page(
        screening.title,
        findings.findings(screening),
        [
            *(Section(title, list(blocks)) for title, blocks in sections.items()),
            how_to_repeat(screening.command, screening.facts),
        ],
        _subtitle(screening),
    )


def brief(screening: Screening) -> Page:
    """The findings, the main table and the main figure, for a notebook."""
    surface = screening.surface
    table = Table(tables.effects(surface, surface.reduced), "The reduced model, in coded units.")
    plots = pareto(surface, surface.full, "pareto-full", PARETO)
    sections = [Section("Which terms matter", [table, *plots])]
    return Page(screening.title, findings.findings(screening), sections, _subtitle(screening))


def _subtitle(screening: Screening) -> str:
    analysis, points = screening.analysis, len(screening.surface.full.data.mean)
    return (
        f"{count(analysis.runs, 'run')} · {count(points, 'design point')} · "
        f"{count(len(analysis.codings), 'factor')} · ± is one standard error"
    )


def _published(screening: Screening) -> Iterator[Content]:
    published, test = screening.published, findings.published_agreement(screening)
    if published is None or test is None:
        return
    model = screening.analysis.responses[published.response].full
    yield (
        f"Two studies of one system differ by chance, even in which terms are significant, so all "
        f"{test.df} coefficients for {published.response} are compared at once: χ²({test.df}) = "
        f"{test.chi_squared:,.1f} ({p_is(test.p)}), where chance alone gives about {test.df}. The "
        f"residual mean square is {number(model.residual_ms)} in this study, and "
        f"{number(published.residual_ms)} in the published one."
    )
    yield beside_published(model, test.coefficients, published.source)
    yield against_published(model, test.coefficients)
    both = {"term": model.labels, "this study": model.coefficients, "published": test.coefficients}
    yield Table(pd.DataFrame(both), "Both sets of coefficients", folded=True)


def _sobol(screening: Screening) -> Iterator[Content]:
    if screening.sobol is None:
        return
    indices = screening.sobol[screening.sobol.response == screening.response]
    yield (
        "A first-order index is the share of the variance that a factor explains alone; a total "
        "index adds its interactions. They assume no model."
    )
    if indices.share.isna().all():
        yield "None can be estimated: the response never varied, or too many runs failed."
        return
    if indices.share.isna().any():
        yield "With one replicate the noise is unknown, and every total index includes it."
    yield sobol_shares(indices, screening.response)
    yield Table(indices.drop(columns="response"), "Shares, with 95% intervals.")


def _terms(surface: Surface) -> Iterator[Content]:
    yield (
        f"The full model of {surface.name} has every term that the design can estimate. The "
        "reduced model keeps the terms with p < 0.05, and the main effects of their factors."
    )
    yield (
        "Some terms reach p < 0.05 by chance, so the findings name only the terms that survive two "
        "stricter tests. The first is the classical test, with Holm's correction for testing "
        f"{count(len(surface.full.terms), 'term')}. The second uses robust errors, which allow for "
        f"unequal variance. Both tests count each {surface.full.evidence.unit} as one observation, "
        "and the adjusted p is the larger of their p-values. The columns std. error, t and p come "
        "from ordinary least squares on the runs."
    )
    yield from pareto(surface, surface.full, "pareto-full", PARETO)
    yield from pareto(surface, surface.reduced, "pareto-reduced", "The same for the reduced model.")
    yield Table(tables.effects(surface, surface.reduced), "The reduced model, in coded units.")
    yield Code(tables.equation(surface))
    yield from _folded(surface)
    yield Table(tables.codings(surface), "The coding of the factors", folded=True)


def _folded(surface: Surface) -> Iterator[Content]:
    yield Table(tables.anova(surface.reduced), "ANOVA of the reduced model", folded=True)
    yield Table(tables.effects(surface, surface.full), "Effects in the full model", folded=True)
    yield Table(tables.anova(surface.full), "ANOVA of the full model", folded=True)
    if surface.left_out:
        yield Table(tables.left_out(surface), "Terms that cannot be estimated", folded=True)


def _slices(surface: Surface) -> Iterator[Content]:
    if surface.full.terms:
        yield (
            "Each main effect is the full model's prediction, with its robust 95% band, while the "
            "other factors stay at their centres. Dots are the means observed at each level, "
            "adjusted for the other factors."
        )
        yield from main_effects(surface)
    if plots := interactions(surface):
        yield "Where two factors interact, their lines are not parallel."
        yield from plots


def _best(screening: Screening) -> Iterator[Content]:
    surface = screening.surface
    ball = surface.region.shape == "ball"
    yield (
        f"The optimum is the reduced model's {'minimum' if surface.minimize else 'maximum'} within "
        f"the {'ball through the star points' if ball else 'box that holds the runs'}. Factors "
        "that are not in that model stay at their centres."
    )
    yield from advice.overruled(surface)
    if surface.name in screening.contests:
        yield (
            "The candidates were compared on fresh runs: the optimum, the top points of the "
            "design, and the winner of any search. The best candidate was then run again, so that "
            "luck in the comparison does not inflate its mean."
        )
    if not advice.has_advice(screening, surface):
        yield "No effect is established, so these settings may be no better than any others."
    yield from fresh_runs.failures(screening)
    yield Table(tables.settings(screening, surface), "Settings, in natural units.")
    point = surface.stationary_point
    if point.settings is None:
        yield "No stationary point is given, because these runs do not show how the surface curves."
    else:
        kind = "on a ridge" if point.kind == "ridge" else f"a {point.kind}"
        yield (
            f"The full model's stationary point is {kind}, "
            f"{'inside' if point.inside else 'outside'} the region sampled. Its eigenvalues are "
            f"{listed((number(value, 3) for value in point.eigenvalues), 12)}."
        )
    yield from contours(surface)


def _checks(surface: Surface) -> Iterator[Content]:
    if not surface.full.residual_df:
        return
    for label, model in (("full", surface.full), ("reduced", surface.reduced)):
        _, df, _, f, p = model.lack_of_fit
        if df and model.pure_error[1]:
            yield (
                f"Lack of fit of the {label} model, against pure error: "
                f"F({df:,}, {model.pure_error[1]:,}) = {number(f, 3)}, {p_is(p)}."
            )
    if not surface.full.pure_error[1]:
        yield "No design point has replicates that differ, so there is no pure error."
    if surface.full.pure_error[1] < ENOUGH_REPLICATES and isfinite(surface.misfit_p):
        yield (
            "Since replicates are few, the full model was also compared with richer models. Lack "
            f"of fit by all the tests together: {p_is(surface.misfit_p)}."
        )
    yield from residual_plots(surface)


def _outliers(screening: Screening) -> Iterator[Content]:
    outliers = screening.surface.outliers
    rule = "from the reduced model than chance allows (Bonferroni's test of studentised residuals)"
    if len(outliers):
        yield f"These runs lie farther {rule}. The analysis includes all {len(outliers):,}."
        yield from _runs(screening, outliers)
    elif screening.surface.reduced.residual_df > 1:
        yield f"No run lies farther {rule}."


def _failed(screening: Screening) -> Iterator[Content]:
    failed = screening.surface.failed
    if len(failed):
        yield f"Left out of the analysis of {screening.response}: {count(len(failed), 'run')}."
        reasons = [screening.failures.get(run, "a value is missing") for run in failed.index]
        column = pd.Series(reasons, failed.index, name="reason")
        yield from _runs(screening, pd.concat([column, failed], axis=1))


def _runs(screening: Screening, runs: pd.DataFrame) -> Iterator[Content]:
    more = f"The first {MOST_RUNS}; summary.json lists them all." * (len(runs) > MOST_RUNS)
    yield Table(runs.head(MOST_RUNS).reset_index(allow_duplicates=True), more)
    if screening.replay:
        yield "To replay a run step by step:"
        yield Code("\n".join(map(screening.replay, runs.index[:MOST_RUNS])))


def _others(screening: Screening) -> Iterator[Content]:
    others = [s for name, s in screening.analysis.responses.items() if name != screening.response]
    for i, surface in enumerate(others, 1):
        yield Heading(surface.name)
        if i <= MOST_CHARTS:
            caption = f"Pareto chart for {surface.name}."
            yield from pareto(surface, surface.full, f"pareto-other-{i}", caption, most=8)
        yield [
            *findings.headline(screening, surface),
            *advice.recommendation(screening, surface),
            *findings.fit(surface),
            *fresh_runs.best(screening, surface),
            *findings.gaps(surface),
        ]
        yield Table(tables.settings(screening, surface), "Best settings", folded=True)
        yield Table(tables.effects(surface, surface.reduced), "The reduced model", folded=True)
        yield from _folded(surface)
