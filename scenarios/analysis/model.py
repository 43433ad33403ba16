"""A least-squares fit with its classical and its robust tests."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr
from statsmodels.regression.linear_model import OLS

from scenarios.analysis.coding import AVERAGE, Array, Settings
from scenarios.analysis.replicates import Replicates
from scenarios.analysis.terms import Columns, Term

ALPHA = 0.05


def condensed(columns: Columns, data: Replicates) -> Array:
    """R of the QR decomposition of the runs' model matrix, with the response as a last column.

    Least squares on its few rows, with any of its columns, equals least squares on the runs. Each
    design point enters once, weighted by its count.
    """
    r: Any = np.empty((0, columns.width + 1))
    for rows, x in columns.blocks(data.settings):
        stacked = np.empty((len(r) + len(x), columns.width + 1), order="F")
        stacked[: len(r)], weight = r, np.sqrt(data.count[rows])
        np.multiply(x, weight[:, None], out=stacked[len(r) :, :-1])
        stacked[len(r) :, -1] = weight * data.mean[rows]
        r = np.linalg.qr(stacked, mode="r")
    return r


class Model:
    """A response fitted to `given` terms (the intercept and blocks) and to the `terms` under test.

    `r` has their columns of the `condensed` runs, then the response's.
    `family` is the number of tests that Holm's correction allows for. `p` and `p_adjusted`
    hold each term's classical and its robust, corrected p-value. `survivors` are the terms that
    pass that test even on their own degrees of freedom, the largest sum of squares first.
    """

    def __init__(
        self, data: Replicates, r: Array, given: Sequence[Term], terms: Sequence[Term], family: int
    ) -> None:
        self.data, self.r, self.given, self.terms = data, r, list(given), list(terms)
        self.columns = Columns([*given, *terms])
        self.spans, self.labels = self.columns.spans, self.columns.labels
        # Columns of one length keep the covariance accurate when factors differ greatly in size.
        length = np.linalg.norm(r[:, :-1], axis=0)
        # Aliases are already out. The method "qr" would invert X'X, and lose twice the digits.
        fit = OLS(r[:, -1], r[:, :-1] / length, hasconst=False).fit(method="pinv")
        self.coefficients: Array = fit.params / length
        self.unscaled: Array = fit.normalized_cov_params / np.outer(length, length)  # (X'X)^-1
        blocks = self.columns.blocks(data.settings)
        self.fitted: Array = np.concatenate([x @ self.coefficients for _, x in blocks])

        misfit = data.count * (data.mean - self.fitted) ** 2
        self.lack_of_fit_ss = float(misfit.sum())
        self.residual_ss = self.lack_of_fit_ss + float(data.scatter.sum())
        self.residual_df = len(data.values) - self.columns.width
        self.residual_ms = self._mean_square(self.residual_ss, self.residual_df)

        self.free, self.robust_covariance, df = self._robust(data.scatter + misfit)

        self.ss = {term: self._wald(term, self.unscaled) for term in list(self.spans)[1:]}
        self.p = {
            term: float(fdtrc(term.width, self.residual_df, ss / term.width / self.residual_ms))
            for term, ss in self.ss.items()
        }
        widths = [term.width for term in terms]
        f = [self._wald(term, self.robust_covariance) / term.width for term in terms]
        adjusted = holm(fdtrc(widths, self.residual_df, f), family)
        self.p_adjusted = dict(zip(terms, adjusted, strict=True))

        guarded = holm(fdtrc(widths, [df[self.spans[term]].min() for term in terms], f), family)
        passed = [term for term, p in zip(terms, guarded, strict=True) if p < ALPHA]
        self.survivors = sorted(passed, key=lambda term: -self.ss[term])

    def _robust(self, squared_residuals: Array) -> tuple[Array, Array, Array]:
        """Each point's 1 - leverage, the HC3 covariance, and each coefficient's degrees of freedom.

        HC3 is MacKinnon and White's (1985), and the degrees of freedom are Satterthwaite's. A
        square's error may rest on a handful of star runs. Tested on the residual degrees of
        freedom, one study of pure noise in ten would then show an effect.
        """
        free, covariance = np.empty(len(self.fitted)), np.zeros_like(self.unscaled)
        second, fourth = np.zeros((2, self.columns.width))
        for rows, x in self.columns.blocks(self.data.settings):
            count, influence = self.data.count[rows], self.unscaled @ x.T
            leverage = np.einsum("ij,ij->j", influence, x.T)
            # A run that the model must pass through shows nothing of its own variance, so it takes
            # the pooled one. Infinity stands for no freedom, to divide by.
            free[rows] = share = np.where(leverage < 1 - 1e-8, 1 - leverage, np.inf)
            variance = np.where(
                share < np.inf, squared_residuals[rows] / share**2, self.residual_ms
            )
            scaled = influence * np.sqrt(np.maximum(variance, count * self.data.rounding))
            covariance += scaled @ scaled.T
            second += np.square(influence, out=influence) @ (count / share)
            fourth += np.square(influence, out=influence) @ (count / share**2)
        with np.errstate(invalid="ignore", divide="ignore"):
            return free, covariance, np.fmin(second**2 / fourth, self.residual_df)

    def _mean_square(self, ss: float, df: int) -> float:
        return max(ss / df, self.data.rounding) if df else np.nan

    def _wald(self, term: Term, covariance: Array) -> float:
        span = self.spans[term]
        b = self.coefficients[span]
        if term.width == 1:
            return float(b[0] ** 2 / covariance[span, span].item())
        block = covariance[span, span]
        return float(b @ np.linalg.lstsq(block, b)[0]) if np.isfinite(block).all() else np.nan

    @property
    def r2(self) -> float:
        total = self.data.total_ss
        return max(1 - self.residual_ss / total, 0) if total > self.data.rounding else np.nan

    @property
    def residuals(self) -> Array:
        return self.data.values - self.fitted[self.data.point]

    @cached_property
    def pure_error(self) -> tuple[float, int, float]:
        """Sum of squares, degrees of freedom and mean square within design points."""
        ss, df = float(self.data.scatter.sum()), len(self.data.values) - len(self.data.mean)
        return ss, df, self._mean_square(ss, df)

    @cached_property
    def lack_of_fit(self) -> tuple[float, int, float, float, float]:
        """Sum of squares, degrees of freedom, mean square, F against pure error, and p."""
        _, pure_df, pure_ms = self.pure_error
        df = self.residual_df - pure_df
        ms = self.lack_of_fit_ss / df if df else np.nan
        return self.lack_of_fit_ss, df, ms, ms / pure_ms, float(fdtrc(df, pure_df, ms / pure_ms))

    def rows(self, settings: Settings) -> Array:
        """Model-matrix rows in the average block. A setting is one value, or one for each row."""
        blocks = {factor.name: AVERAGE for term in self.given for factor in term.factors}
        return self.columns.at({**settings, **blocks})

    def predict(self, settings: Settings) -> Array:
        return self.rows(settings) @ self.coefficients

    def std_error(self, rows: Array) -> Array:
        """The robust standard error of `rows @ coefficients`."""
        return np.sqrt(np.einsum("ij,ij->i", rows @ self.robust_covariance, rows).clip(0))

    @cached_property
    def effects(self) -> pd.DataFrame:
        std_error = np.sqrt(np.diag(self.unscaled) * self.residual_ms)
        t = self.coefficients / std_error
        return pd.DataFrame(
            {
                "term": self.labels,
                "coefficient": self.coefficients,
                "std_error": std_error,
                "t": t,
                "p": 2 * stdtr(self.residual_df, -np.abs(t)),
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
        """Each term's sum of squares given all the others, so their order does not matter."""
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
        """Keep the significant terms, and by the hierarchy principle their main effects.

        If nothing can be tested, nothing is dropped.
        """
        if not self.residual_df:
            return self
        kept = {term for term in self.terms if self.p[term] < ALPHA}
        kept |= {Term((factor,)) for term in kept for factor in term.factors}
        parents = {name for term in kept for factor in term.factors for name, _ in factor.when}
        terms = [term for term in self.terms if term in kept or term.name in parents]
        r = self.r[:, [*self.columns.of([*self.given, *terms]), -1]]
        # The dropped terms were looked at too, so they stay in Holm's family.
        return Model(self.data, r, self.given, terms, len(self.terms))


def holm(p: Array, family: int) -> list[float]:
    """Holm's (1979) adjusted p-values, for the smallest `len(p)` of `family` tests."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.take(p, order) * (family - np.arange(len(p))))
    return np.minimum(adjusted, 1).tolist()
