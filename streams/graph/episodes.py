"""The stages that the engine adds to a graph to count its episodes and to end its runs.

A graph gets them only if it needs them, so other graphs pay nothing.
"""

import numpy as np

from streams.fields import memory, parameter, reads, writes
from streams.stage import Stage
from streams.step import Step

EPISODE = "episode"
"""The field that counts a run's finished episodes."""
RUN_ENDED = "run_ended"
"""The flag that a stage sets during its run's last step."""
RUN_END = "run end"
LENGTH = f"{RUN_END}.length"
"""A run's number of steps once it has ended, and 0 until then."""


class EpisodeCount(Stage):
    """Counts episodes. It stands last in the loop, so other stages see the count before a step."""

    terminated: bool = reads(default=False)
    truncated: bool = reads(default=False)
    episode: int = writes()
    before: int = memory()

    def step(self) -> None:
        self.before = self.episode
        self.episode += 1 if self.terminated or self.truncated else 0


def during_step(event: Step, name: str) -> np.ndarray:
    """The event's field, as a stage in the loop would have read it during that step."""
    if name == EPISODE and "EpisodeCount.before" in event:
        return event["EpisodeCount.before"]
    return event[name]


class RunEnd(Stage):
    """Ends a run at the end of a step. No stage is called for a run whose `length` is set."""

    run_ended: bool = reads(default=False)
    length: int = memory()

    def step(self) -> None:
        self.length = self.t + 1 if self.run_ended else 0


class RunEndAfterEpisodes(RunEnd):
    """Also ends a run when it has finished its `episodes`."""

    episodes: int = parameter(low=1)
    episode: int = reads()

    def step(self) -> None:
        self.length = self.t + 1 if self.run_ended or self.episode >= self.episodes else 0
