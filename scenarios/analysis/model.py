"""A least-squares fit with its classical and its robust tests."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr
from statsmodels.regression.linear_model import WLS

from scenarios.analysis.coding import Array
from scenarios.analysis.replicates import Replicates
from scenarios.analysis.terms import Term, model_matrix, spans

ALPHA = 0.05


class Model:
    """A response fitted to `given` terms (the intercept and blocks) and to the `terms` under test.

    Fitted to the points' means, weighted by their counts, it equals ordinary least squares on the
    runs. `family` is the number of tests that Holm's correction allows for. `p` and `p_adjusted`
    hold each term's classical and its robust, corrected p-value. `survivors` are the terms that
    pass that test even on their own degrees of freedom, the largest sum of squares first.
    """

    def __init__(
        self, data: Replicates, given: Sequence[Term], terms: Sequence[Term], family: int
    ) -> None:
        self.data, self.given, self.terms = data, list(given), list(terms)
        self.spans = spans([*given, *terms])
        self.labels = [label for term in self.spans for label in term.labels]
        self.matrix = x = model_matrix(list(self.spans), data.settings)
        # Columns of one length keep the covariance accurate when factors differ greatly in size.
        length = np.linalg.norm(x, axis=0)
        fit = WLS(data.mean, x / length, weights=data.count, hasconst=True).fit(method="qr")
        self.coefficients: Array = fit.params / length
        self.unscaled: Array = fit.normalized_cov_params / np.outer(length, length)  # (X'X)^-1
        del fit  # it holds several copies of the matrix
        self.fitted: Array = x @ self.coefficients

        misfit = data.count * (data.mean - self.fitted) ** 2
        self.lack_of_fit_ss = float(misfit.sum())
        self.residual_ss = self.lack_of_fit_ss + float(data.scatter.sum())
        self.residual_df = len(data.values) - x.shape[1]
        self.residual_ms = self._mean_square(self.residual_ss, self.residual_df)

        influence = x @ self.unscaled
        leverage = np.einsum("ij,ij->i", influence, x)
        # A residual's variance, as a share of its run's. Infinity stands for none, to divide by.
        self.free: Array = np.where(leverage < 1 - 1e-8, 1 - leverage, np.inf)
        # HC3 (MacKinnon and White, 1985). A run that the model must pass through shows nothing of
        # its own variance, so it takes the pooled one.
        variance = (data.scatter + misfit) / self.free**2
        variance[np.isinf(self.free)] = self.residual_ms
        variance = np.maximum(variance, data.count * data.rounding)
        self.robust_covariance: Array = (influence.T * variance) @ influence

        self.ss = {term: self._wald(term, self.unscaled) for term in list(self.spans)[1:]}
        self.p = {
            term: float(fdtrc(term.width, self.residual_df, ss / term.width / self.residual_ms))
            for term, ss in self.ss.items()
        }
        widths = [term.width for term in terms]
        f = [self._wald(term, self.robust_covariance) / term.width for term in terms]
        adjusted = holm(fdtrc(widths, self.residual_df, f), family)
        self.p_adjusted = dict(zip(terms, adjusted, strict=True))

        df = self._robust_df(influence)
        guarded = holm(fdtrc(widths, [df[self.spans[term]].min() for term in terms], f), family)
        passed = [term for term, p in zip(terms, guarded, strict=True) if p < ALPHA]
        self.survivors = sorted(passed, key=lambda term: -self.ss[term])

    def _robust_df(self, influence: Array) -> Array:
        """Satterthwaite's degrees of freedom for each coefficient's robust error.

        A square's error may rest on a handful of star runs. Tested on the residual degrees of
        freedom, one study of pure noise in ten would then show an effect.
        """
        squares, weight = influence**2, self.data.count / self.free
        with np.errstate(invalid="ignore"):
            df = (weight @ squares) ** 2 / ((weight / self.free) @ np.square(squares, out=squares))
        return np.fmin(df, self.residual_df)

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

    def rows(self, settings: pd.DataFrame) -> Array:
        """Model-matrix rows for settings in natural units, in the average block."""
        fixed = np.zeros((len(settings), sum(term.width for term in self.given)))
        fixed[:, 0] = 1
        return np.hstack([fixed, model_matrix(self.terms, settings)])

    def predict(self, settings: pd.DataFrame) -> Array:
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
        # The dropped terms were looked at too, so they stay in Holm's family.
        return Model(self.data, self.given, [t for t in self.terms if t in kept], len(self.terms))


def holm(p: Array, family: int) -> list[float]:
    """Holm's (1979) adjusted p-values, for the smallest `len(p)` of `family` tests."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.take(p, order) * (family - np.arange(len(p))))
    return np.minimum(adjusted, 1).tolist()
