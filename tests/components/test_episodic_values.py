"""Terminal states, γ = 1, and the forms in which other libraries keep a world."""

import numpy as np
import pytest
from scipy import sparse

import components as c
from streams import GraphError

CORRIDOR = c.GridWorld("S..G", step_reward=-1, rewards={"G": 0})


@pytest.mark.parametrize("gamma", [0.95, 1])
def test_terminal_states_have_no_value(gamma):
    lake = c.GridWorld("S.H#H\n..G##", slip=0.3)
    q, ends = c.optimal_values(lake, gamma), [*lake.marked("H"), *lake.marked("G")]
    assert not q[ends].any()
    assert not c.greedy_values(lake, q, gamma)[ends].any()
    assert np.delete(q, ends, axis=0).min() > 0

    arrays = c.TabularMDP([[[0, 1]], [[1, 0]]], [[2], [5]], terminal=[1])
    listed = c.TabularMDP(c.Outcomes([0, 1], 0, 1, reward=[2, 5], terminated=True))
    for world in arrays, listed:
        assert c.optimal_values(world, gamma).tolist() == [[2], [0]]


def test_a_start_that_also_ends_the_episode_keeps_its_value():
    world = c.TabularMDP([[[0, 1]], [[1, 0]]], [[2], [4]], terminal=[0])
    assert c.optimal_values(world, 0.5).tolist() == [[4], [4]]


def test_undiscounted_values():
    assert c.optimal_values(CORRIDOR, gamma=1).max(axis=1).tolist() == [-3, -2, -1, 0]
    # A random walk's mean times to the goal: each move along the corridor has the chance 1/4.
    aimless = c.greedy_values(CORRIDOR, np.zeros((4, 4)), gamma=1)
    assert aimless == pytest.approx([-24, -20, -12, 0])
    mixed = c.GridWorld("S.G", step_reward=-1, rewards={"G": 10}, slip=0.5)
    assert c.optimal_values(mixed, gamma=1).max(axis=1) == pytest.approx([6, 8, 0])


def test_sums_that_never_end_are_refused():
    for world in c.RiverSwim(), c.GridWorld("S.#G", step_reward=-1):
        with pytest.raises(GraphError, match="no finite value"):
            c.optimal_values(world, gamma=1)
    with pytest.raises(GraphError, match="no finite value"):
        c.greedy_values(CORRIDOR, np.tile([1, 0, 0, 0], (4, 1)), gamma=1)
    # State 0 can wait for nothing, or take 1 and then lose 2.
    rows = [0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 1], 1, [0, 1, -2, -2], [0, 0, 1, 1]
    with pytest.raises(GraphError, match="wait for ever"):
        c.optimal_values(c.TabularMDP(c.Outcomes(*rows)), gamma=1)


@pytest.mark.parametrize("form", [lambda desc: desc, np.ndarray.tolist, lambda _: [b"SF", b"HG"]])
def test_a_map_may_be_bytes(form):
    desc = np.asarray(["SF", "HG"], dtype="c")  # as FrozenLake keeps it
    assert c.GridWorld(form(desc)).map.tolist() == [["S", "F"], ["H", "G"]]


@pytest.mark.parametrize(
    "form",
    [
        lambda x: [sparse.csr_matrix(x[:, action]) for action in range(2)],
        lambda x: [x[:, action] for action in range(2)],
        lambda x: [sparse.lil_array(rows) for rows in x],
        lambda x: sparse.csc_array(x.reshape(6, 3)),
        lambda x: sparse.csr_matrix(x.reshape(6, 3)).todense(),
        sparse.coo_array,
    ],
)
def test_matrices_give_the_same_world_as_an_array(form):
    random = np.random.default_rng(0)
    p, r = random.dirichlet([1, 1, 1], (3, 2)), random.normal(size=(3, 2, 3))
    p[0, 1] = [0, 0, 1]
    q = np.zeros((3, 2))
    for _ in range(100):
        q = (p * (r + 0.5 * q.max(axis=1))).sum(axis=2)
    means = (p * r).sum(axis=2)
    for rewards in form(r), r, means, sparse.csr_array(means):
        assert c.optimal_values(c.TabularMDP(form(p), rewards), 0.5) == pytest.approx(q)


def test_a_large_sparse_world_stays_sparse():
    ring = sparse.eye_array(200_000, format="csr")
    assert c.TabularMDP([ring, ring[::-1]], np.zeros((200_000, 2))).outcomes == 400_000


def test_matrices_that_could_be_read_in_two_ways_are_refused():
    with pytest.raises(GraphError, match="one for each action or one for each state"):
        c.TabularMDP([sparse.eye_array(2)] * 2, np.zeros((2, 2)))
