"""Tile-coded Sarsa(λ) on Mountain Car, from stock stages, against C and JAX."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import process_time
from timeit import repeat

from benchmarks.measuring import Row, one_core, python
from components import EpsilonGreedy, MountainCar, Sarsa, TileCoder
from streams import closed_loop, run


def c_nanoseconds() -> float:
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "car"), Path(__file__).with_name("mountain_car.c")
        flags = "-O3", "-march=native", "-ffast-math"
        subprocess.run(["cc", *flags, source, "-lm", "-o", program], check=True)
        return min(float(subprocess.check_output(program).split()[0]) for _ in range(5))


def nanoseconds(runs: int, steps: int) -> float:
    """In processor time, as the two baselines measure themselves."""
    learner = Sarsa(reward="reward", alpha=0.5 / 8, gamma=1, lambda_=0.9)
    graph = MountainCar(), TileCoder(), EpsilonGreedy(epsilon=0.01), learner
    loop = closed_loop(*graph, runs=runs, steps=steps, workers=1)
    times = repeat(lambda: run(loop), timer=process_time, number=1, repeat=5)
    return min(times) / runs / steps * 1e9


def measure() -> Iterator[Row]:
    unit = "ns per agent-step"
    with one_core():
        c, jax = c_nanoseconds(), float(python("-m", "benchmarks.jax_mountain_car").split()[0])
        many = nanoseconds(32, 100_000)
        yield Row("Mountain Car, 32 runs", many, c, unit, "C", at_most=3)
        yield Row("Mountain Car, 32 runs", many, jax, unit, "JAX", speedup=5)
        yield Row("Mountain Car, one run", nanoseconds(1, 10**6), c, unit, "C")
