"""A random stream for each run and stage."""

from hashlib import sha256
from math import cos, log, pi, sqrt
from types import SimpleNamespace
from typing import Any

import numpy as np

from streams.fields import memory
from streams.parts import Part

ONE = np.uint64(0x3FF << 52)  # the bits of 1.0


class Random(Part):
    """Doty-Humphrey's SFC64 generator, as in NumPy. Declare it as `random: Random = part()`.

    It needs no 64-bit multiplication or integer-to-float conversion, which AVX2 lacks.
    """

    a: np.uint64 = memory()
    b: np.uint64 = memory()
    c: np.uint64 = memory()
    count: np.uint64 = memory()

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
        return np.uint64(self.bits() >> np.uint64(12) | ONE).view(np.float64) - 1

    def integer(self, count: int) -> int:
        """One of 0, 1, ..., count - 1, each with probability 1 / count to within 2⁻³²."""
        return int((self.bits() >> np.uint64(32)) * np.uint64(count) >> np.uint64(32))

    def normal(self) -> float:
        """A draw from N(0, 1), by Box and Muller's method."""
        return sqrt(-2 * log(1 - self.uniform())) * cos(2 * pi * self.uniform())


def stream_key(seed: int, name: str) -> np.ndarray:
    """Four words that depend on the seed and the name alone."""
    return np.frombuffer(sha256(f"{seed} {name}".encode()).digest(), "<u8")


def seeded(seed: int, name: str, runs: np.ndarray) -> dict[str, np.ndarray]:
    """The starting state of the stream called `name`, for each run id."""
    a, b, c, _ = stream_key(seed, name)[:, None] ^ runs.astype(np.uint64)
    state: Any = SimpleNamespace(a=a, b=b, c=c, count=np.ones_like(a))
    for _ in range(24):  # twice NumPy's warm-up, as neighbouring ids differ in few bits
        Random.bits(state)
    return vars(state)
