"""The stages that the engine adds to a graph to count its episodes and to end its runs.

A graph gets them only if it needs them, so other graphs pay nothing.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.fields import Role, memory, parameter, reads, writes
from streams.graph.binding import Binding
from streams.graph.feedback import ENDINGS
from streams.stage import Stage
from streams.step import Step
from streams.tap import Tap

EPISODE = "episode"
"""The field that counts a run's finished episodes."""
TALLY = "EpisodeTally.finished"
RUN_ENDED = "run_ended"
"""The flag that a stage sets during its run's last step."""
RUN_END = "run end"
LENGTH = f"{RUN_END}.length"
"""A run's number of steps once it has ended, and 0 until then."""


class EpisodeTally(Stage):
    """Counts episodes where nothing reads their number, as a loop that resumes may need it."""

    terminated: bool = reads(default=False)
    truncated: bool = reads(default=False)
    finished: int = memory()

    def step(self) -> None:
        self.finished += 1 if self.terminated or self.truncated else 0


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


def episode_stages(
    nodes: Sequence[Any], upstream: Step | None, episodes: int | None
) -> list[Stage]:
    """The stages that a graph needs at its end, to count its episodes and to end its runs."""
    bindings = [node for node in nodes if isinstance(node, Binding)]
    logs = [node for node in nodes if isinstance(node, Tap)]
    written = {s.key: b.part for b in bindings for s in b.slots() if s.role is Role.WRITES}
    read = {s.key for b in bindings for s in b.slots() if s.role is Role.READS}
    read.update(name for log in logs for name in log.fields or ())
    has_rx_operators = len(bindings) + len(logs) < len(nodes)
    if episodes and not (written.keys() & {*ENDINGS, EPISODE} or has_rx_operators):
        raise GraphError(
            f"episodes={episodes} would never be reached, as no stage writes terminated or "
            "truncated. Add a TimeLimit, or give steps= instead."
        )
    stages: list[Stage] = []
    if EPISODE not in written and EPISODE not in (upstream or ()):
        if episodes or EPISODE in read:
            stages.append(EpisodeCount())
        elif not upstream and any(isinstance(written.get(name), Stage) for name in ENDINGS):
            stages.append(EpisodeTally())
    if episodes:
        stages.append(RunEndAfterEpisodes(episodes=episodes, name=RUN_END))
    elif RUN_ENDED in written or (upstream and upstream._lengths() is not None):
        stages.append(RunEnd(name=RUN_END))
    return stages
