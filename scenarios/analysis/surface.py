"""The response-surface analysis of a table of runs."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import RegressionResultsWrapper

from scenarios.analysis import DataError
from scenarios.analysis.advice import Doubt, Recommendation, doubt, recommend
from scenarios.analysis.aliasing import aliases
from scenarios.analysis.coding import Array, Categorical, Coding, Numeric, Order, Shape
from scenarios.analysis.conditions import with_placeholders
from scenarios.analysis.diagnostics import hidden_interactions, outliers
from scenarios.analysis.direction import less_is_better
from scenarios.analysis.fit import condensed
from scenarios.analysis.misfit import misfit_p
from scenarios.analysis.model import Model
from scenarios.analysis.observed import Observed
from scenarios.analysis.optimum import Optimum, StationaryPoint, optimum, stationary_point
from scenarios.analysis.region import Region, shape_of
from scenarios.analysis.replicates import Replicates, collapse, design_points, layout_of
from scenarios.analysis.terms import INTERCEPT, Columns, Term, checked_width, polynomial

# The largest response and the largest coded factor whose powers do not overflow.
DIVERGED, FARTHEST = 1e100, 1e15
# A model of any size can be tested if the settings outnumber its coefficients by this many.
AMPLE_DF = 100


@dataclass(frozen=True)
class Surface:
    """The analysis of one response: its models, its optimum and the recommended settings."""

    name: str
    minimize: bool
    region: Region
    full: Model
    # Terms that cannot be estimated, each with the terms that it is confounded with.
    left_out: dict[Term, tuple[Term, ...]]
    # Terms that were not fitted, because a random sweep had too few settings.
    omitted: list[Term]
    # For each significant term, the unfitted terms whose effects could be mistaken for its own.
    aliases: dict[Term, list[str]]
    # The settings of every run, and of those that failed, indexed by run id.
    settings: pd.DataFrame
    failed: pd.DataFrame

    @cached_property
    def fit(self) -> RegressionResultsWrapper:
        """The full model as a statsmodels results object, with a row for each run."""
        return self.full.on_runs(self.name)

    @cached_property
    def reduced(self) -> Model:
        return self.full.reduced()

    @cached_property
    def optimum(self) -> Optimum:
        return optimum(self.reduced, self.region, self.minimize)

    @cached_property
    def stationary_point(self) -> StationaryPoint:
        return stationary_point(self.full, self.region, self.optimum.settings, self.left_out)

    @cached_property
    def observed(self) -> Observed:
        failed = with_placeholders(self.failed, self.region.codings)
        return Observed(self.full, self.region, failed, self.sign)

    @cached_property
    def misfit_p(self) -> float:
        return misfit_p(self.full)

    @cached_property
    def doubt(self) -> Doubt | None:
        """Why the runs do not support the optimum's prediction, or None if they do."""
        return doubt(self.full, self.reduced, self.optimum, self.observed, self.sign, self.misfit_p)

    @cached_property
    def recommended(self) -> Recommendation:
        """The settings with the best evidence in these runs."""
        return recommend(self.optimum, self.observed, self.sign, self.doubt, self.full.r2)

    @property
    def sign(self) -> int:
        return -1 if self.minimize else 1

    @cached_property
    def outliers(self) -> pd.DataFrame:
        return outliers(self.reduced, self.settings)

    @property
    def runs(self) -> int:
        """The number of runs that gave a value."""
        return len(self.full.data.values) + self.full.data.copies

    @property
    def active(self) -> set[str]:
        """The names of the factors that appear in a significant term."""
        return {factor.name for term in self.full.survivors for factor in term.factors}

    def survives(self, model: Model) -> list[bool]:
        """For each coefficient of either model, whether its term passes the full model's tests."""
        survivors = self.full.survivors
        return [term in survivors for term in model.spans for _ in range(term.width)]


SHOWN = ["response", "term", "coefficient", "std_error", "robust_std_error", "p_adjusted"]


@dataclass(frozen=True, repr=False)
class Analysis:
    codings: Sequence[Coding]
    responses: dict[str, Surface]
    order: Order
    runs: int
    # Responses that no run gave a value for.
    empty: list[str]

    @property
    def effects(self) -> pd.DataFrame:
        return self._stacked("effects")

    @property
    def anova(self) -> pd.DataFrame:
        return self._stacked("anova")

    def __repr__(self) -> str:
        return repr(self._reduced())

    def _repr_html_(self) -> str | None:
        return self._reduced()._repr_html_()

    def _reduced(self) -> pd.DataFrame:
        """The terms of the reduced models. A `Screening` of the analysis also has its findings."""
        effects = self.effects if self.responses else pd.DataFrame(columns=["model", *SHOWN])
        return effects.loc[effects["model"] == "reduced", SHOWN].reset_index(drop=True)

    def _stacked(self, table: str) -> pd.DataFrame:
        tables = {
            (name, model): getattr(getattr(surface, model), table)
            for name, surface in self.responses.items()
            for model in ("full", "reduced")
        }
        stacked = pd.concat(tables, names=["response", "model", None])
        return stacked.reset_index(["response", "model"]).reset_index(drop=True)


