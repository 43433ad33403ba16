"""A comparison's figures.

Each function's ``name`` becomes the name of a file, so it must not be text that a user typed.
"""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import NullLocator

from scenarios.comparison.budget import GREEDY, LATE_RETURN
from scenarios.comparison.cases import Case, Panel
from scenarios.comparison.censoring import average_name, goal_of
from scenarios.comparison.definition import Curve, Measure
from scenarios.comparison.drawing import colours, finish, line_of_means, margins, scale
from scenarios.comparison.intervals import Estimate, limits_of
from scenarios.comparison.ranking import contenders, in_order
from scenarios.comparison.results import Results
from scenarios.comparison.tables import runs_that_reached
from scenarios.report import style
from scenarios.report.page import Plot

MOST_ENTRIES = 16
"""A vector with more entries is drawn as a line, in place of dots."""


def curve_plot(results: Results, panel: Panel, curve: Curve, name: str) -> Plot:
    """Each agent's mean over time with its 95% confidence band, and any bounds from theory."""
    drawn = {
        agent: results.curve(case, curve)
        for agent, case in zip(panel.agents, panel.cases, strict=True)
        if curve in results.graphs[case.key].curves
    }
    times = next(iter(drawn.values()))[0]
    bounds = curve.bounds(panel.cases[0], times) if curve.bounds else {}
    unit = "episodes" if panel.cases[0].episodes else "steps"
    with style.chart(unit, curve.label, key=[*drawn, *bounds]) as axes:
        for (agent, (x, y)), ink in zip(drawn.items(), colours(results, [*drawn]), strict=True):
            axes.fill_between(
                x, y.low, y.high, color=ink, alpha=0.18 if len(drawn) < 7 else 0.1, linewidth=0
            )
            axes.plot(x, y.mean, color=ink, label=agent, marker="o" if len(x) == 1 else "")
        for (label, line), dashes in zip(bounds.items(), cycle(["--", ":", "-."])):
            line = np.broadcast_to(line, times.shape)
            axes.plot(times, line, dashes, color=style.GREY, label=label, linewidth=1)
        if all(y.mean.min() >= 0 for _, y in drawn.values()) and not (curve.log_time or bounds):
            bottom, top = axes.get_ylim()  # with few runs, a band can dip far below zero
            axes.set_ylim(max(bottom, -0.05 * top), top)
        caption = f"Mean {curve.label} on {panel.domain}, with 95% confidence bands."
        if curve.log_time:
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
            ends = [y.mean[-1] for _, y in drawn.values() if y.mean[-1] > 0]
            if ends and max(ends) > 20 * min(ends):
                axes.set_yscale("symlog", linthresh=1, linscale=0.5)
                axes.set_ylim(min(0, *(y.mean.min() for _, y in drawn.values())), None)
                axes.yaxis.set_minor_locator(NullLocator())
                axes.yaxis.set_major_formatter(style.WholeValues())
                caption += " Both axes are logarithmic."
        axes.xaxis.set_major_formatter(style.WholeValues())  # set_xscale replaced it
        return finish(axes, name, caption)


def means_plot(results: Results, cases: Sequence[Case], measure: Measure, name: str) -> Plot:
    """Each case's mean and 95% interval, drawn over its runs. The best mean is at the top."""
    leading, cases = contenders(results, cases, measure), in_order(results, cases, measure)
    names = [case.agent for case in cases]
    if goal_of(measure):
        names = [f"{case.agent} ({_tally(results, case, measure)})" for case in cases]
    with style.named_rows(names, _axis_label(measure), spacing=0.24) as axes:
        if goal_of(measure):  # this label is long, and if centred would run off the figure
            axes.xaxis.label.set(x=1, ha="right")
        for row, case in enumerate(cases):
            shown = results.values(case, measure.name)[:200]
            mean = results.estimate(case, measure.name)
            spread = row + np.linspace(-0.28, 0.28, len(shown)) * (len(shown) > 1)
            is_cut = _is_censored(results, case, measure)[:200]
            axes.plot(shown[~is_cut], spread[~is_cut], ".", color=style.PALE, markersize=3)
            axes.plot(shown[is_cut], spread[is_cut], ">", color=style.ORANGE, markersize=3)
            ink = style.BLUE if case in leading else style.GREY
            axes.errorbar(
                mean.mean, row, xerr=margins(mean)[:, None], fmt="o", color=ink, markersize=4
            )
        axes.locator_params(axis="x", nbins=3)
        caption = f"{_average(measure)} with its 95% interval. Pale dots are runs, up to 200."
        if len(leading) < len(cases):
            caption += " Agents in grey are clearly behind the top one; those in blue are not."
        elif len(cases) > 1:
            caption += " The top agent is not clearly ahead of any other."
        if goal_of(measure):
            caption += (
                " Each name says how many runs reached the goal. Orange arrows are runs that "
                "ended first."
            )
        return style.plot(axes, name, caption)


