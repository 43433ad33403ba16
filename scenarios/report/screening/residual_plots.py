"""The plots that validate a model: Figures 4 to 10 of Ady and Pilarski."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from scenarios.analysis.coding import Array
from scenarios.analysis.model import Model
from scenarios.analysis.surface import Surface
from scenarios.report.page import Plot
from scenarios.report.style import BLUE, ORANGE, chart, plot, shortened

MOST_POINTS = 10_000
EXTREMES = 500


def residual_plots(surface: Surface) -> list[Plot]:
    # One pair of axes serves them all, since making its ticks takes as long as drawing it.
    with chart() as axes:
        *reduced, fourth = _scatters(axes, surface.reduced, surface.name, "reduced")
        return [*reduced, *_scatters(axes, surface.full, surface.name, "full"), fourth]


def _scatters(axes: Axes, model: Model, response: str, label: str) -> Iterator[Plot]:
    """Three plots of a model's residuals. As in the paper, the reduced model gets a fourth."""
    data, residuals = model.data, model.residuals
    size = len(residuals)
    ranks = _thinned(size)
    shown = np.argsort(residuals)[ranks]
    residuals, predicted = residuals[shown], model.fitted[data.point[shown]]
    spread = np.sqrt(model.residual_ss / size)
    far = np.abs(residuals) > 3.5 * spread
    thinned = f" {len(shown):,} of {size:,} runs are drawn, the most extreme among them."

    def scatter(
        name: str, caption: str, x: Array, y: Array, labels: tuple[str, str], slope: float = 0
    ) -> Plot:
        for line in list(axes.lines):
            line.remove()
        axes.relim()
        axes.set(xlabel=labels[0], ylabel=labels[1])
        many = size > 500
        axes.plot(x, y, "o", color=BLUE, ms=1.8 if many else 3.5, alpha=0.4 if many else 0.8)
        if many:  # or a lone outlier would be a faint speck
            axes.plot(x[far], y[far], "o", color=BLUE, ms=3)
        axes.axline((x.mean(), slope * x.mean()), slope=slope, color=ORANGE, linewidth=0.9)
        caption = f"{label.capitalize()} model: {caption}" + thinned * (len(shown) < size)
        return plot(axes, f"{name}-{label}", caption)

    fitted = f"predicted {shortened(response)}"
    yield scatter(
        "normal-probability",
        "normal probability. Normal residuals follow the line.",
        ndtri((ranks + 0.625) / (size + 0.25)),  # Blom's plotting positions
        residuals,
        ("normal quantile", "residual"),
        spread,
    )
    yield scatter(
        "run-order",
        "residuals in run order. A trend would show drift.",
        data.rows[shown] + 1.0,
        residuals,
        ("run order", "residual"),
    )
    yield scatter(
        "residuals",
        "residuals against predictions. A funnel would show unequal variance.",
        predicted,
        residuals,
        (fitted, "residual"),
    )
    if label == "reduced":
        labels = (f"observed {shortened(response)}", fitted)
        caption = "predicted against observed. They are equal on the line."
        yield scatter("predicted-observed", caption, data.values[shown], predicted, labels, 1)


def _thinned(size: int) -> np.ndarray:
    """The ranks of the residuals to draw: all of both tails, and an even sample of the middle."""
    if size <= MOST_POINTS:
        return np.arange(size)
    middle = np.linspace(EXTREMES, size - EXTREMES - 1, MOST_POINTS - 2 * EXTREMES).astype(int)
    return np.concatenate([np.arange(EXTREMES), middle, np.arange(size - EXTREMES, size)])
