"""A simulated robot with a few noisy sensors."""

from math import cos, pi, sin

from streams import Random, Stage, Table, memory, parameter, part, reads, size, writes

FORWARD, TURN = 0, 1
RADIUS, STRIDE, ANGLE = 0.1, 0.04, 0.3


class PenRobot(Stage):
    """A round robot in a square pen of side 1. Action 0 drives forward, and action 1 turns left.

        next_observation = (front, left, back, right, bump, current) + noise

    After White, Modayil and Sutton, 2014. The first four sensors give the distance to the wall in
    their direction, `bump` is 1 when a wall stops the robot, and `current` is what its motors draw.
    From step `loaded_at` on, the robot carries a load, and turning draws twice the current.
    """

    sensors = "front", "left", "back", "right", "bump", "current"
    low, high = (0.0,) * 6, (1.2, 1.2, 1.2, 1.2, 1.0, 1.2)

    loaded_at: float = parameter(1e18, low=0)
    noise: float = parameter(0.02, low=0)
    start_x: float = parameter(0.5, low=RADIUS, high=1 - RADIUS)
    start_y: float = parameter(0.5, low=RADIUS, high=1 - RADIUS)
    start_heading: float = parameter(0.0)
    actions: int = size(2)
    action: int = reads()
    next_observation: Table = writes(6)
    x: float = memory()
    y: float = memory()
    heading: float = memory()
    random: Random = part()

    def reset(self) -> None:
        self.x, self.y, self.heading = self.start_x, self.start_y, self.start_heading
        self.sense(False, 0.0)

    def step(self) -> None:
        if self.action == TURN:
            self.heading += ANGLE
            self.sense(False, 0.8 if self.t >= self.loaded_at else 0.4)
            return
        x, y = self.x + STRIDE * cos(self.heading), self.y + STRIDE * sin(self.heading)
        bumps = min(x, y) < RADIUS or max(x, y) > 1 - RADIUS
        if not bumps:
            self.x, self.y = x, y
        self.sense(bumps, 0.6 if bumps else 0.3)

    def sense(self, bumps: bool, current: float) -> None:
        for side in range(4):
            angle = self.heading + side * pi / 2
            distance = min(_to_wall(self.x, cos(angle)), _to_wall(self.y, sin(angle)))
            self.next_observation[side] = distance + self.noise * self.random.normal()
        self.next_observation[4] = 1.0 if bumps else 0.0
        self.next_observation[5] = current + self.noise * self.random.normal()


def _to_wall(position: float, direction: float) -> float:
    """How far a ray goes before one of its coordinates reaches 0 or 1."""
    return (1 - position if direction > 0 else position) / max(abs(direction), 1e-9)
