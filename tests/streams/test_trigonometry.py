import math

import numpy as np
import pytest

from streams import RunError, Stage, closed_loop, library_sin, parameter, run, writes

RANDOM = np.random.default_rng(0)
QUARTERS = np.rint(2.0 ** RANDOM.uniform(0, 42, 2000)) * (math.pi / 2)
ANGLES = RANDOM.permutation(
    [
        *(0.0, -0.0, 1e-300, 2.0**40, np.nextafter(2.0**40, math.inf), 1e22, 1.7e308),
        6381956970095103 * 2.0**797,  # no float is nearer to a multiple of π/2
        *RANDOM.uniform(-10, 10, 3000),
        *QUARTERS,
        *-np.nextafter(QUARTERS, 0),
        *10 ** RANDOM.uniform(-20, 14, 2000),
        *-(10 ** RANDOM.uniform(14, 308, 300)),
    ]
)


class Turned(Stage):
    angle: float = parameter(0.0)
    sin: float = writes()
    cos: float = writes()
    numpy_cos: float = writes()

    def step(self):
        angle = self.angle
        self.sin, self.cos, self.numpy_cos = math.sin(angle), math.cos(angle), np.cos(angle)


class Upright(Stage):
    angle: float = parameter(0.0)
    upright: bool = writes()

    def step(self):
        self.upright = math.cos(10 * self.angle) > 0


class Exact(Stage):
    angle: float = parameter(0.0)
    sin: float = writes()

    def step(self):
        self.sin = library_sin(self.angle)


def test_sin_and_cos_are_within_an_ulp_of_pythons_over_the_whole_range():
    loop = closed_loop(Turned(angle=ANGLES), steps=1, workers=1)
    assert loop.is_vectorised()
    last = run(loop)
    for ours, function in (last.sin, math.sin), (last.cos, math.cos), (last.numpy_cos, math.cos):
        theirs = np.array([*map(function, ANGLES)])
        assert (abs(ours - theirs) <= np.spacing(abs(theirs))).all()
        assert (np.signbit(ours) == np.signbit(theirs)).all()


def test_an_angle_gives_the_same_bits_alone_and_beside_huge_ones():
    wide, alone = (run(closed_loop(Turned(angle=ANGLES), steps=1, tile=n)) for n in (80, 1))
    assert wide.sin.tobytes() == alone.sin.tobytes()
    assert wide.cos.tobytes() == alone.cos.tobytes()


def test_an_infinite_angle_fails_its_run():
    with pytest.raises(RunError, match="outside its domain") as raised:
        run(closed_loop(Upright(angle=[1.0, 1e308, 2.0, 3.0]), steps=1))
    assert list(raised.value.failures) == [1]


def test_the_librarys_sine_is_pythons_to_the_last_digit():
    last = run(closed_loop(Exact(angle=ANGLES), steps=1, tile=1))
    assert last.sin.tolist() == [*map(math.sin, ANGLES)]
