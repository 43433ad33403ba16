import numpy as np
import pytest

from components import EpsilonGreedy, GridWorld, Sarsa
from scenarios.agent import curious_agent
from sinks import LogFrame, Return
from streams import Stage, Table, closed_loop, memory, option, parameter, reads, run, writes
from streams.compiler import native
from streams.compiler.kernel import Kernel
from streams.graph.faults import Faults


class Ring(Stage):
    """Writes a large table, whose contents are known."""

    cells: int = option(17)
    gain: float = parameter(1.0)
    ring: Table = writes("cells", initial=0.5)

    def step(self):
        self.ring[self.t % self.cells] += self.gain * self.t


class Reader(Stage):
    """Only reads large tables, one of which nobody writes."""

    reach: int = parameter(0)
    ring: Table = reads(17)
    absent: Table = reads(20, default=np.arange(20.0))
    seen: float = writes()

    def step(self):
        self.seen += self.ring[self.reach] + self.absent[self.t % 20]


@pytest.mark.parametrize("tile", [1, 3, 8])
def test_large_tables_are_written_read_and_logged_for_the_right_run(tile):
    gains, reaches = np.arange(1.0, 12), np.arange(11)
    log = LogFrame(fields=["ring"], runs=[2, 9])
    stages = Ring(gain=gains), Reader(reach=reaches), log
    last = run(closed_loop(*stages, steps=40, tile=tile, workers=2))
    ring, seen, history = np.full((11, 17), 0.5), np.zeros(11), []
    for t in range(40):
        ring[:, t % 17] += gains * t
        seen += ring[range(11), reaches] + t % 20
        history += [ring[2].copy(), ring[9].copy()]
    assert (last.ring == ring).all()
    assert (last.seen == seen).all()
    assert (log.frame.drop(columns=["run", "t"]).to_numpy() == history).all()


def test_a_bad_index_into_a_large_table_fails_only_its_run_and_alike_in_every_tile():
    stages = Ring(), Reader(reach=[0, 17, 3, -1, 16, 2**40, 5, 6])
    alone, wide = (run(closed_loop(*stages, steps=9, tile=n, on_failure="flag")) for n in (1, 8))
    assert list(wide.failures) == [1, 3, 5]
    assert wide.failures == alone.failures
    assert wide.seen.tobytes() == alone.seen.tobytes()


def test_a_tabular_agent_is_the_same_alone_and_taking_turns():
    grid = GridWorld(["S....", ".....", "....G"])
    stages = grid, EpsilonGreedy(), Sarsa(reward="reward", lambda_=0.8), Return()
    loop = closed_loop(*stages, runs=30, steps=3000, workers=1, tile=16)
    batch, alone = run(loop), run(closed_loop(*stages, runs=[27], steps=3000))
    assert alone["return"] > 10
    assert batch.values[27].tobytes() == alone.values.tobytes()


def test_an_unrelated_large_table_leaves_the_papers_agent_on_vectors():
    loop = closed_loop(*curious_agent(), Ring(cells=1000), runs=480, workers=1)
    stages = [stage for _, stage in loop.wiring.bindings()]
    module = native.optimised(Kernel(stages, loop.layout, Faults()), ["advance"])
    assert "fdiv <" in str(module)  # only UDE divides


class Wide(Stage):
    cells: int = option(1)
    table: Table = memory("cells")

    def step(self):
        self.table[0] += 1


@pytest.mark.parametrize("cells", [17, 1000, 10**6])
@pytest.mark.parametrize("workers", [1, 2, 8])
def test_large_tables_get_few_spare_lanes_and_huge_ones_none(cells, workers):
    for runs in range(1, 100):
        layout = closed_loop(Wide(cells=cells), runs=runs, workers=workers).layout
        lanes = -(-layout.tiles // workers) * layout.width
        assert lanes <= 1.25 * -(-runs // workers)
        assert layout.width == 1 or (runs > 3 and cells < 10**6)
