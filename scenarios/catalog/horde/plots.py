"""The plots, and the measure of fit, that the robot's report and a log's report share."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from scenarios.report.page import Plot


def explained(predictions: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """1 - mean squared error / variance, along the first axis; NaN if a return never varies."""
    unit = np.abs(predictions).max(axis=0) + 1e-300  # so that the squares stay in range
    errors, spread = (
        pd.DataFrame((each / unit).reshape(len(returns), -1))
        for each in (predictions - returns, returns)
    )
    variance = spread.var(ddof=0)
    shares = 1 - (errors**2).mean() / variance.where(variance > 1e-24)
    return shares.to_numpy().reshape(returns.shape[1:])


def over_time(
    values: np.ndarray, label: str, name: str, caption: str, marks: Iterable[int] = ()
) -> Plot:
    """A value for each step, across the page, with a dashed line at each of the `marks`."""
    from scenarios.report import style

    with style.canvas(style.WHOLE, 2.0) as figure:
        axes = style.panel(figure, "step", label)
        for mark in marks:
            axes.axvline(mark, color=style.ORANGE, linestyle="--", linewidth=0.8)
        axes.plot(values, color=style.BLUE, linewidth=0.7)
        axes.set(xlim=(0, len(values)), ylim=(0, None))
        return style.plot(axes, name, caption)


def beside_returns(
    steps: np.ndarray, predictions: np.ndarray, returns: np.ndarray, place: int, caption: str
) -> Plot:
    from scenarios.report import style

    key = ["true return", "prediction"]
    with style.chart("step", height=2.0, key=key) as axes:
        lines = axes.plot(steps, returns, color=style.GREY)
        lines += axes.plot(steps, predictions, color=style.BLUE, linewidth=0.9)
        style.legend(axes, lines, key)
        return style.plot(axes, f"prediction-{place + 1}", caption)
