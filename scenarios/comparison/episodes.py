"""The measures that a comparison adds on a domain whose episodes end."""

from collections.abc import Sequence
from typing import Any

from components import TabularMDP
from scenarios.comparison.definition import Measure
from streams import Declared, Role, Stage, declarations, reads, writes

EPISODES = Measure("episodes", "episodes_ended", label="number of episodes")
LATE_EPISODE_STEPS = Measure(
    "late_episode_steps",
    "steps_ended",
    label="length of a late episode",
    best="low",
    late=0.2,
    per="episodes_ended",
)


class EpisodeCount(Stage):
    """Counts the episodes that have ended, and the steps that they took in all."""

    terminated: bool = reads(default=False)
    truncated: bool = reads(default=False)
    episodes_ended: int = writes()
    steps_ended: int = writes()
    latest_episode_steps: int = writes()
    """The length of the last episode to end, or of the present one if that is already longer."""

    def step(self) -> None:
        age = self.t + 1 - self.steps_ended
        self.latest_episode_steps = max(self.latest_episode_steps, age)
        if self.terminated or self.truncated:
            self.episodes_ended += 1
            self.steps_ended, self.latest_episode_steps = self.t + 1, age


def is_episodic(world: Sequence[Any]) -> bool:
    """Whether one of a domain's stages can end an episode."""
    for stage in (each for each in world if isinstance(each, Declared)):
        written = {n for n, field in declarations(stage).items() if field.role is Role.WRITES}
        if isinstance(stage, TabularMDP) and not stage.table.terminated.any():
            written.discard("terminated")
        if written & {"terminated", "truncated"}:
            return True
    return False
