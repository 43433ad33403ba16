"""Memory is flat in the number of steps."""

import tracemalloc

import pytest
from reactivex import operators as ops

from scenarios.agent import curious_agent
from sinks import LogSteps
from streams import GraphError, Stage, Table, closed_loop, memory, run, writes
from streams.runtime import log_buffers


@pytest.mark.parametrize(
    ("extra", "steps"),
    [([], 5000), ([ops.map(lambda step: step.replace(bonus=1))], 500), ([LogSteps], 20_000)],
    ids=["fused", "python", "logged"],
)
def test_ten_times_the_steps_take_no_more_memory(extra, steps, tmp_path, monkeypatch):
    monkeypatch.setattr(log_buffers, "BLOCK_CELLS", 2**16)  # so the shorter run fills blocks too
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


def test_a_held_event_does_not_copy_a_large_private_table():
    class Large(Stage):
        count: int = writes()
        recent: float = memory()
        table: Table = memory(1_000_000)

        def step(self):
            self.count += 1
            self.recent = self.table[self.t] = self.count

    first, _, last = run(closed_loop(Large(), steps=3).pipe(ops.to_list()))
    assert (first.count, first["Large.recent"], last["Large.table"].sum()) == (1, 1, 6)
    with pytest.raises(GraphError, match="too large to be kept"):
        first["Large.table"]
