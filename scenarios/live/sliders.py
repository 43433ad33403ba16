"""A slider for each parameter, made from its declaration."""

from collections import Counter
from collections.abc import Callable, Iterable
from html import escape
from itertools import groupby
from math import floor, isfinite, log10
from typing import Any

import numpy as np
from bokeh.models import Column, Div, NumericInput, Row, Slider

from scenarios.live.player import Frame
from scenarios.live.samples import SHOWN
from streams import Parameter

HEADING = {"font-weight": "600", "font-size": "1.08em", "overflow-wrap": "anywhere"}


def travel(parameter: Parameter, value: float) -> tuple[float, float, float]:
    """A slider's ends and its step. Where there is no bound, it goes a few times the value."""
    least, most = parameter.bounds
    reach = 4 * abs(value) or (1 if np.dtype(parameter.kind).kind == "f" else 10)
    start = least if isfinite(least) else min(value, most, 0) - reach
    end = most if isfinite(most) else max(start, value - reach / 4, 0) + reach
    if np.dtype(parameter.kind).kind != "f":
        return start, max(end, start + 1), 1
    step = 10.0 ** floor(log10(min((end - start) / 100, abs(value) or np.inf) or 1))
    # A bound that is itself not allowed, as 0 is for a step size, is one step away.
    start, end = round(start, 12), round(end, 12)
    return start + step * (start < least), max(end - step * (end > most), start + 2 * step), step


class Control:
    """A slider, and a box for an exact value. Both call `change(name, value)`."""

    def __init__(self, parameter: Parameter, label: str, change: Callable[..., Any]) -> None:
        self.parameter, self._label, name = parameter, label, parameter.name
        self.slider = Slider(
            start=0, end=1, value=0, show_value=False, sizing_mode="stretch_width", name=name
        )
        self.slider.update(margin=(0, 10, 0, 8), bar_color="#93bbe6", min_width=80)
        self.box = NumericInput(mode="float", width=76, height=26, margin=(4, 0, 0, 0))
        self.box.stylesheets = [".bk-input { padding: 0 5px }"]
        self.slider.stylesheets = [".bk-slider-title { white-space: normal }"]
        self.row = Row(self.slider, self.box, sizing_mode="stretch_width", margin=(0, 0, 2, 0))
        self.row.html_attributes = {"data-parameter": name}
        self._needs_ends, self._kind = True, np.dtype(parameter.kind).kind
        self.slider.on_change("value", lambda _, old, new: self._moved(new, change, is_drag=True))
        self.slider.on_change("value_throttled", lambda _, old, new: self._moved(new, change))
        self.box.on_change("value", lambda _, old, new: self._moved(new, change))
        self._restarts = self._is_showing = False

    def _moved(
        self, value: float | None, change: Callable[..., Any], is_drag: bool = False
    ) -> None:
        """A slider that restarts the run does so only when it is let go."""
        if self._is_showing or value is None or (is_drag and self._restarts):
            return
        value = float(f"{value:.15g}")
        change(self.parameter.name, {"f": value, "b": bool(value)}.get(self._kind, value))
        if is_drag:
            self._set(self.box, value)

    def _set(self, widget: Any, value: float) -> None:
        self._is_showing = True
        widget.value = value
        self._is_showing = False

    def show(self, frame: Frame) -> None:
        """Moves to the parameter's present value, in the run that is shown."""
        name, story = self.parameter.name, frame.stories[frame.chosen]
        values, note = frame.settings.get(name), ""
        self._restarts = name not in frame.steerable
        if values is not None:
            value = float(values[frame.choices.row] if values.ndim else values)
            note = " (restarts)" if self._restarts else " (per run)" if values.ndim else ""
        elif story.sampler and name in story.sampler.columns:
            value = story.history[-1].numbers[SHOWN, story.sampler.columns[name]].item()
            value, note = float(f"{value:.4g}"), " (varies)"
        else:
            value = np.nan
        is_fixed = values is None or (self._restarts and len(frame.stories) > 1)
        self.slider.update(title=self._label + note, disabled=is_fixed)
        self.box.disabled = is_fixed
        if isfinite(value):
            if self._needs_ends or not self.slider.start <= value <= self.slider.end:
                start, end, step = travel(self.parameter, value)
                self.slider.update(start=min(start, value), end=max(end, value), step=step)
                self._needs_ends = False
            self._set(self.slider, value)
            self._set(self.box, value)


def controls(
    parameters: Iterable[Parameter], change: Callable[..., Any]
) -> tuple[list[Control], Column]:
    """The controls, and a column of them under the names of their stages."""
    made, rows = [], []
    for stage, group in groupby(parameters, lambda each: each.name.partition(".")[0]):
        own = list(group)
        counts = Counter(each.declared.name for each in own)
        rows.append(Div(text=escape(stage), disable_math=True, styles=HEADING, margin=(7, 0, 0, 0)))
        for each in own:
            short = each.declared.name
            label = short if counts[short] == 1 else each.name.partition(".")[2]
            made.append(Control(each, label, change))
            rows.append(made[-1].row)
    return made, Column(*rows, sizing_mode="stretch_width", name="sliders")
