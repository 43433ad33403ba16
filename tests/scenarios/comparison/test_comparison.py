"""The comparison runner, on domains whose results can be worked out by hand."""

import runpy
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from scenarios.command import Command, UsageError
from scenarios.comparison import Agent, Comparison, Curve, Domain, Experiment, Measure, compare
from scenarios.comparison.findings import findings
from scenarios.comparison.plots import map_plot
from scenarios.comparison.results import Estimate
from scenarios.report.page import Section
from scenarios.study import replay
from sinks import ActionCounts, Return
from streams import (
    BatchStage,
    Random,
    Stage,
    closed_loop,
    parameter,
    part,
    reads,
    run,
    size,
    writes,
)


class Ramp(Stage):
    """Pays slope × t for action 1, plus noise."""

    states: int = size(1)
    actions: int = size(2)
    slope: float = parameter(1.0)
    noise: float = parameter(0.0, low=0)
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()
    random: Random = part()

    def step(self):
        self.reward = self.slope * self.t * self.action + self.noise * self.random.uniform()


class Always(Stage):
    choice: int = parameter(1)
    next_action: int = writes()

    def reset(self):
        self.next_action = self.choice

    def step(self):
        pass


class Together(BatchStage):
    """One coin for the whole batch."""

    next_action: int = writes()

    def step(self):
        self.next_action = np.full(len(self.run), self.random.integers(2))


def maps(results):
    counts = {case.agent: results.estimate(case, "counts").mean for case in results.cases}
    return [Section("Maps", [map_plot(counts, "visits", "maps", "Where they went.", log=True)])]


RAMPS = Comparison(
    domains={
        "ramp": Domain(lambda slope=1.0, noise=0.0: [Ramp(slope=slope, noise=noise)], steps=200),
        "idle": Domain(lambda: [Ramp()], settings={"always": {"choice": 0}}),
        "slope:X": Domain(lambda x: [Ramp(slope=float(x))], steps=10),
    },
    agents={
        "always": Agent(lambda choice=1: [Always(choice=choice)], "<b>One</b> action."),
        "together": Agent(lambda environments=4: [Together()]),
    },
    sinks=lambda: [Return(), ActionCounts()],
    measures=[
        Measure("return", pool="sum"),
        Measure("late", "return", late=0.2),
        Measure("counts"),
    ],
    curves=[Curve("reward", "return", per_step=True), Curve("return", log_time=True, pool="sum")],
    experiments=[
        Experiment("ramp:noise=1", ["always", "always:choice=0", "together"]),
        Experiment("ramp", ["always"], sweep=("slope", [2, 1, 3])),
    ],
    runs=3,
    sections=maps,
)


def table(out, **choices):
    return RAMPS.run(out, report=False, **choices).runs


class AlwaysInPython(BatchStage):
    next_action: int = writes()

    def reset(self, starting):
        self.step()

    def step(self):
        self.next_action = np.ones(len(self.run), int)


@pytest.mark.parametrize("policy", [Always, AlwaysInPython])
def test_measures_and_curves_match_the_sums(tmp_path, policy):
    ramps = replace(RAMPS, agents={"always": Agent(lambda: [policy()])})
    results = ramps.run(tmp_path, domains=["ramp"], report=False)
    runs, curves = (pd.read_csv(tmp_path / name) for name in ("runs.csv", "curves.csv"))
    assert list(runs)[:5] == ["domain", "agent", "run", "return", "late"]
    assert runs["return"].tolist() == [199 * 200 / 2] * 3
    assert runs["late"].tolist() == [np.mean(range(160, 200))] * 3
    rate, total = (curves[curves.measure == name] for name in ("reward", "return"))
    assert rate.steps.tolist() == list(range(2, 201, 2))
    assert rate["mean"].tolist() == (rate.steps - 1.5).tolist()
    assert total["mean"].tolist() == (total.steps * (total.steps - 1) / 2).tolist()
    assert results.values(results.cases[0], "counts").tolist() == [[[0, 200]]] * 3


