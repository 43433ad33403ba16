"""Plots with a row for each term or factor: Pareto charts, comparisons and Sobol indices."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from scenarios.analysis.coding import Array
from scenarios.analysis.fit import ALPHA
from scenarios.analysis.model import Model
from scenarios.analysis.surface import Surface
from scenarios.report.page import Plot
from scenarios.report.style import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    SKY,
    chart,
    legend,
    named_rows,
    plot,
    shortened,
)

MOST_ROWS = 24


def pareto(
    surface: Surface, model: Model, name: str, caption: str, most: int = MOST_ROWS
) -> list[Plot]:
    effects = model.effects.assign(survives=surface.survives(model)).dropna(subset="p_adjusted")
    if effects.empty:
        return []
    if len(effects) > most:
        caption += f" The {most} largest of {len(effects)} are shown."
    effects = effects.iloc[np.argsort(-effects.t.abs().to_numpy())[:most]]
    colours = np.select([effects.survives, effects.p < ALPHA], [BLUE, SKY], PALE)
    threshold = -stdtrit(model.residual_df, ALPHA / 2)
    with named_rows(list(effects.term), "standardised effect, |t|") as axes:
        size = effects.t.abs().to_numpy()
        axes.hlines(range(len(size)), 0, size, colors=list(colours), linewidth=7)
        axes.axvline(threshold, color=ORANGE, linewidth=0.9)
        axes.set_xlim(0, 1.05 * max(size[0], threshold))
        return [plot(axes, name, caption)]


def against_published(model: Model, published: Array) -> Plot:
    with chart("published coefficient", "our coefficient", height=4.04) as axes:
        ends = [published[1:].min(), published[1:].max()]
        axes.plot(ends, ends, color=ORANGE, linewidth=0.9)
        axes.plot(published[1:], model.coefficients[1:], "o", color=BLUE, markersize=4, alpha=0.8)
        caption = "Every coefficient but the intercept. They are equal on the line."
        return plot(axes, "published-all", caption)


def beside_published(model: Model, published: Array, source: str) -> Plot:
    """Plot our coefficients beside the published ones, except the intercept, which is too large."""
    order = 1 + np.argsort(-np.abs(published[1:]))[:MOST_ROWS]
    ours = model.effects.iloc[order]
    margin = -stdtrit(model.residual_df, ALPHA / 2) * ours.std_error
    with named_rows(list(ours.term), "coefficient, in coded units", top=0.3) as axes:
        rows = np.arange(len(order))
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.hlines(rows, ours.coefficient - margin, ours.coefficient + margin, colors=SKY)
        axes.plot(ours.coefficient, rows, "o", color=BLUE, markersize=4)
        axes.plot(published[order], rows, "D", color=ORANGE, markersize=3.2)
        legend(axes, axes.lines[1:], ["this study", "published"])
        return plot(
            axes,
            "published",
            f"The largest coefficients of {source} beside ours, with our 95% intervals. Theirs "
            "are about as wide.",
        )


def sobol_shares(indices: pd.DataFrame, response: str) -> Plot:
    first, total = (indices[indices["index"] == kind] for kind in ("first_order", "total"))
    order = np.argsort(-total.share.to_numpy())[:MOST_ROWS]
    label = f"share of the variance of {shortened(response, 20)}"
    with named_rows(list(total.factor.iloc[order]), label, top=0.3, spacing=0.26) as axes:
        axes.axvline(0, color=GREY, linewidth=0.6)
        for table, colour, shift in ((first, BLUE, -0.18), (total, ORANGE, 0.18)):
            rows, shown = np.arange(len(order)) + shift, table.iloc[order]
            axes.hlines(rows, shown.low, shown.high, colors=colour, linewidth=0.9)
            axes.plot(shown.share, rows, "o", color=colour, markersize=3.5)
        legend(axes, axes.lines[1:], ["first-order", "total"])
        return plot(axes, "sobol", "Sobol indices, with 95% intervals.")
