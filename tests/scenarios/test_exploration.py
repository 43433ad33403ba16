"""The exploration command."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from scenarios import trace
from scenarios.catalog.mdps import INVERSE, ROOT, does_the_root_always_win
from scenarios.comparison import Experiment
from scenarios.exploration import comparison, main


def test_the_usual_agents_run_on_a_typed_map_and_the_optimal_one_takes_the_shortest_path(tmp_path):
    (tmp_path / "map.txt").write_text("S..\n##.\nG..\n", encoding="utf-8")
    flags = ["--domain", f"grid:{tmp_path / 'map.txt'}", "--steps", "3000", "--runs", "3"]
    assert main([*flags, "--out", str(tmp_path / "out"), "--no-report"]) == 0
    means = pd.read_csv(tmp_path / "out" / "runs.csv").groupby("agent")["return"].mean()
    assert set(means.index) == set(comparison().agents) - {"psrl", "bootstrapped-q"}
    assert means["optimal"] == 500 == means.max()
    assert means["mbie-eb"] > 450


def test_settings_in_an_environments_name_go_to_gymnasium(tmp_path):
    pytest.importorskip("gymnasium", reason="needs the gym extra")
    lake = "gym:FrozenLake-v1:is_slippery=false,map_name=8x8,steps=140"
    runs = comparison().run(tmp_path, domains=[lake], agents=["optimal"], report=False).runs
    assert set(runs["return"]) == {10}  # the goal is 14 steps away
    assert (set(runs["episodes"]), set(runs["late_episode_steps"])) == ({10}, {14})


def test_only_an_episodic_domain_counts_episodes_even_if_none_ends(tmp_path):
    chosen = {"domains": ["mountain-car", "chain"], "agents": ["sarsa"], "runs": 2, "steps": 50}
    runs = comparison().run(tmp_path, report=False, **chosen).runs.groupby("domain").first()
    car = runs.loc["mountain-car"]
    assert (car["episodes"], car["late_episode_steps"], car["alpha"]) == (0, 10, 0.5 / 8)
    assert pd.isna(runs.loc["chain", "episodes"])


@pytest.mark.parametrize(("beta", "figure"), [(0, 2164), (20, 3400)])
def test_bayesian_beb_earns_the_known_figures_on_chain(beta, figure, tmp_path):
    choices = {"domains": ["chain"], "agents": [f"bayesian-beb:beta={beta}"], "runs": 1000}
    earned = comparison().run(tmp_path, report=False, **choices).runs["return"]
    error = earned.std() * (1 / 1000 + 1 / 500) ** 0.5  # the figure is a mean of runs too
    assert abs(earned.mean() - figure) < 3 * error


def test_the_lectures_question_is_answered_from_the_runs(tmp_path):
    def answer(beta):
        duel = Experiment("riverswim", [ROOT, INVERSE], sweep=("beta", [beta]))
        results = replace(comparison(), experiments=[duel]).run(tmp_path / str(beta), runs=30)
        return does_the_root_always_win(results)

    verdict, detail = answer(100_000)  # β/√n is then still exploring when the run ends
    assert verdict == "β/√n does not always beat β/n."
    assert "more at 0 of 1 values of β, and β/n at 1 of them" in detail
    assert verdict in (tmp_path / "100000" / "report.html").read_text(encoding="utf-8")
    assert "no case" in answer(0)[0]  # the two are then one agent


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--domain", "gym:CartPole-v1"], "continuous"),
        (["--domain", "gym:FrozenLak-v1"], "Did you mean 'FrozenLake-v1'"),
        (["--domain", "gym:Blackjack-v1", "--agent", "optimal"], "needs a TabularMDP's table"),
        (["--domain", "gym:FrozenLake-v1:slipery=false"], "slipery"),
        (["--domain", "gym:FrozenLake-v1:map_name=9x9"], "9x9"),
        (["--domain", "grid:missing.txt"], "cannot read the map missing.txt"),
        (["--agent", "mbie"], "The choices are optimal, model-based, mbie-eb"),
    ],
)
def test_a_mistake_gets_a_message(flags, message, tmp_path, capsys):
    if flags[1].startswith("gym:"):
        pytest.importorskip("gymnasium", reason="needs the gym extra")
    assert main([*flags, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err


def test_a_map_with_a_relative_path_replays_from_elsewhere(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("map.txt").write_text("S..\n##.\nG..\n", encoding="utf-8")
    choices = {"domains": ["grid:map.txt"], "agents": ["q-learning"], "steps": 3000, "runs": 3}
    run = comparison().run("out", report=False, **choices).runs.run[0]
    monkeypatch.chdir("out/saved")
    assert trace.main(["--study", "..", "--run", str(run), "--every", "1000"]) == 0
    assert not capsys.readouterr().err
