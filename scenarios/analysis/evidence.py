"""Tests which terms have real effects. docs/analysis.md has the tests' measured error rates.

First we choose the unit of evidence, which is what counts as one observation: a run, or the mean of
all the runs of one setting. A term must then pass two tests on that unit. The classical F test,
with Holm's correction, is good at finding real effects. The robust test then removes the terms that
were significant only because of unequal variance or a few wild runs.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import fdtrc

from scenarios.analysis.coding import Array
from scenarios.analysis.fit import ALPHA, Fit, condensed
from scenarios.analysis.holm import holm
from scenarios.analysis.replicates import layout_of
from scenarios.analysis.terms import Term

# With this many observations or fewer, HC3 would miss large effects.
SMALL = 30
# A small design's robust test has this level. At 0.05, even HC2 would lose over 10% of the power.
SMALL_LEVEL = 0.075


@dataclass(frozen=True)
class Evidence:
    """What counted as one observation, and each term's p-value after both tests."""

    unit: Literal["run", "setting"]
    p_adjusted: dict[Term, float]


def weigh(fit: Fit) -> Evidence:
    """Test the terms of the full model."""
    if not (fit.residual_df and fit.terms):
        return Evidence("run", dict.fromkeys(fit.terms, np.nan))
    unit, fit = _on_its_unit(fit)
    classical = np.array([fit.p[term] for term in fit.terms])
    adjusted = holm(classical)
    passed = np.flatnonzero(adjusted < ALPHA)
    if len(passed):
        # Refit with only the terms that passed. The fit then follows single runs less closely, so
        # each residual says more about its run's variance.
        lean = Fit(*fit.with_terms([fit.terms[i] for i in passed]))
        classical[passed] = np.maximum(classical[passed], _robust_p(lean))
        adjusted = np.maximum(adjusted, holm(classical))
    return Evidence(unit, dict(zip(fit.terms, adjusted.tolist(), strict=True)))


def _on_its_unit(fit: Fit) -> tuple[Literal["run", "setting"], Fit]:
    """Choose the unit of evidence, and return it with the model refitted to such units.

    All the runs of one setting share the model's misfit there. So wherever there may be misfit,
    each setting counts as one observation. A full grid is the exception. It combines each level of
    a factor with the same levels of the other factors, so misfit cancels if every setting has the
    same weight.
    """
    data = fit.data
    _, spare_df, _, _, p = fit.lack_of_fit
    if not (spare_df and fit.pure_error[1]):
        return "run", fit
    layout = layout_of(data, fit.columns.factors)
    is_grid = layout == "grid"
    if p >= ALPHA and layout != "random":
        return "run", fit
    # The harmonic mean of the counts gives Yates's (1934) analysis of unweighted means.
    evened = data.evened(1 / np.mean(1 / data.count) if is_grid else 1)
    refit = Fit(evened, condensed(fit.columns, evened), fit.given, fit.terms)
    return "run" if is_grid else "setting", refit


def _robust_p(fit: Fit) -> Array:
    """P-values from HC3 errors on Satterthwaite's degrees of freedom, or HC2 in a small design.

    The p-values are scaled, so that they compare with `ALPHA` whatever the test's own level.
    """
    if fit.data.size > SMALL:
        covariance, df, level = fit.sandwich("HC3"), fit.satterthwaite_df(), ALPHA
    else:
        covariance, level = fit.sandwich("HC2"), SMALL_LEVEL
        df = np.full(fit.columns.width, fit.residual_df)
    widths = [term.width for term in fit.terms]
    f = [fit.wald(term, covariance) for term in fit.terms]
    return fdtrc(widths, [df[fit.spans[term]].mean() for term in fit.terms], f) * ALPHA / level
