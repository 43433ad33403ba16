"""Maps and tables, typed in any way: the right world, or an error that names the cause."""

from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import components as c
from components.domains.lottery import Lottery
from streams import GraphError

MANY = settings(max_examples=200)
SCALARS = st.sampled_from(
    [0, 1, 2, -1, 0.5, 1e300, np.nan, np.inf, 10**30, 2**31 - 1, True, None, "", "G", 1j, {}, {1}]
)
ANYTHING = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3), max_leaves=8)
COIN = [[[0.5, 0.5]], [[0, 1]]]
CALLS = [
    (c.TabularMDP, {"transitions": COIN, "rewards": [[1], [0]], "start": 0, "terminal": [1]}),
    (
        lambda **columns: c.TabularMDP(c.Outcomes(**columns)),
        {"state": [0, 1], "action": 0, "next_state": 1, "probability": 1, "reward": 0}
        | {"terminated": False, "start": 0},
    ),
    (c.GridWorld, {"text": "S.G", "rewards": {}, "terminal": "G", "step_reward": 0, "slip": 0}),
    (c.TVGrid, {"text": "STG", "channels": 2, "rewards": {}}),
    (c.FourRooms, {"room": 2}),
    (c.TVMaze, {"channels": 2}),
    (c.BernoulliBandit, {"means": [0.5]}),
    (c.GaussianBandit, {"means": [0.5]}),
    (lambda pay: c.GridWorld("SG", rewards={"G": pay}), {"pay": 1}),
    (lambda gamma: c.optimal_values(c.Chain(), gamma), {"gamma": 0.5}),
    (lambda values: c.greedy_return(c.Chain(), values, 3), {"values": np.zeros((5, 2))}),
]


@pytest.mark.parametrize(
    ("make", "good", "name"), [(make, good, name) for make, good in CALLS for name in good]
)
@given(value=ANYTHING)
def test_any_argument_gives_a_sound_world_or_an_error(make, good, name, value):
    with suppress(GraphError):
        if table := getattr(make(**good | {name: value}), "table", None):
            np.testing.assert_allclose(
                table.expectation(1.0), np.ones((table.states, table.actions))
            )
            assert table.start.sum() == pytest.approx(1)


@MANY
@given(st.text("SsGH.#F \t\n\r,;\"'ß\0\ufeff\xa0\u2028?", max_size=12))
def test_any_text_is_refused_or_keeps_each_symbol_in_order(text):
    with suppress(GraphError):
        read = "".join(c.GridWorld(text).map.ravel()).replace(".", "")
        assert read == "".join(each.upper() for each in text if each in "SsGH#F")


@st.composite
def maps(draw, symbols):
    width = draw(st.integers(1, 5))
    row = st.lists(st.sampled_from(symbols), min_size=width, max_size=width)
    rows = draw(st.lists(row, min_size=1, max_size=4))
    rows[draw(st.integers(0, len(rows) - 1))][draw(st.integers(0, width - 1))] = "S"
    return rows


@MANY
@given(
    maps("..#GH"),
    st.sampled_from(["", " ", ",", ", ", ";", "\t"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(["", "  ", "\t"]),
    st.sampled_from([str, str.lower]),
)
def test_a_map_with_its_floor_typed_is_always_read(rows, separator, newline, indent, case):
    text = case(newline.join(indent + separator.join(row) for row in rows))
    assert c.GridWorld(text).map.tolist() == rows


@MANY
@given(maps("  #G"), st.sampled_from(["", ",", "\t"]))
def test_blanks_within_walls_are_floor(rows, separator):
    walled = np.pad(rows, 1, constant_values="#")
    text = "\n".join(map(separator.join, walled))
    assert (c.GridWorld(text).map == np.where(walled == " ", ".", walled)).all()


@given(maps([" ", "", "#", "G"]))
def test_a_blank_in_a_list_of_cells_is_floor_even_at_the_edge(rows):
    assert c.GridWorld(rows).map.tolist() == [[cell.strip() or "." for cell in r] for r in rows]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: c.GridWorld("S   \n   G"), "line 2 is indented"),
        (lambda: c.GridWorld("S\n   G"), "line 2 is indented"),
        (lambda: c.GridWorld(" S.\n.G "), "line 1 is indented"),
        (lambda: c.GridWorld("S   G"), "spaces could be floor"),
        (lambda: c.GridWorld("S   . #\n. #   G"), "spaces could be floor"),
        (lambda: c.GridWorld("S\n" * 100_001), "100,000 lines"),
        (lambda: c.GridWorld("SG", rewards={"g": 1, "G": 2}), "whatever its letter case"),
        (lambda: c.GridWorld("S#G", rewards={"#": -1}), "symbols of open cells"),
        (lambda: c.Outcomes([[0], [1]], 0, [0, 1], 0.5), "columns cross"),
        (lambda: c.Outcomes(0, 0, 0, terminated=0.5), "terminated must be"),
        (lambda: c.Outcomes(0, 2**31 - 1, 2**31 - 1), "No outcome is listed"),
        (lambda: c.Outcomes(0, 0, 0, np.broadcast_to(0.0, 26_000_000)), "limit is 25,000,000"),
        (lambda: c.TabularMDP(np.eye(3)[:, None], [[0]] * 3, terminal=[0, 0, 1]), "True or False"),
        (lambda: c.TabularMDP(COIN, [[0], [0]], terminal=[True]), "1 flags, for 2 states"),
    ],
)
def test_what_could_be_misread_is_refused(make, message):
    with pytest.raises(GraphError, match=message):
        make()


def test_the_arrays_given_are_neither_changed_nor_kept():
    p, r = np.array([[[0.5, 0.5]], [[0, 0]]]), np.array([[Fraction(1, 2)], [0]])
    domain = c.TabularMDP(p, r, terminal={1})
    assert not p[1].any()
    p[...] = 0
    assert c.optimal_values(domain, 0.5)[0, 0] == pytest.approx(0.5 / (1 - 0.25))


@given(st.integers(0, 999), st.sampled_from([0.02, 1, 100]))
def test_a_lottery_inverts_each_rows_probabilities(seed, evenness):
    random = np.random.default_rng(seed)
    rows = [random.dirichlet([evenness] * length) for length in random.integers(1, 30, 5)]
    lottery, first = Lottery(np.concatenate(rows), np.array([*map(len, rows)])), 0
    for number, row in enumerate(rows):
        for uniform in random.random(50):
            assert lottery.draw(number, uniform) == first + (row.cumsum() <= uniform).sum()
        assert (
            first <= lottery.draw(number, 0) <= lottery.draw(number, 1 - 2**-52) < first + len(row)
        )
        first += len(row)


def test_a_rare_outcome_keeps_its_chance_after_many_rows():
    lottery = Lottery(np.tile([1e-13, 0.3, 0.7 - 1e-13], 10**5), np.full(10**5, 3))
    assert [lottery.draw(10**5 - 1, uniform) % 3 for uniform in (0.9e-13, 1.1e-13)] == [0, 1]
