"""What a notebook shows of a stage and of a step."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from reactivex import of

from components import EpsilonGreedy, GridWorld, WatkinsQ
from streams import (
    Stage,
    Table,
    as_steps,
    card,
    closed_loop,
    formula,
    memory,
    option,
    parameter,
    reads,
    run,
)

MARKUP = "<img src=x>&amp;"


def page(thing):
    return BeautifulSoup(thing._repr_html_(), "html.parser")


def rows(thing):
    return [[cell.text for cell in row("td")] for row in page(thing).tbody("tr")]


def test_a_stage_shows_its_equation_settings_and_fields():
    class Mine(Stage):
        """A running
        mean.

            m ← m + α (r - m), if r < 1
        """

        alpha: float = parameter(0.1, above=0, high=1)
        form: str = option("plain", choices=("plain", "odd"))
        reward: float = reads()
        mean: Table = memory("actions")

    stage = Mine(alpha=np.linspace(0.5, 1, 10**6), reward=MARKUP, name=MARKUP)
    shown = page(stage)
    assert [each.text for each in shown("p")] == [MARKUP, "A running mean."]
    assert shown.pre.text == "m ← m + α (r - m), if r < 1"
    assert [each.text for each in shown("li")] == [f"Reads {MARKUP}", "Keeps mean[actions]"]
    assert rows(stage) == [
        ["alpha", "<1000000 values, 0.5 to 1>", "above 0 and at most 1"],
        ["form", "'plain'", "'plain', 'odd'"],
    ]


def test_a_step_shows_its_first_run_and_a_summary_of_all():
    fields = {MARKUP: [1.0, 2, 6], "pair": [[0, 1], [2, 3], [4, 8]], "grid": np.zeros((3, 4, 5))}
    step = run(of(0).pipe(as_steps(runs=3))).replace(**fields)
    assert rows(step)[-3:] == [
        [MARKUP, "1", "3", "1", "6"],
        ["pair", "[0, 1]", "[2, 4]", "[0, 1]", "[4, 8]"],
        ["grid", "4 × 5 cells", "", "", ""],
    ]


def test_a_steps_mean_leaves_out_failed_runs():
    inverse = formula(lambda x=1.0: 1 / x, writes="inverse")(x=[1, 1, 0, 1])
    last = run(closed_loop(inverse, steps=1, on_failure="flag", debug=True))
    assert rows(last.replace(mine=[1, 2, 100, 6]))[-1] == ["mine", "1", "3", "1", "6"]
    assert "Run 2" in page(last)("p")[-1].text


def test_showing_a_step_copies_no_large_table():
    world = GridWorld("\n".join(["S" + "." * 99, *["." * 100] * 98, "." * 99 + "G"]))
    agent = WatkinsQ(reward="reward"), EpsilonGreedy()
    last = run(closed_loop(world, *agent, runs=300, steps=1, debug=True))
    tracemalloc.start()
    text, html = repr(last), last._repr_html_()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "values=<an array of shape (300, 10000, 4)>" in text
    assert "10000 × 4 cells" in html
    assert peak < 300 * 10_000 * 4 * 8 / 10


@pytest.mark.parametrize("shape", [(10**5, 2), (2, 1000)])
def test_a_card_shortens_a_long_or_a_wide_table(shape):
    html = card("A table", [pd.DataFrame(np.zeros(shape))])
    assert len(html) < 5000
    assert f"{shape[0]} rows × {shape[1]} columns" in html
