"""Scales and conditions are found from the values of the settings."""

import numpy as np
import pandas as pd
import pytest

from scenarios.analysis.coding import Categorical, Numeric
from scenarios.reading.run_table import Request, read_run_table


@pytest.fixture
def read(tmp_path):
    def read(columns, empty="", **request):
        table = pd.DataFrame(columns)
        table.assign(y=range(len(table))).to_csv(tmp_path / "t.csv", index=False, na_rep=empty)
        return read_run_table(tmp_path / "t.csv", Request(["y"], **request))

    return read


@pytest.mark.parametrize(
    ("levels", "log", "integer"),
    [
        ([1e-5, 1e-4, 1e-3], True, False),
        ([0.01, 0.05, 0.1, 0.5], True, False),
        ([1e-4, 3e-4, 1e-3], True, False),
        ([32, 64, 128], True, True),
        ([0.1, 0.3, 0.5], False, False),
        ([1, 5, 10], False, False),
        ([80, 85, 90], False, False),
        ([0.9, 0.95, 0.99], False, False),
        ([1e-6, 0.25, 0.5, 0.75, 1], False, False),
        ([-1, 10, 100], False, False),
    ],
)
def test_levels_that_are_spaced_by_ratios_get_a_log_scale(read, levels, log, integer):
    experiment = read({"x": levels * 2})
    assert experiment.codings == [Numeric("x", levels[0], levels[-1], log, integer)]
    assert any("On a log scale" in remark for remark in experiment.remarks) == log
    assert not read({"x": levels * 2}, linear=["x"]).codings[0].log


def test_random_draws_keep_the_scale_that_they_were_drawn_on(read):
    rng = np.random.default_rng(0)
    drawn = {"a": rng.random(60), "b": 10 ** rng.uniform(-5, -3, 60)}
    drawn["c"] = 10 ** np.r_[rng.uniform(-6, -2, 20), rng.uniform(-2.5, -2, 40)]  # closing in
    codings = read(drawn, factors={"*": None}).codings
    assert [coding.log for coding in codings] == [False, True, True]


def test_discounts_that_close_in_on_one_are_evenly_spaced_when_coded(read):
    (gamma,) = read({"gamma": [0.9, 0.99, 0.999] * 2}).codings
    assert gamma.encode([0.9, 0.99, 0.999]) == pytest.approx([-1, 0, 1])
    assert gamma.decode(0.5) == pytest.approx(1 - 10**-2.5)
    even = read({"gamma": np.linspace(0.9, 0.9999, 30)}).codings
    assert [coding.scale for coding in even] == ["linear"]


def test_a_parent_is_a_factor_though_its_levels_are_not_balanced(read):
    rows = [
        (x, *branch)
        for x in (1, 2)
        for branch in [("a", None), *zip("bbbb", range(4), strict=True)]
    ]
    codings = read(pd.DataFrame(rows * 3, columns=["x", "rule", "z"])).codings
    assert [(c.name, c.when) for c in codings] == [
        ("x", ()),
        ("rule", ()),
        ("z", (("rule", ("b",)),)),
    ]


def test_a_sibling_is_not_taken_for_the_parent(read):
    rows = [("None", None, "adam"), ("no", 0.5, "sgd"), ("yes", 0.9, "sgd")] * 4
    table = pd.DataFrame(rows, columns=["nesterov", "momentum", "rule"]).rename(
        columns="my {}".format
    )
    when = (("my rule", ("sgd",)),)
    assert [c.when for c in read(table, factors={"my *": None}).codings] == [when, when, ()]


def test_zero_beside_ratios_is_a_level_like_the_others(read):
    assert read({"x": [0, 1e-4, 1e-3, 0.01] * 2}).codings == [
        Categorical("x", (0, 1e-4, 1e-3, 0.01))
    ]


@pytest.mark.parametrize("empty", ["", "NA", "None", "NaN"])
def test_conditions_may_be_chained_and_a_parent_may_be_a_number(read, empty):
    rows = [
        ("adam", None, None, 1, None),
        ("adam", None, None, 2, 0.1),
        ("sgd", "off", None, 3, 0.2),
        ("sgd", "on", 0.5, 1, None),
        ("sgd", "on", 0.9, 2, 0.2),
    ]
    table = pd.DataFrame(rows * 3, columns=["rule", "heavy", "momentum", "layers", "dropout"])
    sgd = ("rule", ("sgd",))
    assert read(table, empty, factors={"*": None}).codings == [
        Categorical("rule", ("adam", "sgd")),
        Categorical("heavy", ("off", "on"), (sgd,)),
        Numeric("momentum", 0.5, 0.9, when=(sgd, ("heavy", ("on",)))),
        Categorical("layers", (1, 2, 3)),
        Numeric("dropout", 0.1, 0.2, when=(("layers", (2, 3)),)),
    ]


def test_a_setting_that_is_often_unset_gets_a_parent_but_a_lost_cell_does_not(read):
    assert read({"kl": [0.1, None, 0.2] * 4}).codings == [
        Numeric("kl", 0.1, 0.2, when=(("kl is set", ("yes",)),)),
        Categorical("kl is set", ("no", "yes")),
    ]
    assert read({"kl": [0.1, 0.2] * 6 + [None]}).codings == [Numeric("kl", 0.1, 0.2)]
