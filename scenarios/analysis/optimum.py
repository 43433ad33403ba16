"""Finds a fitted surface's optimum, and its stationary point, where its slope is zero."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import ceil, floor, prod

import numpy as np

from scenarios.analysis.coding import Array, Categorical, Numeric, Settings
from scenarios.analysis.conditions import in_effect
from scenarios.analysis.model import Model
from scenarios.analysis.quadratic import highest_in_ball, highest_in_cube
from scenarios.analysis.region import Region, natural
from scenarios.analysis.terms import Term

# An axis whose curvature is below this share of the strongest counts as flat.
FLAT = 0.05
MAX_CHOICES = 128


@dataclass(frozen=True)
class Optimum:
    settings: Settings
    predicted: float
    std_error: float


@dataclass(frozen=True)
class StationaryPoint:
    """`kind` is maximum, minimum, saddle or ridge; or none, if the curvature is not known."""

    kind: str
    settings: Settings | None = None
    inside: bool = False
    eigenvalues: tuple[float, ...] = ()


def optimum(model: Model, region: Region, minimize: bool) -> Optimum:
    """The best settings in the region. Factors that the model lacks stay at their centre."""
    sign = -1 if minimize else 1
    used = {factor.name for term in model.terms for factor in term.factors}
    free = [f for f in region.sampled if f.name in used and f not in region.stepped]

    def height(settings: Settings) -> float:
        return sign * model.predict(settings).item()

    def climb(start: Settings, free: Sequence[Numeric]) -> Settings:
        unit = _highest(model, region, start, free, sign)
        for factor, u in zip(free, unit, strict=True):
            if factor.integer:  # settle it on the better neighbour, then climb with the rest
                value = float(np.clip(factor.decode(u), factor.low, factor.high))
                options = [start | {factor.name: f(value)} for f in (floor, ceil)]
                inside = [s for s in options if region.contains(s)]
                rest = [other for other in free if other is not factor]

                def promise(option: Settings, rest: Sequence[Numeric] = rest) -> float:
                    unit = _highest(model, region, option, rest, sign)
                    moved = {f.name: f.decode(u) for f, u in zip(rest, unit, strict=True)}
                    return height(option | moved)

                return climb(max(inside or [start], key=promise), rest)
        return start | {f.name: natural(f, u) for f, u in zip(free, unit, strict=True)}

    choices = _choices(model, region, used, sign)
    best = max((climb(region.centre | choice, free) for choice in choices), key=height)
    row = model.rows(best)
    return Optimum(best, (row @ model.coefficients).item(), model.std_error(row).item())


def _choices(model: Model, region: Region, used: set[str], sign: int) -> list[Settings]:
    """The combinations of discrete levels to try: all, or if too many, the design's best ones."""
    levels: dict[str, Sequence[object]] = {
        **{f.name: f.levels for f in region.codings if isinstance(f, Categorical)},
        **{f.name: range(round(f.low), round(f.high) + 1) for f in region.stepped},
    }
    names = [name for name in levels if name in used]
    if prod(len(levels[name]) for name in names) <= MAX_CHOICES:
        combinations = product(*(levels[name] for name in names))
        return [dict(zip(names, chosen, strict=True)) for chosen in combinations]
    ranked = model.data.settings[names].iloc[np.argsort(-sign * model.fitted)]
    return ranked.drop_duplicates().head(MAX_CHOICES).to_dict("records")


def _highest(
    model: Model, region: Region, start: Settings, free: Sequence[Numeric], sign: int
) -> Array:
    if not free:
        return np.empty(0)
    g, h = _expansion(model, start, free)
    scale = sign * (max(np.abs(g).max(), np.abs(h).max()) or 1)
    if region.shape == "box":
        return highest_in_cube(g / scale, h / scale)
    return highest_in_ball(g / scale, h / scale, region.radius(free, start))


def _expansion(model: Model, at: Settings, free: Sequence[Numeric]) -> tuple[Array, Array]:
    """The vector g and matrix H that write the model as g'u + u'Hu, plus a constant.

    u holds the free factors' unit coordinates (see `Region`). The other factors stay as in `at`.
    """
    size = len(free)
    # Central differences are exact for a quadratic.
    units = np.hstack([np.eye(size), -np.eye(size)])
    rows = model.rows(at | {f.name: f.decode(unit) for f, unit in zip(free, units, strict=True)})
    g = (rows[:size] - rows[size:]) @ model.coefficients / 2
    stretch = _stretch(model, free)
    return g, _curvature(model, free) * np.outer(stretch, stretch)


def _stretch(model: Model, free: Sequence[Numeric]) -> Array:
    """For each free factor, how many coded units make one of the region's unit coordinates."""
    coding = {factor.name: factor for factor in model.columns.factors}
    return np.array([np.ptp(coding[f.name].encode([f.low, f.high])) / 2 for f in free])


def _curvature(model: Model, free: Sequence[Numeric]) -> Array:
    """The matrix of second-order coefficients, in coded units."""
    position = {factor.name: i for i, factor in enumerate(free)}
    h = np.zeros((len(free), len(free)))
    for term in model.terms:
        if len(term.factors) == 2 and all(factor.name in position for factor in term.factors):
            i, j = (position[factor.name] for factor in term.factors)
            h[i, j] = model.coefficients[model.spans[term]].item()
    return (h + h.T) / 2


def stationary_point(
    model: Model, region: Region, at: Settings, left_out: Mapping[Term, Sequence[Term]]
) -> StationaryPoint:
    """Canonical analysis (Box and Draper, 2007), with categorical factors as they are in `at`."""
    squares = {term for term in model.terms if term.is_square}
    shared = {partner for partners in left_out.values() for partner in partners}
    if not squares or squares & shared:
        return StationaryPoint("none")
    used = {factor.name for term in model.terms for factor in term.factors}
    used &= in_effect(region.codings, at).keys()
    free = [factor for factor in region.sampled if factor.name in used]
    if not free:
        return StationaryPoint("none")
    g, h = _expansion(model, at, free)
    curvatures = np.linalg.eigvalsh(h)
    strongest = np.abs(curvatures).max()
    if strongest**2 <= model.data.rounding:
        return StationaryPoint("none")
    signs = set(np.sign(curvatures) * (np.abs(curvatures) > FLAT * strongest))
    if signs >= {-1, 1}:
        kind = "saddle"
    else:
        kind = "ridge" if 0 in signs else "minimum" if 1 in signs else "maximum"
    # On an exact ridge, least squares gives the point nearest the centre.
    unit = np.linalg.lstsq(2 * h, -g, rcond=1e-10)[0]
    settings = at | {f.name: float(f.decode(u)) for f, u in zip(free, unit, strict=True)}
    with np.errstate(divide="ignore"):  # far out on a log scale, a setting underflows to 0
        inside = region.contains(settings)
    eigenvalues = np.linalg.eigvalsh(_curvature(model, free))[::-1]
    return StationaryPoint(kind, settings, inside, tuple(eigenvalues.tolist()))
