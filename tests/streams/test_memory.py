"""Memory is flat in the number of steps."""

import tracemalloc

import pytest
from reactivex import operators as ops

from scenarios.agent import curious_agent
from sinks import LogSteps
from streams import closed_loop, run


@pytest.mark.parametrize(
    ("extra", "steps"),
    [([], 5000), ([ops.map(lambda step: step.replace(bonus=1))], 500), ([LogSteps], 60_000)],
    ids=["fused", "python", "logged"],
)
def test_ten_times_the_steps_take_no_more_memory(extra, steps, tmp_path):
    extra = [
        each(tmp_path / "log", every=10, runs=[0]) if each is LogSteps else each for each in extra
    ]

    def peak(steps):
        tracemalloc.start()
        run(closed_loop(*curious_agent(), *extra, runs=20, steps=steps))
        _, largest = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return largest

    peak(1)
    assert peak(10 * steps) < 1.2 * peak(steps)
