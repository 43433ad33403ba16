"""A least-squares fit by statsmodels, made without ever holding the whole model matrix."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.special import fdtrc
from statsmodels.regression.linear_model import OLS, RegressionResults
from statsmodels.tools.sm_exceptions import ValueWarning

from scenarios.analysis.coding import Array
from scenarios.analysis.replicates import Replicates
from scenarios.analysis.terms import Columns, Term

ALPHA = 0.05
# The fit nearly passes through a run whose leverage is above this, such as a lone centre point.
# That run's residual therefore says nothing about its variance.
PINNED = 0.8


def condensed(columns: Columns, data: Replicates) -> Array:
    """R of the QR decomposition of the runs' model matrix, with the response as a last column.

    R has few rows, but least squares on any of its columns gives the same coefficients as on the
    runs. Each design point enters once, weighted by its number of runs.
    """
    r: Any = np.empty((0, columns.width + 1))
    for rows, x in columns.blocks(data.arrays):
        stacked = np.empty((len(r) + len(x), columns.width + 1), order="F")
        stacked[: len(r)], weight = r, np.sqrt(data.count[rows])
        np.multiply(x, weight[:, None], out=stacked[len(r) :, :-1])
        stacked[len(r) :, -1] = weight * data.mean[rows]
        r = np.linalg.qr(stacked, mode="r")
    return r


class Fit:
    """A response fitted to the `given` terms (the intercept and blocks) and the `terms` under test.

    `r` holds those terms' columns from `condensed`, and then the response's column. `f` and `p`
    hold each term's classical F test, which asks what the term adds to all the others, as in a type
    III ANOVA.
    """

    def __init__(
        self, data: Replicates, r: Array, given: Sequence[Term], terms: Sequence[Term]
    ) -> None:
        self.data, self.r, self.given, self.terms = data, r, list(given), list(terms)
        self.columns = Columns([*given, *terms])
        self.spans, self.labels = self.columns.spans, self.columns.labels
        self.residual_df = data.size - self.columns.width
        # Scale the columns to length 1, which keeps the covariance accurate for any size of factor.
        self._length = np.linalg.norm(r[:, :-1], axis=0)
        model = OLS(r[:, -1], r[:, :-1] / self._length, hasconst=False)
        model.df_resid = self.residual_df or 1
        # Use "pinv" for accuracy: "qr" would invert X'X, and lose twice as many digits.
        solved = model.fit(method="pinv")
        self.coefficients: Array = solved.params / self._length
        self._lengths = np.outer(self._length, self._length)
        self.unscaled: Array = solved.normalized_cov_params / self._lengths  # (X'X)^-1
        blocks = self.columns.blocks(data.arrays)
        self.fitted: Array = np.concatenate([x @ self.coefficients for _, x in blocks])

        self.misfit: Array = data.count * (data.mean - self.fitted) ** 2
        self.residual_ss = float(self.misfit.sum() + data.scatter.sum())
        self.residual_ms = self.mean_square(self.residual_ss, self.residual_df)
        # The condensed rows lack the scatter among replicates, so statsmodels is told the variance.
        self._scale = self.residual_ms if self.residual_df else 1.0
        self._results = solved.get_robustcov_results("fixed scale", scale=self._scale)

    def mean_square(self, ss: float, df: int) -> float:
        return max(ss / df, self.data.rounding) if df else np.nan

    def with_terms(self, terms: Sequence[Term]) -> tuple[Replicates, Array, list[Term], list[Term]]:
        """The arguments for a new `Fit` of the same data, with only these terms under test."""
        r = self.r[:, [*self.columns.of([*self.given, *terms]), -1]]
        return self.data, r, self.given, list(terms)

    @cached_property
    def classical(self) -> dict[str, Array]:
        """Each coefficient's `std_error`, `t` and `p`, which assume that runs vary equally."""
        results, known = self._results, 1 if self.residual_df else np.nan
        return {
            "std_error": known * results.bse / self._length,
            "t": known * results.tvalues,
            "p": known * results.pvalues,
        }

    @cached_property
    def f(self) -> dict[Term, float]:
        covariance = self.unscaled * self._scale
        return {term: self.wald(term, covariance) for term in list(self.spans)[1:]}

    @cached_property
    def ss(self) -> dict[Term, float]:
        return {term: f * term.width * self._scale for term, f in self.f.items()}

    @cached_property
    def p(self) -> dict[Term, float]:
        widths, f = [term.width for term in self.f], list(self.f.values())
        return dict(zip(self.f, fdtrc(widths, self.residual_df, f).tolist(), strict=True))

    def wald(self, term: Term, covariance: Array) -> float:
        """The F statistic of a term. For a term of one column, it is the square of t."""
        span = self.spans[term]
        if term.width == 1:
            return float(self.coefficients[span][0] ** 2 / covariance[span, span].item())
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ValueWarning)  # of levels whose runs never vary
            restriction = np.eye(term.width, self.columns.width, span.start)
            return float(self._results.f_test(restriction, cov_p=covariance * self._lengths).fvalue)

    @cached_property
    def leverage(self) -> Array:
        """The leverage of one run at each design point."""
        blocks = self.columns.blocks(self.data.arrays)
        return np.concatenate([np.einsum("ij,ij->i", x @ self.unscaled, x) for _, x in blocks])

    def sandwich(self, kind: Literal["HC2", "HC3"], clustered: bool = False) -> Array:
        """The HC2 or HC3 covariance of the coefficients (MacKinnon and White, 1985).

        These robust estimates allow each observation its own variance. If `clustered`, all the runs
        of a design point are one observation, and HC3 is then the cluster jackknife. The covariance
        is a sum over observations, so statsmodels can compute it for one block of rows at a time.
        An observation whose leverage is above `PINNED` is given the pooled variance.
        """
        data, covariance = self.data, np.zeros_like(self.unscaled)
        squares, pooled = self.misfit + data.scatter, self.residual_ms
        size: Array | int = 1
        if clustered:
            squares, size = self.misfit, data.count
            pooled = self.mean_square(squares.sum(), len(squares) - self.columns.width)
        weight = np.broadcast_to(size, squares.shape) ** 0.5
        residual = np.sqrt(np.maximum(squares, data.count * data.rounding))
        is_free = self.leverage * size < PINNED
        for rows, x in self.columns.blocks(data.arrays):
            x, free = x * weight[rows, None], is_free[rows]
            if not free.all():
                influence = self.unscaled @ x[~free].T
                covariance += pooled * influence @ influence.T
            if free.any():
                block = OLS(residual[rows][free], x[free], hasconst=False)
                block.rank, block.pinv_wexog = self.columns.width, self.unscaled @ x[free].T
                zero = np.zeros(self.columns.width)
                covariance += getattr(RegressionResults(block, zero, self.unscaled), f"cov_{kind}")
        return covariance

    def satterthwaite_df(self) -> Array:
        """The degrees of freedom of each coefficient's HC3 error (Bell and McCaffrey, 2002).

        The degrees of freedom are few if the error depends on few runs. For example, the error of
        a squared term depends mostly on the star points.
        """
        second, fourth = np.zeros((2, self.columns.width))
        share = np.where(self.leverage < PINNED, 1 - self.leverage, np.inf)
        for rows, x in self.columns.blocks(self.data.arrays):
            influence = np.square(self.unscaled @ x.T)
            second += influence @ (self.data.count[rows] / share[rows])
            fourth += np.square(influence) @ (self.data.count[rows] / share[rows] ** 2)
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.fmin(second**2 / fourth, self.residual_df)

    @cached_property
    def pure_error(self) -> tuple[float, int, float]:
        """Sum of squares, degrees of freedom and mean square within design points."""
        ss, df = float(self.data.scatter.sum()), self.data.size - len(self.data.mean)
        return ss, df, self.mean_square(ss, df)

    @cached_property
    def lack_of_fit(self) -> tuple[float, int, float, float, float]:
        """Sum of squares, degrees of freedom, mean square, F against pure error, and p."""
        _, pure_df, pure_ms = self.pure_error
        ss, df = float(self.misfit.sum()), self.residual_df - pure_df
        ms = ss / df if df else np.nan
        return ss, df, ms, ms / pure_ms, float(fdtrc(df, pure_df, ms / pure_ms))
