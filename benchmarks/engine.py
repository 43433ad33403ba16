"""The paper's agent, against C, JAX and plain Python."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from reactivex import operators as ops

from benchmarks import measuring, plain_agent
from benchmarks.measuring import Row, one_core, python, seconds
from scenarios.agent import curious_agent
from streams import Stage, Table, memory, option, reads

RUNS, STEPS = 5600, 20_000


class Unrelated(Stage):
    """Keeps a table that the agent does not use."""

    cells: int = option(17)
    reward: float = reads()
    table: Table = memory("cells")

    def step(self) -> None:
        self.table[self.t % self.cells] += self.reward


def centre(runs: int) -> dict[str, Any]:
    """The centre of the design, with a value for each run, as a study gives it."""
    defaults = curious_agent.__kwdefaults__ or {}
    return {name: np.full(runs, value) for name, value in defaults.items() if name != "ude"}


def nanoseconds(stages: list[Any], runs: int, steps: int, workers: int = 1) -> float:
    return measuring.nanoseconds(*stages, runs=runs, steps=steps, workers=workers, repeats=7)


def c_nanoseconds() -> float:
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "agent"), Path(__file__).with_name("c_agent.c")
        subprocess.run(["cc", "-O3", "-march=native", source, "-lm", "-o", program], check=True)
        return min(float(subprocess.check_output(program).split()[0]) for _ in range(7))


def measure() -> Iterator[Row]:
    many, one, unit = curious_agent(**centre(RUNS)), curious_agent(), "ns per agent-step"
    wide = llvm.get_host_cpu_features().get("avx512f")
    with one_core():
        c, jax = c_nanoseconds(), float(python("-m", "benchmarks.jax_agent"))
        plain = seconds(lambda: plain_agent.simulate(STEPS)) / STEPS * 1e9
        same = nanoseconds(many[:-1], RUNS, STEPS)  # the baselines keep no RMS error
        fused = nanoseconds(many, RUNS, STEPS)
        yield Row("5,600 runs, one core", same, c, unit, "C", at_most=1.25)
        yield Row("5,600 runs, one core", same, jax, unit, "JAX", speedup=4 if wide else 2.5)
        yield Row("The same with `RMSError`, as `cci` runs it", fused, c, unit, "C")
        yield Row("33 runs", nanoseconds(curious_agent(**centre(33)), 33, 10 * STEPS), c, unit, "C")
        yield Row("One run", nanoseconds(one[:-1], 1, 100 * STEPS), c, unit, "C")
        for cells in (17, 1000):
            beside = nanoseconds([*many, Unrelated(cells=cells)], RUNS, STEPS)
            what = f"5,600 runs, with an unrelated table of {cells:,} cells"
            yield Row(what, beside, fused, unit, "without", at_most=1.5)
        # A schedule that stays near the centre's 0.5 leaves the agent's own work the same.
        annealed = curious_agent(**centre(RUNS) | {"epsilon": lambda t: 0.5 / (1 + t / 1e9)})
        scheduled = nanoseconds(annealed, RUNS, STEPS)
        yield Row("5,600 runs, scheduled ε", scheduled, fused, unit, "constant", at_most=1.15)
        for name, operator in {
            "`do_action`": ops.do_action(lambda step: step.reward),
            "`map` with `replace`": ops.map(lambda step: step.replace(reward=2 * step.reward)),
        }.items():
            alone = nanoseconds([*one[:2], operator, *one[2:]], 1, STEPS)
            yield Row(f"{name} in the loop, one run", alone, plain, unit, "plain Python")
            batch = nanoseconds([*many[:2], operator, *many[2:]], RUNS, STEPS // 10)
            yield Row(f"{name} in the loop, 5,600 runs", batch, fused, unit, "fused", at_most=4)
    both = nanoseconds(many, RUNS, STEPS, workers=2)
    yield Row("5,600 runs, two cores", both, fused, unit, "one core", speedup=1.8)