def analyze(
    runs: pd.DataFrame,
    codings: Sequence[Coding],
    responses: Sequence[str],
    *,
    block: str | None = None,
    region: Shape | None = None,
    order: Order = "quadratic",
    minimize: Collection[str] | None = None,
) -> Analysis:
    """Fit each response with those terms up to `order` that the runs can estimate.

    `runs` has a row per run, in run order, with the factors in natural units. A run's id is its
    `run` column if there is one, else its index. A run whose response is NaN, or beyond 1e100, has
    failed. The optimum is a maximum, except for the responses in `minimize`, which by default are
    those with a name such as `loss`. It lies within the runs' own range: in the "box" that holds
    them or the "ball" through their star points. By default `region` is "ball" for an inscribed or
    circumscribed composite design, else "box".
    """
    columns = [factor.name for factor in codings] + ([] if block is None else [block])
    _check_names(runs, columns, responses)
    minimize = list(filter(less_is_better, responses)) if minimize is None else minimize
    points, point = design_points(with_placeholders(runs[columns], codings))
    _check_settings(points, codings)
    named = "run" in runs and "run" not in [*columns, *responses]
    ids = pd.Index(runs["run"] if named else runs.index)
    settings = runs[columns].set_axis(ids.rename(ids.name or "run"))
    surfaces = {}
    for name in responses:
        values = _numbers(runs, name)
        values = np.where(np.abs(values) < DIVERGED, values, np.nan)
        data = collapse(points, point, values)
        if not len(data.values):
            continue
        region = region or shape_of(points, codings)
        # Fit a box around only the runs that succeeded. Fit a ball around all the design's points,
        # because leaving some out would move its centre.
        sampled = Region.around(
            points if region == "ball" else data.settings,
            [_as_sampled(factor, data.settings) for factor in codings],
            region,
        )
        failed = settings[np.isnan(values) | (point < 0)]
        surfaces[name] = _surface(
            name, data, settings, failed, sampled, block, order, name in minimize
        )
    if not surfaces:
        raise DataError(f"no run has both its settings and a value of {responses[0]!r}")
    empty = [name for name in responses if name not in surfaces]
    return Analysis(codings, surfaces, order, len(runs), empty)


def _surface(
    name: str,
    data: Replicates,
    settings: pd.DataFrame,
    failed: pd.DataFrame,
    region: Region,
    block: str | None,
    order: Order,
    minimize: bool,
) -> Surface:
    given = [INTERCEPT]
    if block is not None:
        given.append(Term((Categorical(block, tuple(data.settings[block].unique().tolist())),)))
    terms, omitted = _affordable(polynomial(region.codings, order), given, data, region)
    checked_width([*given, *terms], len(data.mean))
    columns = Columns([*given, *terms])
    r = condensed(columns, data)
    constant = [name for name, column in data.arrays.items() if (column == column[0]).all()]
    left_out = aliases(columns, r[:, :-1], constant)
    given, terms = ([term for term in some if term not in left_out] for some in (given, terms))
    full = Model(data, r[:, [*columns.of([*given, *terms]), -1]], given, terms)
    twins = {
        term: [lost.name for lost, partners in left_out.items() if term in partners]
        + (hidden_interactions(full, term) if order == "linear" else [])
        for term in full.survivors
    }
    aliased = {term: names for term, names in twins.items() if names}
    return Surface(name, minimize, region, full, left_out, omitted, aliased, settings, failed)


def _affordable(
    terms: list[Term], given: list[Term], data: Replicates, region: Region
) -> tuple[list[Term], list[Term]]:
    """Split the terms into those to fit, and those that a short random sweep must omit.

    Interactions need two settings for each coefficient. Squares need three more settings than
    coefficients.
    """

    def width(some: list[Term]) -> int:
        return sum(term.width for term in [*given, *some])

    size = len(data.mean)
    if (
        size >= min(2 * width(terms), width(terms) + AMPLE_DF)
        or layout_of(data, region.codings) != "random"
    ):
        return terms, []
    mains = [term for term in terms if len(term.factors) == 1]
    squares = [t for t in terms if t.is_square and len(set(data.arrays[t.factors[0].name])) > 2]
    kept = mains + squares if size >= width(mains + squares) + 3 else mains
    return kept, [term for term in terms if term not in kept]


def _as_sampled(factor: Coding, settings: pd.DataFrame) -> Coding:
    """The factor, without any levels at which every run failed, so the rest can still be fitted."""
    if isinstance(factor, Numeric):
        return factor
    seen = set(settings[factor.name].unique())
    return replace(factor, levels=tuple(level for level in factor.levels if level in seen))


def _check_names(runs: pd.DataFrame, columns: Sequence[str], responses: Sequence[str]) -> None:
    if not (columns and responses and len(runs)):
        raise DataError("an analysis needs at least one factor, one response and one run")
    for name, uses in Counter([*columns, *responses]).items():
        if name not in runs:
            raise DataError(f"there is no column {name!r}; the columns are {list(runs)}")
        if uses > 1:
            raise DataError(f"column {name!r} is named twice among factors, block and responses")


def _check_settings(points: pd.DataFrame, codings: Sequence[Coding]) -> None:
    for factor in codings:
        if isinstance(factor, Numeric):
            values = _numbers(points, factor.name)
            ends = np.array([values.min(), values.max()] if len(values) else [])
            with np.errstate(all="ignore"):
                bad = ends[~(np.abs(factor.encode(ends)) < FARTHEST)]
            if len(bad):
                raise DataError(f"factor {factor.name!r} cannot be coded at {bad[0]:g}")


def _numbers(table: pd.DataFrame, name: str) -> Array:
    try:
        return table[name].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f"column {name!r} must hold numbers: {error}") from None
