"""White, Modayil and Sutton's curious robot (2014), as a graph."""

import numpy as np
from numpy.typing import ArrayLike

from components import GVF, UDE, Horde, PenRobot, TileCoder
from streams import (
    Random,
    Stage,
    Table,
    closed_loop,
    memory,
    option,
    parameter,
    part,
    reads,
    run,
    writes,
)

POLICIES, TIMESCALES = ("driving forward", "turning"), (0.0, 0.5, 0.8)
QUESTIONS = [
    (action, gamma, sensor)
    for action in range(len(POLICIES))
    for gamma in TIMESCALES
    for sensor in PenRobot.sensors
]
"""The target policy's action, the continuation and the cumulant of each prediction, in order."""
THRESHOLD = 1.0


class FollowSurprise(Stage):
    """Wanders, until a prediction's surprise passes the `threshold`; then follows its policy.

    It follows that policy for `commitment` steps, on a share `focus` of them. While it wanders, it
    repeats its last action on half of the steps. Any other action is chosen at random.
    """

    threshold: float = parameter(THRESHOLD, low=0)
    curious_from: float = parameter(0.0, low=0)
    commitment: int = option(50, low=1)
    focus: float = parameter(0.9, low=0, below=1)
    curiosities: Table = reads(len(QUESTIONS))
    next_action: int = writes()
    next_probability: float = writes()
    is_curious: bool = writes()
    favourite: int = memory()
    steps_left: int = memory()
    random: Random = part()

    def reset(self) -> None:
        self.choose(0.0)

    def step(self) -> None:
        self.steps_left = max(self.steps_left - 1, 0)
        if self.steps_left == 0:
            self.favourite, highest = self.next_action, self.threshold
            for k in range(len(self.curiosities)):
                if self.curiosities[k] > highest and self.t >= self.curious_from:
                    highest, self.steps_left = self.curiosities[k], self.commitment
                    self.favourite = k * len(POLICIES) // len(self.curiosities)
        self.is_curious = self.steps_left > 0
        self.choose(self.focus if self.is_curious else 0.5)

    def choose(self, loyalty: float) -> None:
        is_loyal = self.random.uniform() < loyalty
        self.next_action = self.favourite if is_loyal else self.random.integer(len(POLICIES))
        by_chance = (1 - loyalty) / len(POLICIES)
        self.next_probability = by_chance + loyalty * (self.next_action == self.favourite)


def curious_robot(
    *,
    loaded_at: ArrayLike,
    alpha: ArrayLike = 0.02,
    lambda_: ArrayLike = 0.4,
    beta_0: ArrayLike = 0.03,
    threshold: ArrayLike = THRESHOLD,
) -> list[Stage]:
    """The stages in timestep order. `alpha` is shared among the active features.

    As in the paper, the robot first learns by wandering: it ignores surprise until `loaded_at` / 2.
    """
    # The features leave the current out, so the load shows only in the errors.
    groups, tilings = [[], [0], [1], [2], [3], [4], [0, 1], [2, 3]], 4
    step_size = np.asarray(alpha) / (len(groups) * tilings)
    gvfs = [GVF("next_observation", TIMESCALES, policy=action) for action in range(len(POLICIES))]
    return [
        PenRobot(loaded_at=loaded_at),
        TileCoder(tilings, tiles=6, groups=groups),
        Horde(gvfs, alpha=step_size, beta=step_size / 10, lambda_=lambda_),
        UDE(beta_0=beta_0, reading="white"),
        FollowSurprise(threshold=threshold, curious_from=np.divide(loaded_at, 2)),
    ]


class Rollout(Stage):
    """Always takes one action, and adds up each sensor's return at each timescale."""

    always: int = parameter(0, low=0)
    next_observation: Table = reads(len(PenRobot.sensors))
    next_action: int = writes()
    returns: Table = writes(len(TIMESCALES), len(PenRobot.sensors))

    def reset(self) -> None:
        self.next_action = self.always

    def step(self) -> None:
        for row, gamma in enumerate(TIMESCALES):
            for sensor, reading in enumerate(self.next_observation):
                self.returns[row, sensor] += gamma ** float(self.t) * reading


def true_returns(poses: np.ndarray, is_loaded: np.ndarray) -> np.ndarray:
    """The answer to each of the `QUESTIONS` in each pose, from copies of the robot without noise.

    A pose is a row of x, y and heading. Each copy follows one target policy for 100 steps.
    """
    x, y, heading, loaded = np.column_stack([poses, is_loaded]).repeat(len(POLICIES), axis=0).T
    robot = PenRobot(
        start_x=x, start_y=y, start_heading=heading, loaded_at=1e18 * (1 - loaded), noise=0
    )
    actions = np.tile(range(len(POLICIES)), len(poses))
    last = run(closed_loop(robot, Rollout(always=actions), steps=100, workers=1))
    return last.returns.reshape(len(poses), -1)
