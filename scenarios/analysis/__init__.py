"""Response-surface analysis: tables in, tables out. It knows no simulation.

This package exports little, so that it loads quickly. Import from its modules:

    coding.Numeric(name, low, high, log=False, integer=False)    low and high code to -1 and +1
    coding.Categorical(name, levels)
    surface.analyze(runs, codings, responses, block=None, region=None, order="quadratic",
                    minimize=None) -> Analysis
    sobol.sobol_indices(runs, factors, responses, points) -> DataFrame

`analysis.effects` and `analysis.anova` are pandas tables. `analysis.responses[name]` has the `full`
and `reduced` models, the statsmodels `fit`, the `recommended` settings, the model's `optimum`
(`settings`, `predicted`), the `stationary_point`, the `outliers`, the terms `left_out` and the runs
that `failed`. Bad input raises `DataError`.
"""


class DataError(ValueError):
    """A table or a factor that cannot be analysed, with a message that names the cause."""
