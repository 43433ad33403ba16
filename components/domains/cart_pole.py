"""A pole balanced on a cart."""

from math import cos, radians, sin

from streams import Random, Stage, Table, part, reads, size, writes

GRAVITY, FORCE, SECONDS = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_LENGTH = 0.1, 1.1, 0.5
TRACK, TILT = 2.4, radians(12)


class CartPole(Stage):
    """A cart that keeps a pole upright by pushing left or right. Every step pays 1.

        the episode ends when |x| > 2.4 or |θ| > 12°

    Barto, Sutton and Anderson, 1983. The observation is the cart's position x and velocity, and the
    pole's angle θ and angular velocity. It is Gymnasium's `CartPole-v1`, without the limit of 500
    steps, which `TimeLimit` can add. The velocities are not clipped, so `low` and `high` give the
    range in which they usually stay.
    """

    low, high = (-TRACK, -3.0, -TILT, -3.5), (TRACK, 3.0, TILT, 3.5)
    limits = (-2 * TRACK, -20.0, -2 * TILT, -20.0), (2 * TRACK, 20.0, 2 * TILT, 20.0)

    actions: int = size(2)
    observation: Table = reads(4)
    action: int = reads()
    next_observation: Table = writes(4)
    reward: float = writes()
    terminated: bool = writes()
    random: Random = part()

    def reset(self) -> None:
        for dimension in range(4):
            self.next_observation[dimension] = 0.1 * self.random.uniform() - 0.05

    def step(self) -> None:
        position, velocity = self.observation[0], self.observation[1]
        angle, spin = self.observation[2], self.observation[3]
        sine, cosine = sin(angle), cos(angle)
        force = FORCE if self.action == 1 else -FORCE
        push = (force + POLE_MASS * HALF_LENGTH * spin**2 * sine) / TOTAL_MASS
        inertia = HALF_LENGTH * (4 / 3 - POLE_MASS * cosine**2 / TOTAL_MASS)
        turning = (GRAVITY * sine - cosine * push) / inertia
        acceleration = push - POLE_MASS * HALF_LENGTH * turning * cosine / TOTAL_MASS

        following = self.next_observation
        following[0] = position + SECONDS * velocity
        following[1] = velocity + SECONDS * acceleration
        following[2], following[3] = angle + SECONDS * spin, spin + SECONDS * turning
        self.reward = 1.0
        self.terminated = abs(following[0]) > TRACK or abs(following[2]) > TILT
