"""Slices through a fitted surface: main effects, interactions and contours."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Circle
from scipy.special import stdtrit

from scenarios.analysis.coding import AVERAGE, Array, Categorical, Coding, Numeric, Settings
from scenarios.analysis.conditions import in_effect, is_active
from scenarios.analysis.fit import ALPHA
from scenarios.analysis.model import Model
from scenarios.analysis.surface import Surface
from scenarios.report.page import Plot
from scenarios.report.style import (
    BLUE,
    COLOURS,
    HALF,
    INK,
    ORANGE,
    SKY,
    canvas,
    chart,
    legend,
    panel,
    plot,
    shortened,
)
from scenarios.report.wording import number, ticks

MOST_FACTORS, MOST_INTERACTIONS, MOST_LEVELS = 12, 3, 12
SMOOTH = np.linspace(-1, 1, 33)


def main_effects(surface: Surface) -> list[Plot]:
    """Plot each factor's main effect, with four factors in each figure and all on one scale."""
    model = surface.full
    factors = _by_importance(surface, model)[:MOST_FACTORS]
    curves = [_curve(surface, factor) for factor in factors]
    dots = [_level_means(surface, factor) for factor in factors]
    heights = [y + side * np.nan_to_num(margin) for _, y, margin in curves for side in (-1, 1)]
    heights += [y for _, y in dots]
    plots = []
    for first in range(0, len(factors), 4):
        shown = range(first, min(first + 4, len(factors)))
        rows = (len(shown) + 1) // 2
        with canvas(HALF, 1.6 * rows) as figure:
            for place, i in enumerate(shown):
                row, inner = divmod(place, 2)
                cell = (2.2 * inner, 1.6 * (rows - 1 - row), 1.6 if inner else 2.2, 1.6)
                label = "" if inner else shortened(surface.name, 18)
                axes = panel(figure, "", label, left=0.08 if inner else 0.68, cell=cell)
                x, y, margin = curves[i]
                if isinstance(factors[i], Numeric):
                    axes.fill_between(x, y - margin, y + margin, color=SKY, alpha=0.5, lw=0)
                    axes.plot(x, y, color=BLUE)
                else:
                    axes.vlines(x, y - margin, y + margin, colors=SKY, linewidth=5)
                axes.plot(*dots[i], "o", color=INK, markersize=3)
                _label(axes.xaxis, factors[i], 22)
                axes.set(xlim=(-1.12, 1.12), ylim=_padded(np.concatenate(heights)))
                if inner:
                    axes.set_yticks([])
            caption = "Main effects" + (", continued." if first else ", the strongest first.")
            plots.append(plot(axes, f"main-effects-{first // 4 + 1}", caption))
    return plots


def interactions(surface: Surface) -> list[Plot]:
    """Plot the two strongest interactions, and a third if it passes the stricter tests."""
    model = surface.full
    pairs = [term for term in model.terms if len(term.factors) == 2 and not term.is_square]
    pairs = sorted(pairs, key=lambda term: -model.ss[term])[:MOST_INTERACTIONS]
    plots = []
    for i, term in enumerate(pairs[:2] + [t for t in pairs[2:] if t in model.survivors], 1):
        across, apart = sorted(
            (_sampled(surface)[factor.name] for factor in term.factors),
            key=lambda factor: isinstance(factor, Categorical),
        )
        reach = 0.5**0.5 if surface.region.shape == "ball" else 1  # both stay in the region
        x, values = _sweep(across, reach * SMOOTH)
        levels = _sweep(apart, reach * np.array([-1, 1]))
        key = _ticks(levels[1])[:4]
        key[0] = f"{shortened(apart.name, 14)} = {key[0]}"
        with chart("", shortened(surface.name, 22), height=2.1, key=key) as axes:
            for level, colour in zip(levels[1][:4], COLOURS, strict=False):
                y = model.predict(_slice(surface, {across.name: values, apart.name: level}))
                axes.plot(x, y, "-" if isinstance(across, Numeric) else "o-", color=colour)
            legend(axes, axes.lines, key)
            _label(axes.xaxis, across)
            verdict = "survives" if term in model.survivors else "does not survive"
            caption = f"The interaction {term.name}, which {verdict} the stricter tests."
            plots.append(plot(axes, f"interaction-{i}", caption))
    return plots