def vector_plots(results: Results, panel: Panel, name: str) -> list[Plot]:
    """A panel for each measure that is a vector, with a line for each agent."""
    found: dict[Measure, dict[str, Estimate]] = {}
    for agent, case in zip(panel.agents, panel.cases, strict=True):
        for measure in results.graphs[case.key].declared:
            if measure.plotted and measure.name in results.outcomes[case.key].measures:
                values = results.values(case, measure.name)
                if values.ndim > 1 and values[0].size == max(values.shape[1:]):
                    mean = Estimate.of(values.reshape(len(values), -1), limits_of(values))
                    found.setdefault(measure, {})[agent] = mean
    return [
        _vector_plot(results, means, measure, f"{name}-vector-{number}")
        for number, (measure, means) in enumerate(found.items(), 1)
    ]


def _vector_plot(
    results: Results, means: Mapping[str, Estimate], measure: Measure, name: str
) -> Plot:
    with style.chart("entry", measure.label, key=list(means)) as axes:
        for place, (agent, ink) in enumerate(zip(means, colours(results, [*means]), strict=True)):
            y = means[agent]
            x = np.arange(len(y.mean))
            if len(x) > MOST_ENTRIES:
                axes.fill_between(x, y.low, y.high, color=ink, alpha=0.15, linewidth=0)
                axes.plot(x, y.mean, color=ink, label=agent, linewidth=0.8)
            else:
                beside = 0.6 * ((place + 0.5) / len(means) - 0.5)
                axes.errorbar(x + beside, y.mean, margins(y), fmt="o", color=ink, ms=3, label=agent)
                axes.set_xticks(x)
        return finish(axes, name, f"The mean of each entry of {measure.label}, with 95% intervals.")


def greedy_plot(results: Results, cases: Sequence[Case], name: str) -> Plot:
    """Each agent's late episodes in training, beside the episodes of its greedy policy."""
    kinds = {"while learning": LATE_RETURN, "greedy, afterwards": GREEDY[0]}
    names = [case.agent for case in cases]
    with style.named_rows(names, "return of an episode", top=0.3, spacing=0.3) as axes:
        for index, (label, measure) in enumerate(kinds.items()):
            means = [results.estimate(case, measure.name) for case in cases]
            rows, reach = np.arange(len(cases)) + 0.3 * index - 0.15, [*map(margins, means)]
            look: dict[str, Any] = {"fmt": "os"[index], "color": style.COLOURS[index], "ms": 4}
            axes.errorbar(
                [m.mean for m in means], rows, xerr=np.transpose(reach), **look, label=label
            )
        axes.locator_params(axis="x", nbins=3)
        caption = (
            "The mean return of an episode in the last fifth of training, and of the greedy policy "
            "after it, with 95% intervals."
        )
        return finish(axes, name, caption)


def _average(measure: Measure) -> str:
    return f"{average_name(measure).capitalize()} {measure.label}"


def _axis_label(measure: Measure) -> str:
    return f"restricted mean {measure.label}" if goal_of(measure) else measure.label


def _tally(results: Results, case: Case, measure: Measure) -> str:
    return runs_that_reached(results, case, measure.name).replace(" of ", "/")


def _is_censored(results: Results, case: Case, measure: Measure) -> np.ndarray:
    """For each run, whether the measure is a time to a goal that the run never reached."""
    if goal_of(measure):
        return ~results.reached(case, measure.name)
    return np.zeros(len(results.values(case, measure.name)), bool)


