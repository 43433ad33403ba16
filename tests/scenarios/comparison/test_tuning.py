"""Tuning, pairing and adding agents, on a world whose payoffs are known."""

import sys

import numpy as np
import pandas as pd
import pytest

from scenarios import trace
from scenarios.command import Command, UsageError
from scenarios.comparison import Agent, Comparison, Domain, Experiment, Measure, compare
from scenarios.runs.store import Store
from sinks import LogCSV
from streams import Random, Stage, parameter, part, reads, writes


class Weather(Stage):
    noise: float = parameter(0.0, low=0)
    luck: float = writes()
    random: Random = part()

    def step(self):
        self.luck = self.noise * self.random.normal()


class Aim(Stage):
    """Scores best at x = 2 and y = 0.1, and fails where its luck is below `floor`."""

    x: float = parameter(0.0, low=0)
    y: float = parameter(0.0)
    floor: float = parameter(-99.0)
    luck: float = reads()
    score: float = writes()

    def step(self):
        miss = (self.x - 2) ** 2 + abs(self.y - 0.1)
        self.score = (self.luck - miss) / (1.0 if self.luck > self.floor else 0.0)


def aim(x=0.0, y=0.0, idle=0.0, floor=-99.0):
    return [Aim(x=x, y=y, floor=floor)]


def picky(x=0.0, side="left"):
    """It cannot take an array."""
    return [Aim(x=x if x > 0 else 2, y=0.1 * (side == "right"))]


def sly(x=0.0):
    """It takes an array, but then builds another agent."""
    return [Aim(x=np.max(x))]


AIMING = Comparison(
    domains={
        "still": Domain(lambda: [Weather()]),
        "windy": Domain(lambda noise=1.0: [Weather(noise=noise)]),
    },
    agents={
        "aim": Agent(aim),
        "picky": Agent(picky),
        "sly": Agent(sly),
        "plain": Agent(lambda: aim()),
    },
    measures=[Measure("score"), Measure("loss", "score")],
    experiments=[Experiment("still", ["aim", "plain"])],
    steps=1,
    runs=4,
)
GRID = {"x": [1, 2, 4], "y": [0.01, 0.1, 1]}


def run(out, comparison=AIMING, **choices):
    return comparison.run(out, **{"report": False, "workers": 1, **choices})


def saved(folder):
    return {file: file.stat().st_mtime_ns for file in (folder / "saved").glob("*.npz")}


def test_each_agent_is_tuned_over_its_own_settings_and_only_winners_are_reported(tmp_path):
    results = run(
        tmp_path, agents=[*AIMING.agents, "aim:x=4"], tune=GRID | {"side": ["left", "right"]}
    )
    tuning, runs = (pd.read_csv(tmp_path / name) for name in ("tuning.csv", "runs.csv"))
    assert list(tuning)[:8] == ["domain", "agent", "x", "y", "side", "mean", "std_error", "runs"]
    assert tuning.agent.value_counts().to_dict() == {"aim": 9, "picky": 6, "sly": 3, "aim:x=4": 3}
    y = tuning.y.fillna(0.1 * (tuning.side == "right"))
    assert tuning["mean"].tolist() == pytest.approx(-((tuning.x.fillna(4) - 2) ** 2) - abs(y - 0.1))
    assert len(runs) == 5 * 4
    best = {"aim": 0, "picky": 0, "sly": -0.1, "plain": -4.1, "aim:x=4": -4}
    assert runs.groupby("agent").score.mean().to_dict() == pytest.approx(best)
    assert "edge" not in repr(results)
    assert sum(jobs.shared()["case"] == "tuning aim on still" for jobs, _ in Store(tmp_path)) == 1