def contours(surface: Surface) -> list[Plot]:
    """Plot contours through the optimum, of the strongest numeric factor against the next two."""
    best = surface.optimum.settings
    active = in_effect(surface.region.codings, best)
    for label in ("reduced", "full"):
        model = getattr(surface, label)
        factors = [f for f in _by_importance(surface, model) if isinstance(f, Numeric)]
        factors = [factor for factor in factors if factor.name in active][:3]
        if len(factors) > 1:
            break
    shades = LinearSegmentedColormap.from_list("shades", ["#f7fafd", "#6fa3dc"], 32)
    plots = []
    for i, pair in enumerate(list(combinations(factors, 2))[:2], 1):
        grid = np.meshgrid(SMOOTH, SMOOTH)
        varied = {f.name: f.decode(unit.ravel()) for f, unit in zip(pair, grid, strict=True)}
        heights = model.predict(best | varied).reshape(grid[0].shape)
        if np.ptp(heights) ** 2 <= model.data.rounding:
            continue
        caption = f"Contours of {surface.name} in the {label} model. The star is the optimum"
        caption += ", where the other factors are held." if len(best) > 2 else "."
        with chart(height=3.2) as axes:
            filled = axes.contourf(*grid, heights, 7, cmap=shades)
            lines = axes.contour(*grid, heights, filled.levels, colors=BLUE, linewidths=0.5)
            lines.set_linestyle("solid")
            axes.clabel(lines, fmt=lambda level: number(level, 6), fontsize=7, colors=INK)
            if surface.region.shape == "ball" and not set(pair) & set(surface.region.stepped):
                radius = surface.region.radius(pair, best)
                axes.add_artist(Circle((0, 0), radius, fill=False, color=INK, ls="--", lw=0.7))
                caption += " The region sampled ends at the dashed line."
            star = [f.encode(best[f.name]) for f in pair]
            axes.plot(*star, "*", color=ORANGE, markersize=12, clip_on=False, zorder=5)
            _label(axes.xaxis, pair[0])
            _label(axes.yaxis, pair[1])
            plots.append(plot(axes, f"contours-{i}", caption))
    return plots


def _sampled(surface: Surface) -> dict[str, Coding]:
    """The factors, the numeric ones in the region's unit coordinates, which the plots use."""
    return {f.name: f for f in (*surface.region.codings, *surface.region.sampled)}


def _by_importance(surface: Surface, model: Model) -> list[Coding]:
    strongest = sorted(model.terms, key=lambda term: -model.ss[term])
    names = dict.fromkeys(factor.name for term in strongest for factor in term.factors)
    return [_sampled(surface)[name] for name in names]


def _sweep(factor: Coding, unit: Array = SMOOTH) -> tuple[Array, Sequence[Any]]:
    """Positions along a factor's axis, and its natural values there."""
    if isinstance(factor, Numeric) and factor.integer:
        whole = np.unique(factor.decode(unit).round()).astype(int)
        return factor.encode(whole), whole.tolist()
    if isinstance(factor, Numeric):
        return unit, list(factor.decode(unit))
    return np.linspace(-0.75, 0.75, len(factor.levels)), list(factor.levels)


def _slice(surface: Surface, varied: Mapping[str, Any]) -> Settings:
    average = {f.name: AVERAGE for f in surface.region.codings if isinstance(f, Categorical)}
    # A conditional factor is shown where it exists.
    conditions = [pair for f in surface.region.codings if f.name in varied for pair in f.when]
    parents = {name: levels[0] for name, levels in conditions}
    return {**surface.region.centre, **average, **parents, **varied}


def _curve(surface: Surface, factor: Coding) -> tuple[Array, Array, Array]:
    """Positions, the full model's predictions, and their robust 95% margins."""
    model = surface.full
    x, values = _sweep(factor)
    rows = model.rows(_slice(surface, {factor.name: values}))
    margin = -stdtrit(model.residual_df, ALPHA / 2) * model.std_error(rows)
    return x, rows @ model.coefficients, margin


def _level_means(surface: Surface, factor: Coding) -> tuple[Array, Array]:
    """The mean response at each level of a factor, minus the other factors' modelled effects."""
    if isinstance(factor, Categorical):
        return _curve(surface, factor)[:2]
    model, data = surface.full, surface.full.data
    coding = next(each for each in surface.region.codings if each.name == factor.name)
    active = np.broadcast_to(is_active(coding, data.arrays), data.mean.shape)
    settings, count = data.arrays[factor.name][active].astype(float), data.count[active]
    levels = np.unique(settings)
    if len(levels) > MOST_LEVELS:
        return np.empty(0), np.empty(0)
    level = levels.searchsorted(settings)
    residual = np.bincount(level, count * (data.mean - model.fitted)[active])
    predicted = model.predict(_slice(surface, {factor.name: levels}))
    return factor.encode(levels), predicted + residual / np.bincount(level, count)


def _label(axis: Axis, factor: Coding, longest: int = 40) -> None:
    """Name the axis and a few settings along it, with about `longest` letters of room for each."""
    x, values = _sweep(factor, np.array([-1, 0, 1]))
    every = -(-len(x) // 5)
    axis.set_ticks(x[::every], _ticks(values[::every], longest // len(x[::every])))
    axis.set_label_text(shortened(factor.name, longest))


def _ticks(values: Sequence[Any], longest: int = 10) -> list[str]:
    if all(isinstance(value, float) for value in values):
        return ticks(values)
    return [shortened(value, longest) for value in values]


def _padded(heights: Array) -> tuple[float, float]:
    pad = max(0.06 * np.ptp(heights), 1e-6 * np.abs(heights).max()) or 1
    return heights.min() - pad, heights.max() + pad
