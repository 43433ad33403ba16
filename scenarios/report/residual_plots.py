"""The plots that validate a model: Figures 4 to 10 of Ady and Pilarski."""

import numpy as np
from scipy.special import ndtri

from scenarios.analysis.coding import Array
from scenarios.analysis.model import Model
from scenarios.report.page import Plot
from scenarios.report.style import BLUE, ORANGE, canvas, panel, plot, shortened

MOST_POINTS = 10_000
EXTREMES = 500


def residual_plots(model: Model, response: str, label: str) -> list[Plot]:
    """`label` is "full" or "reduced". As in the paper, the reduced model gets a fourth plot."""
    data, residuals = model.data, model.residuals
    size = len(residuals)
    ranked = np.argsort(residuals)
    ranks = _thinned(size)
    shown = ranked[ranks]
    residuals, predicted = residuals[shown], model.fitted[data.point[shown]]
    far = np.abs(residuals) > 3.5 * np.sqrt(model.residual_ss / size)
    thinned = f" {len(shown):,} of {size:,} runs are drawn, the most extreme among them."

    def scatter(
        name: str, caption: str, x: Array, y: Array, labels: tuple[str, str], slope: float = 0
    ) -> Plot:
        with canvas() as figure:
            axes = panel(figure, *labels)
            many = size > 500
            axes.plot(x, y, "o", color=BLUE, ms=1.8 if many else 3.5, alpha=0.4 if many else 0.8)
            if many:  # or a lone outlier would be a faint speck
                axes.plot(x[far], y[far], "o", color=BLUE, ms=3)
            ends = np.array([x.min(), x.max()])
            axes.plot(ends, slope * ends, color=ORANGE, linewidth=0.9, scaley=False)
            caption = f"{label.capitalize()} model: {caption}" + thinned * (len(shown) < size)
            return plot(figure, f"{name}-{label}", caption)

    fitted = f"predicted {shortened(response)}"
    plots = [
        scatter(
            "normal-probability",
            "normal probability. Normal residuals follow the line.",
            ndtri((ranks + 0.625) / (size + 0.25)),  # Blom's plotting positions
            residuals,
            ("normal quantile", "residual"),
            np.sqrt(model.residual_ss / size),
        ),
        scatter(
            "run-order",
            "residuals in run order. A trend would show drift.",
            data.rows[shown] + 1.0,
            residuals,
            ("run order", "residual"),
        ),
        scatter(
            "residuals",
            "residuals against predictions. A funnel would show unequal variance.",
            predicted,
            residuals,
            (fitted, "residual"),
        ),
    ]
    if label == "reduced":
        labels = (f"observed {shortened(response)}", fitted)
        caption = "predicted against observed. They are equal on the line."
        plots.append(
            scatter("predicted-observed", caption, data.values[shown], predicted, labels, 1)
        )
    return plots


def _thinned(size: int) -> np.ndarray:
    """Ranks to draw: both tails whole, and the middle evenly."""
    if size <= MOST_POINTS:
        return np.arange(size)
    middle = np.linspace(EXTREMES, size - EXTREMES - 1, MOST_POINTS - 2 * EXTREMES).astype(int)
    return np.concatenate([np.arange(EXTREMES), middle, np.arange(size - EXTREMES, size)])
