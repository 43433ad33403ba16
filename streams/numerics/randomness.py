"""A random stream for each run and stage."""

import operator
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from math import copysign, erfc, inf, pi, sqrt
from types import SimpleNamespace
from typing import Any

import numpy as np

from streams.fields import memory
from streams.numerics.vector_math import exp, log, sin
from streams.parts import Part
from streams.table import SMALL_TABLE

ONE = np.uint64(0x3FF << 52)  # the bits of 1.0
_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)
_LAYERS, _TAIL = 256, 3.6541528853610088  # Marsaglia and Tsang's (2000) ziggurat


def _layers() -> tuple[np.ndarray, np.ndarray]:
    """The widths and heights of boxes of equal area, stacked to cover exp(-x² / 2)."""
    heights = [0.0, exp(-(_TAIL**2) / 2)]
    area = _TAIL * heights[1] + sqrt(pi / 2) * erfc(_TAIL / sqrt(2))
    edges = [area / heights[1], _TAIL]
    while len(edges) < _LAYERS:
        heights.append(heights[-1] + area / edges[-1])
        edges.append(sqrt(-2 * log(heights[-1])))
    return np.array([*edges, 0]), np.array([*heights, 1])


_EDGES, _HEIGHTS = _layers()


def require(holds: bool, message: str) -> None:
    """Fails the run unless the condition holds. Compiled, it makes no branch."""
    if not holds:
        raise ValueError(message)


def whole(count: int) -> int:
    """Refuses a float, whether compiled or not."""
    return operator.index(count)


class Random(Part):
    """Doty-Humphrey's SFC64 generator, as in NumPy. Declare it as `random: Random = part()`.

    It needs no 64-bit multiplication or integer-to-float conversion, which AVX2 lacks.
    """

    a: np.uint64 = memory()
    b: np.uint64 = memory()
    c: np.uint64 = memory()
    count: np.uint64 = memory()

    def sized(self, sizes: Mapping[str, int]) -> Part:
        pairs = sizes.get("states", 1) * sizes.get("actions", 1)
        return _RunByRun() if pairs > SMALL_TABLE and type(self) is Random else self

    def bits(self) -> np.uint64:
        """64 random bits."""
        a, b, c = self.a, self.b, self.c
        drawn = a + b + self.count
        self.a = b ^ b >> np.uint64(11)
        self.b = c + (c << np.uint64(3))
        self.c = (c << np.uint64(24) | c >> np.uint64(40)) + drawn
        self.count = self.count + np.uint64(1)
        return drawn

    def uniform(self) -> float:
        """A number in [0, 1)."""
        return _fraction(self.bits())

    def integer(self, count: int) -> int:
        """One of 0, 1, ..., count - 1, each with probability 1 / count to within 2⁻³²."""
        require(whole(count) > 0, "random.integer needs a count of at least 1.")
        bits, size = self.bits(), np.uint64(count)
        drawn = (bits >> _HALF) * size >> _HALF if count <= 2**32 else _scaled(bits, size)
        return int(np.int64(drawn))  # compiled, int() alone would leave it unsigned

    def normal(self) -> float:
        """A draw from N(0, 1), by Box and Muller's method."""
        return sqrt(-2 * log(1 - self.uniform())) * sin(pi * (self.uniform() - 0.5))

    def gamma(self, shape: float) -> float:
        """A draw from the gamma distribution of scale 1 (Marsaglia and Tsang, 2000)."""
        if not 0 < shape < inf:
            require(False, "The shapes of random.gamma and random.beta must be finite and above 0.")
            return 1.0
        d = shape - 1 / 3 if shape >= 1 else shape + 2 / 3
        c = 1 / sqrt(9 * d)
        while True:
            y, u = c * self._ziggurat(), 1 - self.uniform()
            # Taylor's remainder for ln(1 + y) bounds the test, and nearly always settles it.
            if (1 - u) * min(1, 1 + y) > 0.75 * d * y**4:
                break
            if y > -1 and log(u) < d * (3 * log(1 + y) - y * (3 - y * (1.5 - y))):
                break
        drawn = d * (1 + y) ** 3
        return drawn if shape >= 1 else drawn * exp(log(1 - self.uniform()) / shape)

    def beta(self, a: float, b: float) -> float:
        """A draw from Beta(a, b)."""
        first = self.gamma(a)
        second = self.gamma(b)
        if 0 < first + second < inf:
            return first / (first + second)
        share = 1 / (1 + b / a)
        # Huge shapes leave no spread. With tiny ones, one draw dwarfs the other.
        return share if first else 1.0 * (self.uniform() < share)

    def _ziggurat(self) -> float:
        """N(0, 1) by rejection: quicker than `normal` where runs go one at a time anyway."""
        while True:
            bits = self.bits()
            layer = bits & np.uint64(_LAYERS - 1)
            x = (2 * _fraction(bits) - 1) * _EDGES[layer]
            if abs(x) < _EDGES[layer + np.uint64(1)]:
                return x
            if layer == 0:
                break
            low, high = _HEIGHTS[layer], _HEIGHTS[layer + np.uint64(1)]
            if low + (high - low) * self.uniform() < exp(-x * x / 2):
                return x
        while True:
            beyond = -log(1 - self.uniform()) / _TAIL
            if -2 * log(1 - self.uniform()) > beyond**2:
                return copysign(_TAIL + beyond, x)


class _RunByRun(Random):
    """For a graph with large tables of states and actions, whose runs mostly take turns."""

    def normal(self) -> float:
        return self._ziggurat()


def _scaled(bits: np.uint64, count: np.uint64) -> np.uint64:
    """The first 64 bits of the 128-bit product."""
    a, b, c, d = bits >> _HALF, bits & _LOW_HALF, count >> _HALF, count & _LOW_HALF
    middle = a * d + (b * d >> _HALF)
    return a * c + (middle >> _HALF) + (b * c + (middle & _LOW_HALF) >> _HALF)


def _fraction(bits: np.uint64) -> float:
    """The first 52 bits, as a number in [0, 1)."""
    return np.uint64(bits >> np.uint64(12) | ONE).view(np.float64) - 1


def stream_key(seed: int, name: str) -> np.ndarray:
    """Four words that depend on the seed and the name alone."""
    return np.frombuffer(sha256(f"{seed} {name}".encode()).digest(), "<u8")


def seeded(seed: int, name: str, runs: np.ndarray) -> dict[str, np.ndarray]:
    """The starting state of the stream called `name`, for each run id."""
    warm_up = _recent if len(runs) <= 4096 else _warmed_up
    return dict(warm_up(seed, name, runs.astype(np.uint64).tobytes()))


def _warmed_up(seed: int, name: str, ids: bytes) -> dict[str, np.ndarray]:
    a, b, c, _ = stream_key(seed, name)[:, None] ^ np.frombuffer(ids, np.uint64)
    state: Any = SimpleNamespace(a=a, b=b, c=c, count=np.ones_like(a))
    for _ in range(24):  # twice NumPy's warm-up, as neighbouring ids differ in few bits
        Random.bits(state)
    return vars(state)


_recent = lru_cache(64)(_warmed_up)
"""A small loop that is called again and again would spend much of its time warming up."""