@pytest.mark.parametrize("steps", [1, 2, 99, 101, 1_000_003])
def test_a_curve_has_at_most_a_hundred_points_and_ends_with_the_run(tmp_path, steps):
    results = RAMPS.run(tmp_path, domains=["ramp"], agents=["always"], steps=steps, report=False)
    for _, curve in results.curves.groupby("measure"):
        assert len(curve) <= 100
        assert curve.steps.iloc[-1] == steps
    assert results.curves["mean"].iloc[-1] == steps * (steps - 1) / 2


def test_settings_come_from_the_name_then_set_then_the_domain(tmp_path):
    choices = {"domains": ["idle", "Slope:2"], "agents": ["always", "always:choice=0"], "steps": 3}
    assert table(tmp_path / "a", runs=1, **choices)["return"].tolist() == [0, 0, 6, 0]
    changed = table(tmp_path / "b", runs=1, settings={"choice": 1}, **choices)
    assert changed["return"].tolist() == [3, 0, 6, 0]


def test_more_runs_or_agents_leave_a_run_as_it_was(tmp_path):
    few = table(tmp_path / "a", domains=["ramp:noise=1"], agents=["always"])
    saved = {file: file.stat().st_mtime_ns for file in (tmp_path / "a" / "saved").iterdir()}
    more = table(tmp_path / "a", domains=["ramp:noise=1"], agents=["always"], runs=40)
    others = table(tmp_path / "b")
    assert saved == {file: file.stat().st_mtime_ns for file in saved}
    assert more["return"].nunique() == 40
    assert others["run"].is_unique
    for larger in (more, others):
        assert larger[["run", "return"]][:3].equals(few[["run", "return"]])
    with pytest.raises(UsageError, match="different study"):
        table(tmp_path / "a", domains=["ramp:noise=1"], agents=["always"], settings={"slope": 2})


def test_environments_share_a_run_and_its_steps(tmp_path):
    results = RAMPS.run(tmp_path, domains=["ramp"], agents=["together"], report=False)
    assert results.values(results.cases[0], "counts").sum(axis=(1, 2)).tolist() == [50] * 3
    assert results.runs["return"].nunique() == 3
    assert (results.runs["return"] % 4 == 0).all()
    assert results.curves.iloc[-1][["steps", "mean"]].tolist() == [
        200,
        results.runs["return"].mean(),
    ]


def test_every_run_replays_and_processes_agree(tmp_path):
    runs = table(tmp_path / "a", runs=2)
    for row in runs.to_dict("records"):
        again = replay(tmp_path / "a", row["run"], RAMPS)
        last = run(closed_loop(*again.stages, runs=again.runs, steps=again.steps, seed=again.seed))
        assert again.measure(last) == again.recorded
        assert again.recorded["return"] == row["return"]
        assert not again.code_changed
    apart = replace(RAMPS, processes=True).run(tmp_path / "b", runs=2, workers=2, report=False)
    assert apart.runs.equals(runs)


