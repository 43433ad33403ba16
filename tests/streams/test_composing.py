"""Recorded tables, formulas, diagrams and the checker."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import reactivex
from reactivex import operators as ops

from components import UDE, EpsilonGreedy, MountainCar, Sarsa, TDLambda, TileCoder, TimeLimit
from scenarios.agent import curious_agent
from sinks import LogFrame, Return
from streams import (
    BatchStage,
    GraphError,
    Random,
    Stage,
    StageCheckError,
    Table,
    check_stage,
    closed_loop,
    formula,
    from_frame,
    memory,
    reads,
    run,
    writes,
)


def test_a_logged_run_fed_back_through_its_stages_gives_the_same_numbers():
    stages, log = curious_agent(), LogFrame(fields=["action", "reward", "next_action"])
    last = run(closed_loop(*stages, log, steps=5000))
    again = run(from_frame(log.frame).pipe(*stages[2:5]))
    assert again.values.tolist() == last.values.tolist()


def test_a_table_is_mapped_by_keyword_and_each_run_has_its_own_parameter():
    table = pd.DataFrame({"when": pd.date_range("2020", periods=2), "light": [4, 8]}, index=[7, 3])
    last = run(from_frame(table, reward="light").pipe(TDLambda(alpha=[0.5, 1], gamma=0)))
    assert last.td_error.tolist() == [6, 4]


def test_the_next_action_is_the_next_rows():
    events = run(from_frame({"action": [0, 2, 1]}).pipe(ops.to_list()))
    assert [step.next_action[0] for step in events] == [2, 1, -1]


@pytest.mark.parametrize(
    ("table", "columns", "message"),
    [
        ({"light": [1.0]}, {"reward": "Light "}, "Did you mean 'light'"),
        ({"light": [1.0, None]}, {"reward": "light"}, "'light' has nan in row 1"),
        ({"light": ["1", "dark"]}, {"reward": "light"}, "'light' must hold numbers"),
        ({"action": [0, -1]}, {}, "'action' has -1.0 in row 1"),
        ({"reward": []}, {}, "at least one row"),
        ({"run": [0, 1], "reward": [1, 2]}, {}, "several runs"),
        ({"run": [0, 1], "light": [1, 2]}, {"reward": "light"}, "several runs"),
        ({"state": [0, 1], "truncated": [True, False]}, {}, "next_state"),
    ],
)
def test_a_bad_table_is_refused(table, columns, message):
    with pytest.raises(GraphError, match=message):
        from_frame(table, **columns).pipe(TDLambda())


def test_a_formula_reads_fields_and_takes_parameters():
    @formula
    def drive(reward, action: int, t, beta=0.1):
        return reward + beta * (10, 20)[action] + t

    doubled = formula(lambda drive: 2 * drive, writes="doubled")
    source = from_frame({"light": [1.0, 2.0], "action": [0, 1]})
    last = run(source.pipe(drive(reward="light", beta=[1, 2]), doubled()))
    assert last.doubled.tolist() == [2 * (2 + 20 + 1), 2 * (2 + 40 + 1)]
    with pytest.raises(GraphError, match="Name the field"):
        formula(lambda reward: reward)


def test_repr_and_mermaid():
    loop = from_frame({"reward": [1.0]}).pipe(TDLambda(gamma=[0, 0.5]), UDE(reading="white"))
    assert "TDLambda(alpha=0.1, gamma=<2 values, 0 to 0.5>, lambda_=0)," in repr(loop)
    assert "UDE(beta_0=0.1, reading='white'),\n    runs=2, steps=1, seed=0,\n)" in repr(loop)
    lines = closed_loop(*curious_agent()).mermaid().splitlines()
    assert '    n2 -->|"td_error"| n3' in lines
    assert '    n4 -.->|"values"| n1' in lines
    assert '    n1 -.->|"action"| n0' in lines


def test_a_diagram_has_the_fields_that_stages_use_once_they_suit_each_other():
    graph = MountainCar(), TileCoder(), EpsilonGreedy(), Sarsa(reward="reward")
    assert 'n1 -->|"features, next_features"| n3' in closed_loop(*graph).mermaid()


def test_a_part_that_is_not_declared_is_refused():
    with pytest.raises(GraphError, match=r"random: Random = part\(\)"):

        class Mine(Stage):
            random: Random = Random()


def test_names_stay_text_in_diagrams():
    loop = closed_loop(*curious_agent(), Return(total="x", name='<b>"&'))
    assert '<b>"&' in [element.text for element in ElementTree.fromstring(loop._repr_svg_())]
    assert 'n8["#60;b#62;#34;#38;"]' in loop.mermaid()


def test_the_readmes_diagram_is_the_graphs_own():
    picture = Path(__file__).parents[2] / "docs" / "images" / "figure-1.svg"
    assert picture.read_text(encoding="utf-8") == closed_loop(*curious_agent()[:5]).svg()


class Divides(Stage):
    reward: float = reads()
    mean: float = writes()

    def step(self):
        self.mean += (self.reward - self.mean) / self.t


class Transposes(Stage):
    state: int = reads()
    action: int = reads()
    visits: Table = memory("states", "actions")

    def step(self):
        self.visits[self.action, self.state] += 1


class Forgets(Stage):
    reward: float = reads()
    curiosity: float = writes()

    def step(self):
        curiosity = abs(self.reward)  # noqa: F841


class Overflows(Stage):
    large: float = writes()

    def step(self):
        self.large = (self.t + 30) ** 14


class Wraps(Overflows):
    def step(self):
        self.large = (self.t + 30) * 2**62


class Unseeded(BatchStage):
    noise: float = writes()

    def step(self):
        self.noise = np.random.default_rng().random(len(self.run))


class Undeclared(Stage):
    def step(self):
        self.total = 0


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (Divides, "mean from Divides became NaN or infinite at step 0.*guard each division"),
        (Transposes, "Transposes indexed outside a table"),
        (Forgets, "never uses self.curiosity"),
        (Overflows, "too large for its type"),
        (Wraps, "integers wrap at 64 bits"),
        (Unseeded, "from self.random only"),
        (Undeclared, r"total: float = memory\(\)"),
        (dict, "not a stage"),
    ],
)
def test_check_stage_names_the_fault_and_the_fix(stage, message):
    with pytest.raises(StageCheckError, match=message):
        check_stage(stage)


def test_a_tables_transition_columns_count_without_being_mapped():
    table = {"state": [0, 1, 0, 1], "r": [0, 1, 0, 1], "terminated": [0, 1, 0, 1]}
    assert run(from_frame(table, reward="r").pipe(TDLambda())).td_error == pytest.approx(0.9)


def test_a_live_source_may_first_mention_an_ending_when_it_happens():
    events = reactivex.of({"reward": 1}, {"reward": 0, "terminated": 1})
    assert run(events.pipe(TDLambda(alpha=0.5))).td_error == -0.5


def test_one_series_feeds_many_settings_also_behind_an_rx_operator():
    source = from_frame({"reward": [4, 8, 0]}).pipe(ops.take(2))
    assert run(source.pipe(TDLambda(alpha=[0.5, 1], gamma=0))).td_error.tolist() == [6, 4]


def test_a_stage_piped_after_a_loop_does_not_reach_back_into_it():
    loop = closed_loop(*curious_agent(), steps=50)
    assert run(loop.pipe(TimeLimit(steps=3))).values.tolist() == run(loop).values.tolist()


@pytest.mark.parametrize("debug", [False, True])
def test_an_instance_may_override_a_class_constant(debug):
    class Scale(Stage):
        factor = 1.0
        value: float = writes()

        def __init__(self, factor):
            super().__init__()
            self.factor = factor

        def step(self):
            self.value = self.factor

    assert [run(closed_loop(Scale(k), steps=1, debug=debug)).value for k in (5.0, 6.0)] == [5, 6]
