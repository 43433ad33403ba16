"""An underpowered car in a valley."""

from math import cos

from streams import Random, Stage, Table, part, reads, size, writes


class MountainCar(Stage):
    """A car that must back up one hill to climb the other. Every step pays -1.

        v' = v + 0.001 (a - 1) - 0.0025 cos(3x);  x' = x + v'

    Moore, 1990; Sutton and Barto, 2018, section 10.1. The observation is the position x and the
    velocity v. The actions push left, not at all, and right. An episode ends at x ≥ 0.5. It is
    Gymnasium's `MountainCar-v0`, without the limit of 200 steps, which `TimeLimit` can add.
    """

    low, high = (-1.2, -0.07), (0.5, 0.07)
    limits = low, (0.6, 0.07)  # the last step of an episode may pass the goal

    actions: int = size(3)
    observation: Table = reads(2)
    action: int = reads()
    next_observation: Table = writes(2)
    reward: float = writes()
    terminated: bool = writes()
    random: Random = part()

    def reset(self) -> None:
        self.next_observation[0] = -0.6 + 0.2 * self.random.uniform()
        self.next_observation[1] = 0.0

    def step(self) -> None:
        position, velocity = self.observation[0], self.observation[1]
        velocity += 0.001 * (self.action - 1) - 0.0025 * cos(3 * position)
        velocity = min(max(velocity, -0.07), 0.07)
        position = min(max(position + velocity, -1.2), 0.6)
        if position == -1.2:  # the wall on the left stops the car
            velocity = max(velocity, 0.0)
        self.next_observation[0], self.next_observation[1] = position, velocity
        self.reward = -1.0
        self.terminated = position >= 0.5 and velocity >= 0
