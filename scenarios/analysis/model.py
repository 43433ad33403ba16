"""A fitted model, with its significant terms, its predictions and its tables."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS, RegressionResultsWrapper

from scenarios.analysis.coding import AVERAGE, Array, Settings
from scenarios.analysis.evidence import Evidence, weigh
from scenarios.analysis.fit import ALPHA, Fit
from scenarios.analysis.replicates import Replicates
from scenarios.analysis.terms import Columns, Term


class Model(Fit):
    """A fit to the runs, with the `evidence` for its terms, which a reduced model inherits.

    `survivors` are the terms whose `p_adjusted` is below 0.05, the largest sum of squares first.
    """

    def __init__(
        self,
        data: Replicates,
        r: Array,
        given: Sequence[Term],
        terms: Sequence[Term],
        evidence: Evidence | None = None,
    ) -> None:
        super().__init__(data, r, given, terms)
        self.evidence = evidence or weigh(self)
        self.p_adjusted = {term: self.evidence.p_adjusted[term] for term in terms}
        passed = [term for term, p in self.p_adjusted.items() if p < ALPHA]
        self.survivors = sorted(passed, key=lambda term: -self.ss[term])

    @cached_property
    def robust_covariance(self) -> Array:
        return self.sandwich("HC3", clustered=self.evidence.unit == "setting")

    @property
    def r2(self) -> float:
        total = self.data.total_ss
        return max(1 - self.residual_ss / total, 0) if total > self.data.rounding else np.nan

    @property
    def residuals(self) -> Array:
        return self.data.values - self.fitted[self.data.point]

    def rows(self, settings: Settings) -> Array:
        """The model matrix's rows at these settings, for the average block.

        Each setting is one value, or a value for each row.
        """
        blocks = {factor.name: AVERAGE for term in self.given for factor in term.factors}
        return self.columns.at({**settings, **blocks})

    def predict(self, settings: Settings) -> Array:
        return self.rows(settings) @ self.coefficients

    @cached_property
    def block_effects(self) -> Array:
        """For each design point, how far its block lies above the average block."""
        if len(self.given) == 1:
            return np.zeros(len(self.fitted))
        blocks = Columns(self.given)
        effects = np.r_[0, self.coefficients[1 : blocks.width]]
        return np.concatenate([x @ effects for _, x in blocks.blocks(self.data.arrays)])

    def std_error(self, rows: Array) -> Array:
        """The robust standard error of `rows @ coefficients`."""
        return np.sqrt(np.einsum("ij,ij->i", rows @ self.robust_covariance, rows).clip(0))

    def on_runs(self, response: str) -> RegressionResultsWrapper:
        """The same fit as an ordinary statsmodels result, which holds a row for every run."""
        data = self.data
        x = np.vstack([x for _, x in self.columns.blocks(data.arrays)])[data.point]
        exog = pd.DataFrame(x, data.rows, self.labels, copy=False)
        return OLS(pd.Series(data.values, data.rows, name=response), exog).fit()

    @cached_property
    def effects(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "term": self.labels,
                "coefficient": self.coefficients,
                **self.classical,
                "robust_std_error": np.sqrt(np.diag(self.robust_covariance)),
                "p_adjusted": [
                    self.p_adjusted.get(term, np.nan)
                    for term in self.spans
                    for _ in range(term.width)
                ],
            }
        )

    @cached_property
    def anova(self) -> pd.DataFrame:
        """The ANOVA table. A term's sum of squares is what it adds to all the other terms."""
        rows: list[tuple] = [
            (t.name, ss, t.width, ss / t.width, ss / t.width / self.residual_ms, self.p[t])
            for t, ss in self.ss.items()
        ]
        rows += [
            ("Residual", self.residual_ss, self.residual_df, self.residual_ms),
            ("Lack of fit", *self.lack_of_fit),
            ("Pure error", *self.pure_error),
            ("Total", self.data.total_ss, len(self.data.values) - 1),
        ]
        columns = ["source", "ss", "df", "ms", "f", "p"]
        return pd.DataFrame([dict(zip(columns, row, strict=False)) for row in rows])

    def reduced(self) -> "Model":
        """The reduced model, which keeps the terms with p < 0.05 and their factors' main effects.

        If there are too few runs to test anything, every term is kept.
        """
        if not self.residual_df:
            return self
        kept = {term for term in self.terms if self.p[term] < ALPHA}
        kept |= {Term((factor,)) for term in kept for factor in term.factors}
        parents = {name for term in kept for factor in term.factors for name, _ in factor.when}
        terms = [term for term in self.terms if term in kept or term.name in parents]
        return Model(*self.with_terms(terms), self.evidence)
