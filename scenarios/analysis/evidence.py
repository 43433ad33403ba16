"""Which terms the runs give evidence for. docs/analysis.md has the tests' measured error rates.

First the unit of evidence is chosen: the run, or the mean of all the runs of one setting. Then a
term must pass two tests on that unit. The classical test, with Holm's correction, has the power.
The robust test throws out what only unequal variance or a few wild runs made significant.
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
# Even HC2 would cost such a design over a tenth of its power, unless its test has this level.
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
        # Without the other terms, leverages are low and the residuals show each run's variance.
        lean = Fit(*fit.with_terms([fit.terms[i] for i in passed]))
        classical[passed] = np.maximum(classical[passed], _robust_p(lean))
        adjusted = np.maximum(adjusted, holm(classical))
    return Evidence(unit, dict(zip(fit.terms, adjusted.tolist(), strict=True)))


def _on_its_unit(fit: Fit) -> tuple[Literal["run", "setting"], Fit]:
    """The unit of evidence, and the same model fitted to such units.

    The seeds of one setting share the model's misfit there, so wherever there may be misfit they
    count once. A full grid is the exception. It pairs each level of a factor with the same other
    settings, so misfit cancels, provided that every setting has the same weight.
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

    They are scaled, so that they can be compared with `ALPHA` whatever the test's own level.
    """
    if fit.data.size > SMALL:
        covariance, df, level = fit.sandwich("HC3"), fit.satterthwaite_df(), ALPHA
    else:
        covariance, level = fit.sandwich("HC2"), SMALL_LEVEL
        df = np.full(fit.columns.width, fit.residual_df)
    widths = [term.width for term in fit.terms]
    f = [fit.wald(term, covariance) for term in fit.terms]
    return fdtrc(widths, [df[fit.spans[term]].mean() for term in fit.terms], f) * ALPHA / level
