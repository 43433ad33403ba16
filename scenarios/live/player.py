"""Plays a loop, and a fork of it, at a chosen speed. It knows nothing of browsers."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import wraps
from math import inf, prod
from queue import Empty, SimpleQueue
from threading import Thread
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from components.rendering import Camera
from scenarios.command import UsageError, unknown
from scenarios.live.branch import Branch, Choices, Story, reason
from scenarios.live.graphs import without_logs
from streams import Loop, Role, parameters, steerable, whole_number

BEAT = 0.08
"""The seconds from one sample to the next, unless single steps are further apart."""
FIRST_PLOTS = ("values", "curiosity", "td_error", "return")
PLOTS = 4
QUICK_CELLS = 500_000
"""A field with more cells over all runs is plotted only on request, as it slows the frames."""
NAMES = ("original", "fork")


class Frame(NamedTuple):
    """All that a page shows at one moment."""

    stories: tuple[Story, ...]
    """The original's, and the fork's if there is one."""
    choices: Choices
    forked_at: int
    chosen: int
    """The branch that the sliders change."""
    settings: Mapping[str, np.ndarray]
    """That branch's parameters that are numbers, each with one value or one for each run."""
    steerable: frozenset[str]
    restarted_with: Mapping[str, Any]
    is_playing: bool
    speed: float
    pace: float
    """The steps a second that were last measured."""
    notice: str

    @property
    def steps(self) -> int:
        return max(story.steps for story in self.stories)


def _command(method: Callable[..., Any]) -> Callable[..., Future[Any]]:
    """The method runs on the player's thread, between two steps. The caller gets a `Future`."""

    @wraps(method)
    def send(self: "Player", *arguments: Any, **keywords: Any) -> Future[Any]:
        if not self._thread.is_alive():
            raise UsageError("This loop has been closed. Call watch again.")
        answer = Future[Any]()
        self._commands.put((lambda: method(self, *arguments, **keywords), answer))
        return answer

    return send


