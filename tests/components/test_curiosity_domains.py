"""The worlds in which curiosity is tried, against their descriptions."""

import numpy as np
import pytest

import components as c
from sinks import LogFrame
from streams import GraphError, closed_loop, run


def walked(*world, runs, steps, fields):
    log = LogFrame(fields=fields)
    walk = [c.EpsilonGreedy(epsilon=1), c.WatkinsQ(reward="reward")]
    return run(closed_loop(*world, *walk, log, runs=runs, steps=steps)), log.frame


def leads(world, state, action):
    table = world.table
    rows = (table.state == state) & (table.action == action)
    return dict(zip(table.next_state[rows].tolist(), table.probability[rows], strict=True))


def test_four_rooms():
    rows = ["S..#...", ".......", "...#...", "#.###.#", "...#...", ".......", "...#..G"]
    assert ["".join(row) for row in c.FourRooms(3, goal=True).map] == rows
    assert len(c.FourRooms(15).reachable) == 4 * 15 * 15 + 4
    assert not c.FourRooms(3).table.reward.any()


def test_the_tv_maze():
    maze = c.TVMaze()
    any_channel = pytest.approx(dict.fromkeys(range(8, 58), 1 / 50))
    assert (maze.states, maze.tv.tolist()) == (58, list(range(8, 58)))
    assert leads(maze, 3, 0) == any_channel
    for channel in maze.tv:
        assert [leads(maze, channel, a) for a in range(3)] == [any_channel, any_channel, {3: 1}]
    # The shortest way round takes six steps, and pays on the last.
    assert c.optimal_values(maze, 0.9)[0].max() == pytest.approx(0.9**5 / (1 - 0.9**6))


def test_a_grid_with_a_tv():
    grid = c.TVGrid("s t g", channels=3, step_reward=-1, name="den")
    assert (grid.tv.tolist(), grid.name) == ([1, 3, 4], "den")
    for state, action in [(0, 1), (1, 0), (4, 2)]:
        assert leads(grid, state, action) == pytest.approx({1: 1 / 3, 3: 1 / 3, 4: 1 / 3})
    assert (leads(grid, 3, 1), leads(grid, 4, 3)) == ({2: 1}, {0: 1})
    assert c.optimal_values(grid, 0.5)[0].max() == pytest.approx(-1)
    assert grid.picture([1, 2, 3, 10, 20]).tolist() == [[1, 32, 3]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: c.TVGrid("S.G"), "one T"),
        (lambda: c.TVMaze(0), "channels"),
        (lambda: c.TVMaze(10**6), "at most 1,000"),
        (lambda: c.FourRooms(2.5), "room"),
    ],
)
def test_a_bad_world_is_refused(make, message):
    with pytest.raises(GraphError, match=message):
        make()


def test_a_sensor_gives_each_state_one_look():
    _, log = walked(
        c.FourRooms(2), c.Sensor(), runs=2, steps=2000, fields=["next_state", "sensation"]
    )
    assert (log.groupby(["run", "next_state"]).sensation.nunique() == 1).all()
    assert log.sensation.nunique() == 2 * 20


def test_drifter_distractor():
    last, log = walked(c.DrifterDistractor(), runs=400, steps=100, fields=["action", "reward"])
    noise = log.reward[log.action < 2]
    # A mean square of n normal draws has a relative standard error of √(2 / n).
    assert (noise**2).mean() == pytest.approx(1, rel=4 * np.sqrt(2 / len(noise)))
    assert (last.means[:, 2] ** 2).mean() == pytest.approx(10, rel=4 * np.sqrt(2 / 400))
    constant = log[log.action == 3]
    assert (constant.reward == last.means[constant.run, 3]).all()
    assert -50 < constant.reward.min() < -45 < 45 < constant.reward.max() < 50


def test_hungry_thirsty():
    fields = ["state", "action", "next_state", "reward"]
    last, log = walked(c.HungryThirsty(), runs=200, steps=2000, fields=fields)
    food, water = last["HungryThirsty.food"], last["HungryThirsty.water"]
    corners = (0, 5, 30, 35)
    assert set(zip(food, water, strict=True)) == {
        (a, b) for a in corners for b in corners if a != b
    }

    cell, to, thirsty = log.state // 4, log.next_state // 4, log.state % 2 == 1
    fed = (log.action == 4) & (cell == food[log.run]) & ~thirsty
    assert fed.any()
    assert (log.reward == fed).all()
    assert (log.next_state // 2 % 2 == fed).all()

    drinks, after = (log.action == 5) & (cell == water[log.run]), log.next_state % 2
    assert not after[drinks].any()
    assert after[thirsty & ~drinks].all()
    turns = after[~thirsty & ~drinks]
    assert turns.mean() == pytest.approx(0.1, abs=4 * 0.3 / np.sqrt(len(turns)))

    beside = {(a, a + 1) for a in range(36) if a % 6 < 5} | {(a, a + 6) for a in range(30)}
    walls = {(12 + x, 18 + x) for x in range(5)} | {(6 * y + 2, 6 * y + 3) for y in (1, 2, 3, 5)}
    assert {(a, b) for a, b in zip(cell, to, strict=True) if a < b} == beside - walls


def test_each_condition_has_its_own_reward():
    pay = c.ConditionReward(hungry_quenched=0, hungry_thirsty=1, fed_quenched=2, fed_thirsty=3)
    _, log = walked(
        c.HungryThirsty(thirst=0.01), pay, runs=50, steps=5000, fields=["next_state", "drive"]
    )
    assert (log.drive == log.next_state % 4).all()
    assert log.drive.nunique() == 4
