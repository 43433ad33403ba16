"""What a comparison's figures share: the agents' colours, error bars, and a setting's axis."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from scenarios.comparison.intervals import Estimate
from scenarios.comparison.results import Results
from scenarios.report import style
from scenarios.report.page import Plot
from scenarios.report.style import COLOURS
from scenarios.report.wording import cell

LETTERS = 48
"""The letters that fit along an axis."""


def colours(results: Results, agents: Sequence[str]) -> list[str]:
    """Each agent keeps one colour throughout a report, unless two in this plot would share it."""
    known = list({name: None for panel in results.panels for name in panel.agents})
    usual = [COLOURS[known.index(agent) % len(COLOURS)] for agent in agents]
    return usual if len(set(usual)) == len(usual) else list(islice(cycle(COLOURS), len(agents)))


def finish(axes: Axes, name: str, caption: str) -> Plot:
    style.legend(axes, *axes.get_legend_handles_labels())
    return style.plot(axes, name, caption)


def margins(estimate: Estimate) -> np.ndarray:
    """How far an interval reaches below its mean, and above it."""
    return np.abs([estimate.mean - estimate.low, estimate.high - estimate.mean])


def line_of_means(
    axes: Axes, means: Mapping[Any, Estimate], ink: str, label: str, size: float = 3.5
) -> None:
    x = sorted(means)
    y, reach = [means[at].mean for at in x], [margins(means[at]) for at in x]
    axes.errorbar(x, y, np.transpose(reach), fmt="o-", color=ink, markersize=size, label=label)


def scale(axes: Axes, levels: Sequence[Any]) -> dict[Any, float]:
    """Give the axis the scale on which the levels were laid out, and return each level's place."""
    levels = list(dict.fromkeys(levels))
    is_numeric = bool(levels) and all(type(level) in (int, float) for level in levels)
    places = {n: n for n in sorted(levels)} if is_numeric else {n: i for i, n in enumerate(levels)}
    x = np.array([*places.values()], float)
    if is_numeric and _is_by_ratios(x):
        if x[0] > 0:
            axes.set_xscale("log")
        else:  # zero goes one step to the left of the least other value
            axes.set_xscale("symlog", linthresh=x[1], linscale=np.log10(x[2] / x[1]))
        axes.xaxis.set_minor_locator(NullLocator())
    labels = [style.shortened(cell(level), 11) for level in places]
    along = axes.xaxis.get_transform().transform(x)
    room = (1 + max(map(len, labels), default=0)) / LETTERS * (np.ptp(along) if len(x) else 0)
    shown: list[int] = []
    for index, place in enumerate(along):
        if not shown or place - along[shown[-1]] >= room:
            shown.append(index)
    axes.set_xticks(x[shown], [labels[index] for index in shown], size=7)
    return places


def _is_by_ratios(levels: np.ndarray) -> bool:
    """Whether ascending levels, but for any zero, are more evenly spaced on a log scale."""
    positive = levels[levels > 0]
    if levels[0] < 0 or len(positive) < 2 or len(levels) < 3:
        return False
    gaps, ratios = np.diff(levels), np.diff(np.log(positive))
    return (
        positive[-1] >= 4 * positive[0]
        and ratios.max() / ratios.min() < gaps.max() / gaps.min() / 1.5
    )
