"""One browser tab's view of a player: its widgets, and the frames that it is sent."""

from collections.abc import Callable
from concurrent.futures import Future
from importlib.resources import files
from math import inf
from time import monotonic
from typing import Any

import orjson
from bokeh.document import Document
from bokeh.events import ClientReconnected, DocumentReady
from bokeh.models import (
    Button,
    Column,
    ColumnDataSource,
    CustomJS,
    CustomJSTickFormatter,
    NoOverlap,
    NumeralTickFormatter,
    NumericInput,
    RadioButtonGroup,
    Range1d,
    Row,
    Select,
    Slider,
)
from bokeh.plotting import figure

from scenarios.live import showing, sliders
from scenarios.live.player import NAMES, Frame, Player

PAUSE = 85
"""The least milliseconds from one frame to the next."""
SETTLING = 0.5
"""Seconds after a reader's change in which the widgets are not set, so as not to fight a drag."""
SPEEDS = [*(digit * 10**power for power in range(6) for digit in (1, 3)), inf]
GREY = "#8792a3"
NO_LAYER = "(nothing)"


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


class Page:
    """Fills a Bokeh document. Widgets send commands to the player, and then follow its frames."""

    def __init__(self, document: Document, player: Player) -> None:
        self._player, self._touched, self._is_following = player, -inf, False
        self._sent: Frame | None = None
        self._followed: Frame | None = None
        self._awaited: Future[int] | None = None
        """The step at which a slider's move applies, until a frame has shown its effect."""
        self._controls, column = sliders.controls(player.parameters.values(), self._set)
        self._plots = [self._plot(index) for index in range(len(player.frame.choices.plotted))]
        self._post = ColumnDataSource({"frame": []}, name="post", tags=[0])
        """Takes each frame to the browser, which puts the number of the latest into its `tags`."""
        self._count = 0
        arguments = {
            "post": self._post,
            "pause": PAUSE,
            "plots": [p.children[1] for p in self._plots],
        }
        draw = CustomJS(args=arguments, code=_asset("page.js"), module=True)
        self._post.js_on_change("data", draw)
        self._post.on_change("tags", lambda _, old, new: self._tick())
        for root in (self._transport(), self._forking(), self._viewing(), column, *self._plots):
            document.add_root(root)
        document.add_root(self._post)
        self._follow(player.frame)
        wiring = player.loop.wiring
        room = dict.fromkeys([*wiring.ports, *wiring.shown()], " " * showing.NOTE_LETTERS)
        room |= {name: " " * 10 for name, port in wiring.ports.items() if not port.shape}
        document.title, document.template = player.title, _asset("page.html")
        document.template_variables.update(
            diagram=player.loop.svg(room),
            runs=len(player.loop.batch.run),
            plots=len(self._plots),
            can_draw=player.camera.can_draw,
        )
        document.js_on_event(DocumentReady, draw)
        # A frame that was lost with the connection would never be acknowledged.
        document.js_on_event(ClientReconnected, CustomJS(code="location.reload()"))
        document.add_periodic_callback(self._tick, PAUSE)

    def _on(self, widget: Any, attribute: str, action: Callable[[Any], object]) -> Any:
        """The widget, which now calls `action` when the reader changes it."""

        def changed(_: str, old: Any, new: Any) -> None:
            if not self._is_following:
                self._touched, self._followed = monotonic(), None
                action(new)

        widget.on_change(attribute, changed)
        return widget

    def _set(self, name: str, value: float) -> None:
        self._touched, self._followed = monotonic(), None
        answer = self._player.set(name, value)
        self._awaited = self._awaited or answer

    def _transport(self) -> Row:
        player = self._player
        self._play = _button("Play", self._toggle, button_type="primary", width=76)
        speed = Slider(
            start=0, end=len(SPEEDS) - 1, value=0, title="Speed", name="speed", width=220
        )
        labels = [f"{each:,} a second" for each in SPEEDS[:-1]] + ["flat out"]
        speed.format = CustomJSTickFormatter(args={"labels": labels}, code="return labels[tick]")
        speed.update(margin=(2, 12), bar_color="#93bbe6")
        self._speed = self._on(speed, "value", lambda at: player.set_speed(SPEEDS[round(at)]))
        buttons = _button("One step", player.step), _button("Restart", player.restart)
        return Row(self._play, *buttons, speed, name="transport")

    def _toggle(self) -> None:
        (self._player.pause if self._player.frame.is_playing else self._player.play)()

    def _forking(self) -> Column:
        self._fork = _button("", self._toggle_fork, sizing_mode="stretch_width")
        chosen = RadioButtonGroup(labels=[*NAMES], active=0, sizing_mode="stretch_width")
        self._chosen = self._on(chosen, "active", self._player.choose)
        self._fork.margin = chosen.margin = (3, 0)
        return Column(self._fork, chosen, sizing_mode="stretch_width", name="forking")

    def _toggle_fork(self) -> None:
        (self._player.drop_fork if len(self._player.frame.stories) > 1 else self._player.fork)()

    def _viewing(self) -> Row:
        show, layers = self._player.show, self._player.camera.layers
        run = NumericInput(title="Run shown", width=80)
        layer = Select(title="Map of", options=[*layers, NO_LAYER], visible=bool(layers), width=110)
        window = Select(
            title="Plots show", options=["the latest steps", "the whole run"], width=145
        )
        self._run = self._on(run, "value", self._show_run)
        self._layer = self._on(
            layer, "value", lambda new: show(layer=new if new in layers else None)
        )
        self._window = self._on(window, "value", lambda new: show(is_whole=new == "the whole run"))
        return Row(run, layer, window, name="viewing")

    def _show_run(self, run: int | None) -> None:
        if run in (ids := self._player.loop.batch.run.tolist()):
            self._player.show(row=ids.index(run))

    def _plot(self, index: int) -> Column:
        def choose(field: str) -> None:
            self._player.show(plotted=tuple(each.children[0].value for each in self._plots))

        # The browser alone fills these, so that they send nothing back.
        lines = ColumnDataSource({name: [] for name in ("x", "y", "colour", "dash")})
        bands = ColumnDataSource({name: [] for name in ("x", "y", "colour")})
        plot = figure(x_range=Range1d(), y_range=Range1d(), tools="", toolbar_location=None)
        plot.update(sizing_mode="stretch_both", min_border_left=62, min_border_right=30)
        plot.update(outline_line_color=None, min_height=80)
        plot.patches("x", "y", source=bands, fill_color="colour", fill_alpha=0.12, line_width=0)
        plot.multi_line("x", "y", source=lines, color="colour", line_dash="dash", line_width=1.6)
        for axis in plot.axis:
            axis.update(axis_line_color=GREY, major_tick_line_color=GREY, major_tick_in=0)
            axis.minor_tick_line_color, axis.ticker.desired_num_ticks = None, 4
            axis.major_label_policy = NoOverlap()
        plot.xaxis.formatter, plot.grid.grid_line_color = NumeralTickFormatter(), "#eef1f5"
        plot.yaxis.formatter.power_limit_low = -6
        for model in (lines, bands, plot, plot.x_range, plot.y_range):
            model.syncable = False
        field = self._on(Select(width=170, margin=(0, 0, 2, 0)), "value", choose)
        return Column(field, plot, sizing_mode="stretch_both", name=f"plot_{index}")

    def _tick(self) -> None:
        """Sends a frame once the last has been drawn. A slow tab skips frames, so none pile up."""
        frame = self._player.frame
        if self._post.tags[0] != self._count or self._is_stale(frame):
            return
        self._awaited = None
        if frame is not self._followed:
            self._follow(frame)
        if frame is not self._sent:
            self._sent, self._count = frame, self._count + 1
            content = showing.content(frame) | {"number": self._count}
            text = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY).decode()
            self._post.data = {"frame": [text]}

    def _is_stale(self, frame: Frame) -> bool:
        """Whether a slider has moved since the frame, and a frame with its effect is coming."""
        if not (self._awaited and frame.is_playing):
            return False
        if not self._awaited.done():
            return True
        return not self._awaited.exception() and frame.steps == self._awaited.result()

    def _follow(self, frame: Frame) -> None:
        """Sets the widgets as the frame has them, since another tab may have changed it."""
        is_forked, sampler = len(frame.stories) > 1, frame.stories[0].sampler
        self._play.label = "Pause" if frame.is_playing else "Play"
        self._fork.label = "Drop the fork" if is_forked else "Fork at this step"
        self._chosen.visible = is_forked
        if monotonic() - self._touched < SETTLING:
            return
        self._is_following, self._followed = True, frame
        self._speed.value = sum(speed < frame.speed for speed in SPEEDS)
        self._chosen.active = frame.chosen
        self._run.value = int(self._player.loop.batch.run[frame.choices.row])
        self._layer.value = frame.choices.layer or NO_LAYER
        self._window.value = self._window.options[frame.choices.is_whole]
        fields = list(sampler.columns if sampler else frame.choices.plotted)
        for plot, field in zip(self._plots, frame.choices.plotted, strict=True):
            plot.children[0].update(options=fields, value=field)
        for control in self._controls:
            control.show(frame)
        self._is_following = False


def _button(label: str, action: Callable[[], object], **settings: Any) -> Button:
    button = Button(label=label, align="center", margin=(5, 3), **settings)
    button.on_click(lambda event: action())
    return button
