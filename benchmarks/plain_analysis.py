"""The tables of effects.csv and anova.csv, as a user of statsmodels would make them."""

import sys

import pandas as pd
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

sys.setrecursionlimit(5000)  # patsy recurses for each term of a formula


def tables(runs: pd.DataFrame, response: str, terms: list[str]) -> list[pd.DataFrame]:
    """The effects and the ANOVA of the full model, and then those of the reduced model."""
    effects, anova = _model(runs, response, terms)
    effects["p_adjusted"] = multipletests(effects.p, method="holm")[1]
    p = anova["PR(>F)"].rename(lambda term: term.replace(" ", ""))
    kept = [term for term in terms if p[term] < 0.05]
    return [effects, anova, *_model(runs, response, kept)]


def _model(runs: pd.DataFrame, response: str, terms: list[str]) -> list[pd.DataFrame]:
    fit = ols(f"{response} ~ {' + '.join(['1', *terms])}", runs).fit()
    effects = {"coefficient": fit.params, "t": fit.tvalues, "p": fit.pvalues, "robust": fit.HC3_se}
    return [pd.DataFrame(effects), anova_lm(fit, typ=3)]
