"""Recommends settings from a table of runs: the model's optimum, unless the runs contradict it."""

from dataclasses import dataclass
from math import isqrt
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from scenarios.analysis.coding import Settings
from scenarios.analysis.conditions import in_effect
from scenarios.analysis.fit import ALPHA
from scenarios.analysis.misfit import ENOUGH_REPLICATES
from scenarios.analysis.model import Model
from scenarios.analysis.observed import Observed
from scenarios.analysis.optimum import Optimum

Source = Literal["model", "observed", "search"]
Doubt = Literal["failures", "misfit", "nearby", "beaten", "beyond", "unchecked"]

# The significance level of the tests that can reject the model's optimum.
OVERRULE = 0.01
# A fit is close if its R² is above CLOSE, and loose if its R² is below LOOSE.
CLOSE, LOOSE = 0.9, 0.8
# Misfit is slight if it is less than this share of the variance between settings.
SLIGHT = 0.01
# A point ties with the best if it trails by less than this share of the best's lead on the median.
LEVEL = 0.1


@dataclass(frozen=True)
class Recommendation:
    """The recommended settings, the expected mean of new runs there, and the settings' source."""

    settings: Settings
    mean: float
    std_error: float
    source: Source


def recommend(
    optimum: Optimum, observed: Observed, sign: int, doubt: Doubt | None, r2: float
) -> Recommendation:
    codings = observed.region.codings
    settings = in_effect(codings, optimum.settings)
    if not doubt:
        return Recommendation(settings, optimum.predicted, optimum.std_error, "model")
    if doubt == "misfit" and r2 > CLOSE and _is_flanked(optimum, observed):
        mean, std_error = observed.pooled(observed.cell(optimum.settings))
        return Recommendation(settings, sign * mean, std_error, "model")
    best = observed.best()[0]
    mean, std_error = observed.expected(best)
    return Recommendation(in_effect(codings, observed.at(best)), sign * mean, std_error, "observed")


def _is_flanked(optimum: Optimum, observed: Observed) -> bool:
    """Whether the optimum lies between points of a grid that all did about as well as the best.

    If so, the peak is between those points, even if the model has its height wrong.
    """
    corners, means = observed.cell(optimum.settings), observed.mean[observed.count > 0]
    if len(corners) < 2 or observed.failures[corners].any():
        return False
    lead = means.max() - np.median(means)  # unlike the range, it ignores a few diverged runs
    return bool(means.max() - observed.mean[corners].min() < LEVEL * lead)


def doubt(
    full: Model, reduced: Model, optimum: Optimum, observed: Observed, sign: int, misfit_p: float
) -> Doubt | None:
    """The first reason to distrust the prediction at the optimum, or None if there is none."""
    data, predicted = full.data, sign * optimum.predicted
    neighbours = max(2, isqrt(len(observed.count)) // 2)
    near = observed.nearest(optimum.settings, neighbours)
    if observed.failures[near].sum() > observed.count[near].sum():
        return "failures"
    if not full.residual_df:
        return None
    ran = observed.count > 0
    gain = predicted - observed.mean[ran].max()
    tests_are_weak = full.pure_error[1] < ENOUGH_REPLICATES and full.r2 < CLOSE
    if misfit_p < (ALPHA if tests_are_weak else OVERRULE):
        misfit = reduced.misfit.sum()
        is_slight = misfit < SLIGHT * (data.total_ss - data.scatter.sum())
        return None if is_slight and gain > 3 * np.sqrt(misfit / data.size) else "misfit"

    near = observed.nearest(optimum.settings, neighbours, among=ran)
    there = {name: column.to_numpy()[near] for name, column in observed.settings.items()}
    count, df = observed.count[near], reduced.residual_df
    shortfall = np.average(sign * reduced.predict(there) - observed.mean[near], weights=count)
    if shortfall > -stdtrit(df, OVERRULE) * np.sqrt(reduced.residual_ms / count.sum()):
        return "nearby"
    errors = np.sqrt(reduced.residual_ms / observed.count[ran])
    if ((observed.mean[ran] - predicted) / errors).max() > -stdtrit(df, OVERRULE / ran.sum()):
        return "beaten"
    if full.r2 < CLOSE and predicted - 2 * optimum.std_error > (sign * data.values).max():
        return "beyond"
    # A loose fit to few runs, without replicates, may hide a peak or a cliff from every test.
    is_unchecked = full.pure_error[1] < 3 and full.residual_df < 30 and full.r2 < LOOSE
    if is_unchecked and -gain > np.sqrt(full.residual_ms) / 2:
        return "unchecked"
    return None
