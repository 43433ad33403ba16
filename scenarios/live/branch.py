"""One future of a watched loop: a subscription that takes steps when it is asked to."""

from collections.abc import Mapping
from queue import SimpleQueue
from threading import Thread
from typing import Any, NamedTuple

import numpy as np
from reactivex.subject import BehaviorSubject

from components.rendering import Camera, Shot
from scenarios.command import PACKAGES
from scenarios.live.samples import History, Sampler, extended
from streams import Loop, Step, for_all_runs


class Choices(NamedTuple):
    """What the page shows: its plots' fields, the row of one run, and the layer of the map."""

    plotted: tuple[str, ...]
    row: int
    layer: str | None
    is_whole: bool = False


class Story(NamedTuple):
    """What is known of a branch after some steps. It never changes, so any thread can read it."""

    steps: int = 0
    history: History = ()
    sampler: Sampler | None = None
    shot: Shot | None = None
    changes: tuple[Any, ...] = ()
    """The values that its parameters have had since step 0, as `replaying` takes them."""
    failure: str = ""
    is_over: bool = False


_COMPLETED = object()


class _ClosedError(Exception):
    """Ends a loop that is waiting to be told its next steps."""


class Branch:
    """Subscribes to a loop on a thread of its own, with an Observable for each of the `settings`.

    A fork begins with the `past` and the latest `step` of the branch that it leaves.
    """

    def __init__(
        self,
        loop: Loop,
        settings: Mapping[str, Any],
        past: Story | None = None,
        step: Step | None = None,
    ) -> None:
        self.sliders = {name: BehaviorSubject(value) for name, value in settings.items()}
        observed = {
            name: slider if np.ndim(slider.value) else for_all_runs(slider)
            for name, slider in self.sliders.items()
        }
        self._loop = loop.with_parameters(observed).changed(resume=step)
        self.story = past or Story(loop.batch.resumed[0])
        self.step: Step | None = None
        self.first_steps = self.story.steps
        self._asked, self._events = SimpleQueue[int](), SimpleQueue[Any]()
        self._thread = Thread(target=self._subscribe, daemon=True)
        self._thread.start()

    def _subscribe(self) -> None:
        put = self._events.put
        self._loop.paced(self._pace).subscribe(put, put, lambda: put(_COMPLETED))

    def _pace(self, done: int) -> int:
        self._events.put(None)
        if not (steps := self._asked.get()):
            raise _ClosedError
        return steps

    def ask(self, steps: int) -> None:
        """Starts so many steps. `wait` waits for them."""
        self.step = None  # an event that is held past its step would get a copy of every table
        self._asked.put(steps)

    def wait(self) -> None:
        """Takes the loop's events until it asks for more steps, ends or fails."""
        while (event := self._events.get()) is not None:
            if not isinstance(event, Step):
                failure = self.story.failure if event is _COMPLETED else reason(event)
                self.story = self.story._replace(is_over=True, failure=failure)
                return
            self.step = event

    def look(self, choices: Choices, camera: Camera) -> None:
        """Adds the latest event to the branch's `story`."""
        if (step := self.step) is None:
            return
        sampler = self.story.sampler or Sampler(self._loop, step)
        sample = sampler.sample(step, choices.row, choices.plotted)
        failures = step.failures
        self.story = Story(
            steps=sample.steps,
            history=extended(self.story.history, sample),
            sampler=sampler,
            shot=camera.shot(step, choices.row, choices.layer, side=0) if camera.can_draw else None,
            changes=tuple(step.parameter_changes),
            failure=_summary(failures) or self.story.failure,
            is_over=self.story.is_over or len(failures) == len(step.run),
        )

    def settings(self) -> dict[str, np.ndarray]:
        return {name: slider.value for name, slider in self.sliders.items()}

    def close(self) -> None:
        self._asked.put(0)
        self._thread.join()


def reason(error: Exception) -> str:
    """An error in one line. Our own messages need no class name."""
    is_ours = type(error).__module__.partition(".")[0] in PACKAGES
    words = [] if is_ours else [f"{type(error).__name__}:"]
    return " ".join([*words, str(error), *getattr(error, "__notes__", ())])


def _summary(failures: Mapping[int, str]) -> str:
    for run, why in failures.items():
        others = f" {len(failures) - 1} more failed too." if len(failures) > 1 else ""
        return f"Run {run} failed: {why}.{others} The plots leave out failed runs."
    return ""
