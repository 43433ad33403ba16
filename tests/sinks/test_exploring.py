"""The sinks that measure exploration, on walks short enough to count by hand."""

from math import sqrt

import pytest
from reactivex import operators as ops

from components import GridWorld
from sinks import Coverage, FirstReward, Occupancy, TrackingError
from streams import RunError, Stage, Table, closed_loop, run, writes


class Right(Stage):
    next_action: int = writes(initial=1)

    def step(self):
        pass


def history(text, *sinks, steps=5):
    return run(closed_loop(GridWorld(text), Right(), *sinks, steps=steps).pipe(ops.to_list()))


def test_coverage_counts_the_start_and_the_end_of_each_episode():
    steps = history("S..G", Coverage())
    assert [step.coverage.item() for step in steps] == [0.5, 0.75, 1, 1, 1]
    assert [step.cover_time.item() for step in steps] == [1, 2, 3, 3, 3]
    assert steps[-1].visits.tolist() == [[2, 2, 2, 1]]


def test_coverage_is_of_the_reachable_states():
    assert history("S.#..", Coverage())[-1].coverage == 0.5
    assert history("S.#..", Coverage(reachable=2))[-1].coverage == 1


def test_first_reward_and_occupancy():
    steps = history("S..G", FirstReward(), Occupancy(region=[0, 1, 0, 1]), steps=7)
    assert [step.first_reward.item() for step in steps] == [1, 2, 3, 3, 3, 3, 3]
    assert [step.found.item() for step in steps] == [False] * 2 + [True] * 5
    assert [step.occupancy.item() for step in steps] == [1, 1, 2, 3, 3, 4, 5]


def test_tracking_error():
    class Wrong(Stage):
        predictions: Table = writes("states", "actions", initial=1)
        means: Table = writes("actions")

        def step(self):
            self.means[0] = 4

    last = run(closed_loop(Wrong(), TrackingError(), steps=3, sizes={"states": 1, "actions": 2}))
    assert last.tracking_error == pytest.approx(3 * sqrt((9 + 1) / 2))


def test_coverage_never_passes_one():
    with pytest.raises(RunError, match="more states than Coverage's reachable"):
        history("S..G", Coverage(reachable=2))
