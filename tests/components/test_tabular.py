"""Tabular domains, grids and dynamic programming."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from components import (
    Chain,
    EpsilonGreedy,
    GridWorld,
    OptimalValues,
    Outcomes,
    RiverSwim,
    SixArms,
    TabularMDP,
    greedy_return,
    greedy_values,
    optimal_values,
)
from sinks import Return
from streams import ByHand, GraphError, RunError, closed_loop, run

COIN = [[[0.5, 0.5]], [[0.0, 1.0]]]
CLEAN = [list("S.#"), list(".HG")]


def test_optimal_values_have_the_published_digits():
    river = [6137.931, 7214.762, 8839.453, 10931.797, 13547.105, 16795.559]
    chain = [61.379, 64.891, 69.512, 75.592, 83.592]
    assert optimal_values(RiverSwim()).max(axis=1).round(3).tolist() == river
    assert optimal_values(Chain()).max(axis=1).round(3).tolist() == chain


@pytest.mark.parametrize(
    ("domain", "steps", "expected", "digits"),
    [(RiverSwim, 5000, 3_336_493, 0), (SixArms, 5000, 29_400_000, 0), (Chain, 1000, 3663.69, 2)],
)
def test_the_optimal_policy_earns_its_known_return(domain, steps, expected, digits):
    assert round(greedy_return(domain(), optimal_values(domain()), steps), digits) == expected
    agent = OptimalValues(domain()), EpsilonGreedy(epsilon=0), Return()
    earned = run(closed_loop(domain(), *agent, runs=400, steps=steps)).return_
    assert abs(earned.mean() - expected) < 4 * earned.std() / 20


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 3), st.floats(0, 0.95))
def test_values_solve_bellmans_equations(seed, states, actions, gamma):
    random = np.random.default_rng(seed)
    p = random.dirichlet(np.ones(states), (states, actions))
    r = random.normal(size=p.shape)
    domain = TabularMDP(p, r, terminal=[0])
    q = optimal_values(domain, gamma)
    future = gamma * q.max(axis=1) * (np.arange(states) != 0)
    np.testing.assert_allclose(q, (p * (r + future)).sum(axis=2), atol=1e-10)
    walk = p.mean(axis=1) * (np.arange(states) != 0)
    aimless = np.linalg.solve(np.eye(states) - gamma * walk, (p * r).sum(axis=2).mean(axis=1))
    np.testing.assert_allclose(greedy_values(domain, 0 * q, gamma), aimless, atol=1e-10)


def test_starts_and_successors_are_drawn_with_their_probabilities():
    random = np.random.default_rng(0)
    p, start = random.dirichlet(np.ones(7), (7, 1)), random.dirichlet(np.ones(7))
    rewards = np.arange(49).reshape(7, 1, 7)
    domain = TabularMDP(p, rewards, start=start, terminal=[6])
    agent = OptimalValues(domain), EpsilonGreedy()
    last = run(closed_loop(domain, *agent, runs=100_000, steps=1))
    pairs = 7 * last.state + last.next_state
    assert (last.reward == pairs).all()
    assert (last.terminated == (last.next_state == 6)).all()
    expected = 100_000 * (start[:, None] * p[:, 0]).ravel()
    assert chisquare(np.bincount(pairs, minlength=49), expected).pvalue > 0.001


def test_an_action_that_does_not_exist_fails_the_run():
    walker = ByHand(RiverSwim())
    walker.reset()
    with pytest.raises(RunError, match="no such action"):
        walker.step(2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: TabularMDP([[[1, 0]], [[0.5, 0.4]]], [[0], [0]]), "state 1, action 0 sum to 0.9"),
        (lambda: TabularMDP([[[1, 0]], [[0, 0]]], [[0], [0]]), "state 1, action 0 sum to 0,"),
        (lambda: TabularMDP([[[1.5, -0.5]], [[1, 0]]], [[0], [0]]), "state 0, action 0 is neg"),
        (lambda: TabularMDP([[[1, 0], [1, 0]]], [[0, 0]]), r"\(states, actions, states\)"),
        (lambda: TabularMDP([[[1, 0]], [[1]]], [[0], [0]]), "rows of equal length"),
        (lambda: TabularMDP(COIN, [0, 0]), r"rewards must have shape \(2, 1\)"),
        (lambda: TabularMDP(COIN, [[0], [np.nan]]), "rewards must be finite"),
        (lambda: TabularMDP(COIN), "needs rewards"),
        (lambda: TabularMDP(COIN, [[0], [0]], start=2), "start must be .* 0 to 1"),
        (lambda: TabularMDP(COIN, [[0], [0]], start=[1, 1]), "sum to 2"),
        (lambda: TabularMDP(COIN, [[0], [0]], terminal=[-1]), "terminal must be"),
        (lambda: Outcomes([0, 2], 0, 0), "No outcome is listed for state 1"),
        (lambda: Outcomes([0, 1], [0, 0, 0], 0), "differ in length"),
        (lambda: GridWorld("\n  S..\n  ..\n  ..G"), r"ragged: line 3, '\.\.', has 2 cells"),
        (lambda: GridWorld("S.\n...\n..G"), "ragged: line 1"),
        (lambda: GridWorld("\nS# #\n #G##"), "line 3 is indented"),
        (lambda: GridWorld("S.\n?G"), r"Line 2 .* '\?'.* choices are # \. F S G H"),
        (lambda: GridWorld("S,,#\n,,\n,,G"), "Line 2 of the map is blank"),
        (lambda: GridWorld("..G"), "no start"),
        (lambda: GridWorld(" \n"), "empty"),
        (lambda: GridWorld("S" * 5_000_000), "at most 4,000,000"),
        (lambda: GridWorld("SG", slip=2), "slip from 0 to 1"),
        (lambda: optimal_values(Chain(), 1), "gamma must be"),
        (lambda: greedy_return(Chain(), np.zeros((3, 5, 2)), 10), r"\(5, 2\).* not \(3, 5, 2\)"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(GraphError, match=message):
        make()


def test_a_terminal_states_rows_may_be_empty():
    domain = TabularMDP([[[0.5, 0.5]], [[0, 0]]], [[1], [0]], terminal=[False, True])
    assert optimal_values(domain, 0.5)[0, 0] == pytest.approx(1 / (1 - 0.25))


@pytest.mark.parametrize(
    "text",
    [
        "S.#\n.HG",
        "\n\n    S.#  \n\n    .HG\n   ",
        "S.#\n        .HG",
        "\ufeffs.#\r\n.hg\r\n",
        "S . #\n. H G",
        "S\t.\t#\n.\tH\tG",
        "S\t\t#\n\tH\tG\n\t\t",
        "S,,#\n,H,G\n,,",
        ",S,.,#,\n,.,H,G,",
        "S; .; #\n.; H; G",
        '"S",".","#"\n".","H","G"',
        "S #\n.HG",
        ["S.#", ".HG"],
        CLEAN,
    ],
)
def test_a_map_reads_the_same_however_it_is_typed(text):
    assert GridWorld(text).map.tolist() == CLEAN


def test_a_grid_moves_slips_and_pays_as_drawn():
    grid = GridWorld(CLEAN, slip=0.2, stay=True, step_reward=-0.5, rewards={"h": -3})
    table = grid.table

    def outcomes(state, action):
        chosen = (table.state == state) & (table.action == action)
        columns = table.next_state, table.probability.round(9), table.reward, table.terminated
        return sorted(zip(*(column[chosen].tolist() for column in columns), strict=True))

    assert outcomes(1, 2) == [(0, 0.1, -0.5, False), (1, 0.1, -0.5, False), (3, 0.8, -3.5, True)]
    assert outcomes(1, 4) == [(1, 1, -0.5, False)]
    assert grid.cells.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1], [1, 2]]
    assert grid.marked("g").tolist() == [4]
    assert grid.reachable.tolist() == [0, 1, 2, 3]  # the goal lies beyond the hole
    np.testing.assert_equal(grid.picture(range(5)), [[0, 1, np.nan], [2, 3, 4]])


def test_the_optimal_agent_crosses_100_000_states_by_a_shortest_path():
    rows = np.full((250, 400), ".")
    rows[0, 0], rows[-1, -1] = "S", "G"
    grid, distance = GridWorld(rows), 249 + 399
    assert len(grid.reachable) == 100_000
    agent = OptimalValues(grid), EpsilonGreedy(epsilon=0), Return()
    assert run(closed_loop(grid, *agent, steps=3 * distance)).return_ == 3