def test_the_report_ranks_by_the_data_and_escapes_text(tmp_path):
    RAMPS.run(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "On ramp:noise=1, always has the highest mean return" in page
    assert "For always on ramp, half of the runs chose slope = 3." in page
    assert "<b>One" not in page
    assert (tmp_path / "figures" / "maps.png").exists()


def test_a_sweep_of_the_world_ranks_the_agents_at_each_value(tmp_path):
    def one_stage(slope=7.0):
        return Always(choice=0)

    results = RAMPS.plus(agents={"never": one_stage}).run(
        tmp_path,
        domains=["ramp:noise=1"],
        agents=["always", "never"],
        sweep=("slope", [-1, 2]),
        report=False,
    )
    falling, rising, *_ = findings(results)
    assert "slope=-1, never has the highest mean return" in falling
    assert "slope=2, always has the highest mean return" in rising
    assert "never takes its slope from the domain's setting" in str(results)


def test_agents_that_tie_have_no_winner(tmp_path):
    RAMPS.run(tmp_path, domains=["ramp"], agents=["always", "always:choice=1"])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "these runs cannot tell always" in page
    assert "has the highest" not in page


def test_a_failed_case_is_reported_beside_the_others(tmp_path):
    plain = replace(RAMPS, sections=lambda results: [])
    results = plain.run(tmp_path / "a", domains=["ramp"], agents=["always", "always:choice=5"])
    assert results.runs["failure"].notna().tolist() == [False] * 3 + [True] * 3
    assert "3 of 3 runs of always:choice=5 on ramp failed" in repr(results)
    with pytest.raises(UsageError, match="every run failed"):
        table(tmp_path / "b", domains=["ramp"], agents=["always:choice=5"])


def test_intervals_and_tests_agree_with_scipy():
    random = np.random.default_rng(0)
    for _ in range(50):
        a, b = random.normal(0, 1, 5), random.normal(1.5, 2, 9)
        first, reference = Estimate.of(a), stats.ttest_1samp(a, 0).confidence_interval()
        assert (first.low, first.high) == pytest.approx(tuple(reference))
        assert first.differs(Estimate.of(b)) == (
            stats.ttest_ind(a, b, equal_var=False).pvalue < 0.05
        )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--agent alwys", "The choices are always, together"),
        ("--domain slope", "The choices are ramp, idle, slope:X"),
        ("--set slop=1", "slope"),
        ("--set slope", "NAME=VALUE"),
        ("--set slope=steep", "slope must be a number"),
        ("--set slope=nan", "slope must be finite"),
        ("--domain ramp --set noise=-1", "always on ramp: noise must be at least 0"),
        ("--agent always:slope=2", "choice"),
        ("--sweep speed=1,2", "unknown setting to sweep 'speed'"),
        ("--set environments=0", "environments"),
        ("--runs 1000000", "too many"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, capsys, flags, message):
    argv = [*flags.split(), "--out", str(tmp_path / "out")]
    assert compare(Command("ramps", "", ""), lambda: RAMPS, argv) == 2
    error = capsys.readouterr().err
    assert all(part in error for part in message.split(": "))
    assert error.count("\n") == 1
    assert not (tmp_path / "out").exists()


SCRIPT = """
from components import UCB1, BernoulliBandit, SampleAverage
from scenarios.command import Command
from scenarios.comparison import Agent, Comparison, Domain, Measure, compare
from sinks import Regret

def comparison():
    return Comparison(
        domains={"coins": Domain(lambda: [BernoulliBandit([0.7, 0.5])], steps=20)},
        agents={"ucb1": Agent(lambda c=1.0: [SampleAverage(), UCB1(c=c)])},
        sinks=lambda: [Regret()],
        measures=[Measure("regret", best="low")],
    )

if __name__ == "__main__":
    raise SystemExit(compare(Command(__file__, "Coins.", "--set c=2"), comparison))
"""


def test_a_script_of_ones_own_is_a_command_whose_runs_replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "argv", ["coins.py", "--set=c=2", "--out=out", "--no-report"])
    (tmp_path / "coins.py").write_text(SCRIPT)
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path("coins.py", run_name="__main__")
    again = replay("out", pd.read_csv("out/runs.csv").run[5])
    last = run(closed_loop(*again.stages, runs=again.runs, steps=again.steps, seed=again.seed))
    assert again.measure(last) == again.recorded
    assert (again.settings["c"], again.code_changed) == (2, False)


def test_measures_that_would_not_fit_in_memory_are_refused_after_one_batch(tmp_path):
    wide = Measure("map", lambda last: np.zeros((len(last.run), 5000)))
    with pytest.raises(UsageError, match=r"over 7\.5 GiB"):
        replace(RAMPS, measures=[wide], curves=[]).run(
            tmp_path, domains=["ramp"], agents=["always"], runs=200_000, workers=1
        )