class Player:
    """Runs a loop on its own threads, and keeps its latest `frame` for any number of pages.

    It begins paused. Commands return at once, and `player.step().result()` waits for one.

    - `title`: the page's heading.
    - `code`: Python that makes the loop and calls it `loop`, for the start of the copied program.
    - `row`: which of the loop's runs is shown first.
    """

    def __init__(self, loop: Loop, title: str = "A loop", code: str = "", row: int = 0) -> None:
        if not isinstance(loop, Loop):
            raise UsageError(f"watch takes what closed_loop(...) returns, not {loop!r:.60}")
        self.loop, self.title = without_logs(loop), title
        self.code = code or "# `loop` is the loop that you gave to watch."
        self.has_logs = len(self.loop.operators) < len(loop.operators)
        self.camera = Camera(self.loop)
        # The engine's own stages, which play a recording, have nothing for a reader to change.
        own = [s for s in self.loop.operators if not type(s).__module__.startswith("streams.")]
        self.parameters = {each.name: each for each in parameters(own)}
        self._choices = Choices(self._first_plots(), row, next(iter(self.camera.layers), None))
        self._is_playing, self._speed, self._pace, self._notice = False, 100.0, 0.0, ""
        self._due = self._last_beat = 0.0
        self._branches: list[Branch] = []
        self._begin({})
        self._publish()
        self._commands = SimpleQueue[Any]()
        self._thread = Thread(target=self._work, daemon=True)
        self._thread.start()

    def _first_plots(self) -> tuple[str, ...]:
        """The usual fields of a timestep, and then the last that the graph writes."""
        ports = self.loop.wiring.ports
        most = QUICK_CELLS / len(self.loop.batch.run)
        usual = [name for name in FIRST_PLOTS if name in ports and prod(ports[name].shape) <= most]
        others = [*reversed(ports)]
        others.sort(
            key=lambda name: ("." in name, bool(ports[name].shape), ports[name].kind is not float)
        )
        names = dict.fromkeys(usual + others)
        return tuple(names)[:PLOTS]

    def _begin(self, settings: dict[str, Any]) -> None:
        loop = self.loop.with_parameters(settings)
        names = [n for n in steerable(loop.operators, loop.batch.sizes) if n in self.parameters]
        # The wiring has the values in use, which a stage may have suited to its neighbours.
        values = {s.key: s.value for s in loop.wiring.slots() if s.role is Role.PARAMETER}
        running = loop.changed([*loop.operators, *self.camera.stages])
        first = Branch(running, {name: values[name] for name in names})
        for branch in self._branches:
            branch.close()
        self._running, self._values, self._restarted_with = running, values, settings
        self._branches, self._chosen, self._capacity = [first], 0, 1.0
        self._starting = [first]

    def _work(self) -> None:
        while self._branches:
            while self._starting:  # they compile their stages
                self._starting.pop().wait()
                self._publish()
            try:
                wait = max(0, self._due - perf_counter()) if self._is_playing else None
                action, answer = self._commands.get(timeout=wait)
            except Empty:
                action, answer = self._beat, Future()
            try:
                result = action()
                self._publish()
                answer.set_result(result)
            except Exception as error:
                self._notice, self._is_playing = reason(error), False
                self._publish()
                answer.set_exception(error)

    def _beat(self) -> None:
        """Takes the steps that are due, but no more than fit into a beat."""
        began = perf_counter()
        steps = max(1, round(min(self._speed * BEAT, self._capacity)))
        stepping = self._take(steps)
        looking = perf_counter() - began - stepping
        self._capacity = steps * min(4, max(BEAT, 8 * looking) / stepping)
        self._due = max(self._due + steps / self._speed, began)
        ended, before, self._last_beat = (now := perf_counter()), self._last_beat, now
        self._pace += (steps / (ended - before) - self._pace) * min(1, 2 * (ended - before))

    def _take(self, steps: int) -> float:
        """Steps the branches side by side, and returns the seconds that this took."""
        began = perf_counter()
        going = [branch for branch in self._branches if not branch.story.is_over]
        for branch in going:
            branch.ask(steps)
        for branch in going:
            branch.wait()
        seconds = perf_counter() - began
        for branch in going:
            branch.look(self._choices, self.camera)
        return seconds

    def _publish(self) -> None:
        if not self._branches:
            return
        stories = tuple(branch.story for branch in self._branches)
        self._is_playing &= not all(story.is_over for story in stories)
        sliders = self._branches[self._chosen].settings()
        self.frame = Frame(
            stories=stories,
            choices=self._choices,
            forked_at=self._branches[-1].first_steps,
            chosen=self._chosen,
            settings=self._values | sliders,
            steerable=frozenset(sliders),
            restarted_with=self._restarted_with,
            is_playing=self._is_playing,
            speed=self._speed,
            pace=self._pace,
            notice=self._notice,
        )

    @_command
    def play(self, speed: float | None = None) -> None:
        """Plays at so many steps a second. `inf` is flat out."""
        self._set_speed(speed or self._speed)
        self._is_playing, self._notice = True, ""

    @_command
    def set_speed(self, speed: float) -> None:
        self._set_speed(speed)

    def _set_speed(self, speed: float) -> None:
        if not 0 < speed <= inf:
            raise UsageError(f"A speed must be above 0, not {speed}.")
        self._speed, self._pace = speed, 0.0
        self._due = self._last_beat = perf_counter()

    @_command
    def pause(self) -> None:
        self._is_playing = False

    @_command
    def step(self, steps: int = 1) -> None:
        """Pauses, and takes so many steps."""
        self._is_playing = False
        self._take(whole_number("steps", steps))

    @_command
    def show(self, **choices: Any) -> None:
        """Changes some of the `Choices`."""
        chosen = self._choices._replace(**choices)
        whole_number("row", chosen.row, 0, len(self.loop.batch.run) - 1)
        if chosen.layer not in (None, *self.camera.layers):
            raise unknown("map", str(chosen.layer), list(self.camera.layers))
        self._choices = chosen
        for branch in self._branches:
            branch.look(self._choices, self.camera)

    @_command
    def set(self, name: str, value: float) -> int:
        """Gives a parameter a value, and returns the step from which that applies.

        A parameter that is not steerable restarts the loop.
        """
        if name not in self.parameters:
            raise unknown("parameter", name, list(self.parameters))
        number = self.parameters[name].declared.numbers(name, value)
        self._notice = ""
        if slider := self._branches[self._chosen].sliders.get(name):
            slider.on_next(number)
        elif len(self._branches) > 1:
            raise UsageError(f"{name} is used as a run starts. Drop the fork to change it.")
        else:
            self._begin(self._changed_settings() | {name: number})
        return self._branches[self._chosen].story.steps

    def _changed_settings(self) -> dict[str, Any]:
        now = self._branches[0].settings()
        moved = {name: v for name, v in now.items() if not np.array_equal(v, self._values[name])}
        return {**self._restarted_with, **moved}

    @_command
    def restart(self) -> None:
        """Begins again, with the original's sliders as they stand."""
        self._begin(self._changed_settings())
        self._notice = ""

    @_command
    def fork(self) -> None:
        """Pauses, and copies the original at this step. The sliders then change the copy."""
        original = self._branches[0]
        if original.step is None or original.story.is_over:
            raise UsageError("Only a loop that has begun, and has not ended, can be forked.")
        fork = Branch(self._running, original.settings(), original.story, original.step)
        self._drop_fork()
        self._branches.append(fork)
        self._starting, self._chosen, self._is_playing = [fork], 1, False

    @_command
    def drop_fork(self) -> None:
        self._drop_fork()

    def _drop_fork(self) -> None:
        while len(self._branches) > 1:
            self._branches.pop().close()
        self._chosen = 0

    @_command
    def choose(self, branch: int) -> None:
        """Lets the sliders change the original, 0, or the fork, 1."""
        self._chosen = min(branch, len(self._branches) - 1)

    @_command
    def save(self, path: Any) -> None:
        """Saves the state of the chosen branch, as `Step.save` does."""
        branch = self._branches[self._chosen]
        is_new_fork = branch.step is None and not branch.story.is_over
        if (step := self._branches[0].step if is_new_fork else branch.step) is None:
            raise UsageError("There is no state to save, as the loop has failed or not yet begun.")
        step.save(path)

    @_command
    def _close(self) -> None:
        while self._branches:
            self._branches.pop().close()

    def close(self) -> None:
        """Ends the loops and their threads."""
        if self._thread.is_alive():
            self._close()
            self._thread.join()