def sweep_plot(results: Results, panel: Panel, measure: Measure, name: str) -> Plot:
    """The mean against the swept setting. An agent without that setting is a flat line."""
    setting, lines = str(panel.sweep), panel.lines()
    levels = [case.settings[setting] for case in panel.cases if setting in case.settings]
    with style.chart(setting, _axis_label(measure), key=list(lines)) as axes:
        places, inks = scale(axes, levels), colours(results, [*lines])
        # Later agents have smaller dots, so that agents with equal means all show.
        sizes = np.linspace(3, min(1 + 2 * len(lines), 7), len(lines))[::-1]
        for (agent, cases), ink, size in zip(lines.items(), inks, sizes, strict=True):
            means = {
                places.get(case.settings.get(setting)): results.estimate(case, measure.name)
                for case in cases
                if measure in results.numbers(case)
            }
            if None in means:
                axes.axhline(means[None].mean, color=ink, linestyle="--", linewidth=1, label=agent)
            elif means:
                line_of_means(axes, means, ink, agent, size)
        caption = f"{_average(measure)} on {panel.domain} by {setting}, with 95% intervals."
        swept = [c for c in in_order(results, panel.cases, measure) if setting in c.settings]
        if short := [case for case in swept if _is_censored(results, case, measure).any()]:
            caption += (
                " Where some runs ended before the goal, a label gives those that reached it."
            )
        for case in short:
            point = places[case.settings[setting]], results.estimate(case, measure.name).mean
            tally = _tally(results, case, measure)
            axes.annotate(tally, point, (3, 3), textcoords="offset points", size=6)
        return finish(axes, name, caption)


def sensitivity_plot(results: Results, panel: Panel, setting: str, name: str) -> Plot:
    """The mean in the tuning runs against one tuned setting, for each agent that has it."""
    tunings = {t.winner.agent: t for t in results.tunings_of(panel) if setting in t.winner.tuned}
    lines = {agent: tuning.sensitivity(setting) for agent, tuning in tunings.items()}
    measure = next(iter(tunings.values())).measure
    with style.chart(setting, _axis_label(measure), key=list(lines)) as axes:
        places = scale(axes, [level for line in lines.values() for level in line])
        for (agent, line), ink in zip(lines.items(), colours(results, [*lines]), strict=True):
            line_of_means(axes, {places[level]: mean for level, mean in line.items()}, ink, agent)
            best = tunings[agent].winner.tuned[setting]
            ring: dict[str, Any] = {"fillstyle": "none", "markeredgewidth": 1, "markersize": 9}
            axes.plot(places[best], line[best].mean, "o", color=ink, **ring)
        caption = (
            f"{_average(measure)} on {panel.domain} by {setting} in the tuning runs, with 95% "
            "intervals. A ring marks each winner, and any other tuned settings are the winner's."
        )
        return finish(axes, name, caption)


def map_plot(
    maps: Mapping[str, Any], label: str, name: str, caption: str, log: bool = False
) -> Plot:
    """Heat maps, by title, on one colour scale. A cell that is NaN, such as a wall, is grey."""
    cells = np.concatenate([np.ravel(each) for each in maps.values()]).astype(float)
    cells = cells[cells > 0] if log else cells[np.isfinite(cells)]
    low, high = (cells.min(), cells.max()) if len(cells) else (1, 1)
    norm = LogNorm(low, max(high, 2 * low)) if log else Normalize(low, high)
    colours = colormaps["viridis"].with_extremes(bad=style.PALE, under="white")
    # The figure is half as wide as the page, so that its titles can be read on a phone.
    columns = min(len(maps), 2 if len(maps) <= 4 else 3)
    rows, across = -(-len(maps) // columns), style.HALF / columns
    up = 0.25 + across * min(max(np.divide(*np.shape(each)) for each in maps.values()), 1)
    with style.canvas(style.HALF, rows * up + 0.55) as figure:
        for index, (title, values) in enumerate(maps.items()):
            row, column = divmod(index, columns)
            x, y = column * across + 0.04, (rows - 1 - row) * up + 0.6
            axes = style.placed(figure, x, y, across - 0.08, up - 0.27)
            shown = np.where(np.asarray(values) <= 0, low / 2, values) if log else values
            image = axes.imshow(shown, cmap=colours, norm=norm, interpolation="nearest")
            axes.set_title(style.shortened(title, 63 // columns), size=7.5, y=1, pad=3)
            axes.set_axis_off()
        bar = style.placed(figure, 0.9, 0.42, 2, 0.09)
        figure.colorbar(image, bar, orientation="horizontal", format=style.WholeValues())
        bar.set_xlabel(label, labelpad=1)
        bar.minorticks_off()
        return style.plot(bar, name, caption)
