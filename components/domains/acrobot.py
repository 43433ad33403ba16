"""A two-link pendulum with a motor at its middle joint."""

from math import cos, floor, pi, sin

from streams import Random, Stage, Table, part, reads, size, writes

GRAVITY, SECONDS = 9.8, 0.2
FASTEST = (4 * pi, 9 * pi)
Joints = tuple[float, float, float, float]


class Acrobot(Stage):
    """Two hanging links that must swing their tip high. Every step but the last pays -1.

        the episode ends when -cos θ₁ - cos(θ₁ + θ₂) > 1

    Sutton, 1996. The actions put a torque of -1, 0 or 1 on the joint between the links. The field
    `next_joints` holds the angles θ₁ and θ₂ and their velocities. The observation is the cosine and
    sine of each angle, and then the velocities. It is Gymnasium's `Acrobot-v1`, without the limit
    of 500 steps, which `TimeLimit` can add.
    """

    low = (-1.0, -1.0, -1.0, -1.0, -FASTEST[0], -FASTEST[1])
    high = (1.0, 1.0, 1.0, 1.0, *FASTEST)
    limits = low, high

    actions: int = size(3)
    joints: Table = reads(4)
    action: int = reads()
    next_joints: Table = writes(4)
    next_observation: Table = writes(6)
    reward: float = writes()
    terminated: bool = writes()
    random: Random = part()

    def reset(self) -> None:
        for dimension in range(4):
            self.next_joints[dimension] = 0.2 * self.random.uniform() - 0.1
        self.observe()

    def step(self) -> None:
        now = (self.joints[0], self.joints[1], self.joints[2], self.joints[3])
        following = _runge_kutta(now, self.action - 1.0)
        for link in range(2):
            angle, spin = following[link], following[2 + link]
            self.next_joints[link] = angle - 2 * pi * floor(angle / (2 * pi) + 0.5)
            self.next_joints[2 + link] = min(max(spin, -FASTEST[link]), FASTEST[link])
        self.observe()
        upper, lower = self.next_joints[0], self.next_joints[1]
        self.terminated = -cos(upper) - cos(upper + lower) > 1
        self.reward = 0.0 if self.terminated else -1.0

    def observe(self) -> None:
        for link in range(2):
            self.next_observation[2 * link] = cos(self.next_joints[link])
            self.next_observation[2 * link + 1] = sin(self.next_joints[link])
            self.next_observation[4 + link] = self.next_joints[2 + link]


def _rates(joints: Joints, torque: float) -> Joints:
    """The equations of motion, for links whose mass, length and moment of inertia are all 1."""
    upper, lower, upper_spin, lower_spin = joints
    inertia, coupling = 3.5 + cos(lower), 1.25 + 0.5 * cos(lower)
    lower_pull = 0.5 * GRAVITY * sin(upper + lower)
    swirl = sin(lower) * lower_spin * (0.5 * lower_spin + upper_spin)
    upper_pull = 1.5 * GRAVITY * sin(upper) + lower_pull - swirl
    drive = torque + coupling / inertia * upper_pull - 0.5 * upper_spin**2 * sin(lower) - lower_pull
    lower_turning = drive / (1.25 - coupling**2 / inertia)
    upper_turning = -(coupling * lower_turning + upper_pull) / inertia
    return upper_spin, lower_spin, upper_turning, lower_turning


def _runge_kutta(joints: Joints, torque: float) -> Joints:
    """The joints one step later, by the classical method of the fourth order."""
    first = _rates(joints, torque)
    second = _rates(_moved(joints, first, SECONDS / 2), torque)
    third = _rates(_moved(joints, second, SECONDS / 2), torque)
    fourth = _rates(_moved(joints, third, SECONDS), torque)
    joints = _moved(_moved(joints, first, SECONDS / 6), second, SECONDS / 3)
    return _moved(_moved(joints, third, SECONDS / 3), fourth, SECONDS / 6)


def _moved(joints: Joints, rates: Joints, seconds: float) -> Joints:
    return (
        joints[0] + seconds * rates[0],
        joints[1] + seconds * rates[1],
        joints[2] + seconds * rates[2],
        joints[3] + seconds * rates[3],
    )