def test_another_measure_can_be_tuned_for_and_an_edge_is_named(tmp_path):
    results = run(tmp_path, tune=GRID, tune_for="loss", report=True)
    assert results.cases[0].tuned == {"x": 4, "y": 1}
    for text in (repr(results), (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "at the edge of its grid: x = 4 is the highest" in text
    assert len(list(tmp_path.glob("figures/*sensitivity*.png"))) == 2


def test_the_winner_of_equal_settings_is_not_credited_with_its_luck(tmp_path):
    domains = [f"windy:noise={1 + n / 1e6}" for n in range(15)]
    results = run(tmp_path, domains=domains, agents=["aim:x=2,y=0.1"], tune={"idle": range(30)})
    assert results.tuning.query("winner")["mean"].mean() > 0.8  # it is 1.02 on average
    assert abs(results.runs.score.mean()) < 3 * results.runs.score.sem() < 0.6


def test_a_setting_does_not_win_on_the_runs_that_survived_it(tmp_path):
    results = run(tmp_path, domains=["windy"], agents=["aim"], tune={"floor": [0, -99]}, runs=20)
    assert results.tuning["mean"].idxmax() == 0
    assert results.cases[0].tuned == {"floor": -99}
    assert "tuning runs of aim on windy failed" in repr(results)


def test_a_grid_can_grow_and_goes_on_to_the_results_of_a_new_folder_on_a_cluster(tmp_path):
    local = pytest.importorskip("distributed", reason="needs the dask extra").LocalCluster
    windy = {"domains": ["windy"], "agents": ["aim", "picky"], "paired": True}
    run(tmp_path / "a", tune={"x": [3, 4]}, **windy)
    before, larger = saved(tmp_path / "a"), {"tune": {"x": [2, 3, 4]}, "runs": 6, **windy}
    grown = run(tmp_path / "a", **larger)
    assert before.items() < saved(tmp_path / "a").items()
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with local(processes=False, protocol="tcp", host="127.0.0.1", **options) as cluster:
        new = run(tmp_path / "b", scheduler=cluster.scheduler_address, **larger)
    assert grown.tuning.equals(new.tuning)
    assert grown.runs.equals(new.runs)


def test_paired_agents_meet_the_same_noise_and_keep_their_own_ids(tmp_path):
    logged = AIMING.plus({"logged": lambda: [*aim(2, 0.1), LogCSV(tmp_path / "steps.csv")]})
    agents = ["aim:floor=0", "plain", "logged"]
    results = run(tmp_path / "a", logged, domains=["windy"], agents=agents, paired=True, runs=20)
    scores = results.runs.pivot(index="pair", columns="agent", values="score")
    assert (scores.logged - scores.plain).tolist() == pytest.approx([4.1] * 20)
    assert results.runs.failure[:20].notna().tolist() == (scores.logged < 0).tolist()
    assert pd.read_csv(tmp_path / "steps.csv").run.tolist() == results.runs.run[40:].tolist()
    pairs = pd.read_csv(tmp_path / "a" / "pairs.csv").set_index(["measure", "agent", "other"])
    score, loss = (pairs.loc[name, "plain", "logged"] for name in ("score", "loss"))
    assert [score.low, score.difference, score.high] == pytest.approx([-4.1] * 3)
    assert score.p_adjusted < 0.05
    assert score.probability_of_improvement < 0.1 < 0.9 < loss.probability_of_improvement


def test_scores_are_normalised_on_each_domain(tmp_path):
    twice = AIMING.plus(domains={"calm": lambda: [Weather()]}, agents={"near": lambda: aim(1, 0.1)})
    run(tmp_path, twice, agents=["near", "plain", "aim:x=2,y=0.1"], report=True)
    scores = pd.read_csv(tmp_path / "scores.csv").query("statistic == 'iqm'")
    assert scores.score.tolist() == pytest.approx([3.1 / 4.1, 0, 1])
    assert (tmp_path / "figures" / "profiles.png").exists()


def test_adding_an_agent_to_a_folder_runs_only_that_agent(tmp_path):
    run(tmp_path)
    before, more = saved(tmp_path), AIMING.plus({"mine": lambda: aim(x=2.0)})
    assert run(tmp_path, more).runs.agent.unique().tolist() == ["aim", "plain", "mine"]
    assert len(saved(tmp_path).items() - before.items()) == 1
    with pytest.raises(UsageError, match="it has mine on still"):
        run(tmp_path)
    with pytest.raises(UsageError, match="your code has changed"):
        run(tmp_path, AIMING.plus({"mine": lambda: aim(x=3.0), "other": aim}))


MINE = """
from components import EpsilonGreedy, SampleAverage

def dither(epsilon=0.1):
    return [SampleAverage(), EpsilonGreedy(epsilon=epsilon)]
"""


def test_an_agent_in_a_file_is_tuned_paired_and_replayed(tmp_path, monkeypatch):
    from scenarios import bandits

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "mine.py").write_text(MINE)
    flags = "--domain auer-1 --agent mine.py:dither --tune epsilon=0.1,1 --runs 3 --steps 500"
    assert bandits.main([*flags.split(), "--paired", "--no-report", "--out", "out"]) == 0
    runs = pd.read_csv("out/runs.csv")
    assert runs.epsilon.tolist() == [0.1] * 3
    assert trace.main(["--study", "out", "--run", str(runs.run[1]), "--to", "steps.csv"]) == 0
    assert pd.read_csv("steps.csv").regret.iloc[-1] == runs.regret[1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--tune idel=1,2", "idle"),
        ("--tune x=,", "needs values"),
        ("--tune x=1,far", "x must be a number"),
        ("--tune x=1,-1,2", "x must be at least 0"),
        ("--tune x=1,2 --set x=1", "both set and tuned"),
        ("--domain windy --tune noise=1,2", "a domain's setting"),
        ("--tune x=1,2 --tune-for scor", "score"),
        ("--tune-for score", "need --tune"),
        ("--tune x=1,2,3,4,5,6,7,8,9,10,11 --tune-runs 500000", "lower --tune-runs"),
        ("--agent nowhere.py:mine", "there is no file"),
    ],
)
def test_a_mistake_is_refused_before_any_run(tmp_path, capsys, flags, message):
    argv = [*flags.split(), "--out", str(tmp_path / "out")]
    assert compare(Command("aiming", "", ""), lambda: AIMING, argv) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
