"""Draws the car, the cart and the acrobot from their observations."""

from math import atan2, cos, sin
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from components.domains.acrobot import Acrobot
from components.domains.cart_pole import HALF_LENGTH, TRACK, CartPole
from components.domains.mountain_car import MountainCar
from components.rendering.cells import AGENT, COLOURS

WIDTH, HEIGHT = 384, 256
Point = tuple[float, float]


class Sketch:
    """A picture that shows x from `left` to `right`, and y from `bottom` to `top`."""

    def __init__(self, left: float, right: float, bottom: float, top: float) -> None:
        self.image = Image.new("RGB", (WIDTH, HEIGHT), COLOURS["."])
        self._pen, self._corner = ImageDraw.Draw(self.image), np.array([left, top])
        self._scale = np.array([WIDTH / (right - left), HEIGHT / (bottom - top)])

    def _pixel(self, point: Point) -> Point:
        return tuple((point - self._corner) * self._scale)

    def line(self, points: list[Point], symbol: str, width: int) -> None:
        self._pen.line([*map(self._pixel, points)], COLOURS[symbol], width, "curve")

    def dot(self, point: Point, symbol: str, radius: int) -> None:
        self._pen.circle(self._pixel(point), radius, COLOURS[symbol])


def _mountain_car(position: float, velocity: float) -> Sketch:
    sketch = Sketch(-1.25, 0.65, -1.3, 1.6)
    sketch.line([(x, sin(3 * x)) for x in np.linspace(-1.2, 0.6, 40)], "#", 3)
    sketch.line([(0.5, sin(1.5)), (0.5, sin(1.5) + 0.4)], "G", 5)
    sketch.dot((position, sin(3 * position)), AGENT, 10)
    return sketch


def _cart_pole(position: float, velocity: float, angle: float, spin: float) -> Sketch:
    sketch, pole = Sketch(-2.7, 2.7, -1.2, 2.4), 2 * HALF_LENGTH
    sketch.line([(-TRACK, 0), (TRACK, 0)], "#", 2)
    sketch.line([(position - 0.3, 0), (position + 0.3, 0)], "#", 20)
    sketch.line([(position, 0), (position + pole * sin(angle), pole * cos(angle))], AGENT, 7)
    return sketch


def _acrobot(cos_1: float, sin_1: float, cos_2: float, sin_2: float, *spins: float) -> Sketch:
    sketch, lower = Sketch(-3.3, 3.3, -2.2, 2.2), atan2(sin_1, cos_1) + atan2(sin_2, cos_2)
    joints = [(0.0, 0.0), (sin_1, -cos_1), (sin_1 + sin(lower), -cos_1 - cos(lower))]
    sketch.line([(-3, 1), (3, 1)], "G", 2)
    sketch.line(joints, AGENT, 9)
    for joint in joints[:2]:
        sketch.dot(joint, "#", 6)
    return sketch


SKETCHES: dict[type, Any] = {MountainCar: _mountain_car, CartPole: _cart_pole, Acrobot: _acrobot}


def machine(domain: Any, observation: np.ndarray) -> np.ndarray | None:
    """The picture of the domain, if it is one of these three."""
    for kind, sketch in SKETCHES.items():
        if isinstance(domain, kind):
            return np.array(sketch(*observation).image)
    return None
