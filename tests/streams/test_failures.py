"""Nothing is silently wrong."""

import numpy as np
import pytest

from streams import RunError, Stage, Table, closed_loop, memory, option, parameter, run, writes


class Poke(Stage):
    cells: int = option(3)
    index: int = parameter(0)
    table: Table = writes("cells")

    def step(self):
        self.table[self.index if self.t == 5 else 1] += 1


class Grow(Stage):
    rate: float = parameter(1)
    level: float = writes(initial=1)

    def step(self):
        self.level *= self.rate


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("cells", [3, 100])
def test_a_bad_index_fails_its_own_run_and_touches_no_other(cells, debug):
    stage = Poke(cells=cells, index=[1, -1, 1, cells, 2**40, 1])
    last = run(closed_loop(stage, steps=9, on_failure="flag", debug=debug))
    assert last.failures == dict.fromkeys([1, 3, 4], "Poke indexed outside a table at step 5")
    assert (last.table[[0, 2, 5]] == 9 * np.eye(cells)[1]).all()


@pytest.mark.parametrize("debug", [False, True])
def test_divergence_is_reported_by_id_and_settings(debug):
    loop = closed_loop(Grow(rate=[1, 1e100, 1, 1e200]), runs=[7, 8, 9, 10], steps=9, debug=debug)
    with pytest.raises(
        RunError, match=r"Run 10 failed: level from Grow .* step 1\. .*rate=1e\+200"
    ):
        run(loop)


def test_divergence_in_private_memory_is_found_too():
    class Hidden(Stage):
        rate: float = parameter(1)
        table: Table = memory(2, initial=1)
        least: float = memory(initial=np.inf)

        def step(self):
            self.table[1] *= self.rate

    last = run(closed_loop(Hidden(rate=[1, 1e200]), steps=3, on_failure="flag"))
    assert last.failures == {1: "Hidden.table was NaN or infinite by step 2"}
    with pytest.raises(RunError, match="Run 0 failed"):
        run(closed_loop(Hidden(rate=1.01)))


def test_a_stages_own_exception_fails_the_run_and_shows_in_debug_mode():
    class Picky(Stage):
        limit: int = parameter(0)

        def step(self):
            if self.t > self.limit:
                raise ValueError("too late")

    with pytest.raises(RunError, match=r"Picky raised an exception.* at step 3") as caught:
        run(closed_loop(Picky(limit=[9, 2]), steps=5))
    assert list(caught.value.failures) == [1]
    with pytest.raises(ValueError, match="too late"):
        run(closed_loop(Picky(limit=[9, 2]), steps=5, debug=True))


def test_the_processors_rounding_mode_is_put_back():
    assert run(closed_loop(Grow(rate=0.5), steps=2000)).level == 0
    assert np.array([1e-300]) * 1e-20 > 0
