"""The three commands on curiosity, and the results that they must show."""

import json

import pandas as pd
import pytest

from scenarios import curiosity, noisy_tv, reward_search
from scenarios.comparison.findings import findings
from scenarios.study import replay
from streams import closed_loop, run


def means(results, measure):
    return {case.agent: results.estimate(case, measure) for case in results.cases}


def test_novelty_and_information_gain_halve_the_cover_time_of_a_random_walk(tmp_path):
    agents = ["none", "novelty", "information-gain"]
    # One information-gain run in twenty never covers the rooms, so its sd is about 11,000 steps.
    # With 100 runs the margin is three standard errors.
    results = curiosity.comparison().run(tmp_path, domains=["four-rooms"], agents=agents, runs=100)
    time = means(results, "cover_time")
    assert max(time["novelty"].high, time["information-gain"].high) < time["none"].low / 2
    assert (results.runs["return"] == 0).all()
    assert f"novelty {time['novelty'].mean / time['none'].mean:.0%}" in findings(results)[0]
    assert (tmp_path / "figures/experiment-1-visits.png").exists()


def test_weight_change_finds_the_drifter_only_if_its_predictor_adapts(tmp_path):
    fixed = "weight-change:meta_rate=0"
    results = curiosity.comparison().run(
        tmp_path, domains=["drifter-distractor"], agents=["weight-change", fixed], report=False
    )
    assert means(results, "share_drifter")["weight-change"].low > 0.5
    assert means(results, "share_distractors")[fixed].low > 0.5
    assert "weight-change gives the drifter" in findings(results)[0]


def test_the_tv_traps_surprise_but_not_information_gain(tmp_path):
    agents = ["surprise", "information-gain", "none:optimism=1000"]
    results = noisy_tv.comparison().run(tmp_path, domains=["tv-maze"], agents=agents, report=False)
    late, earned = means(results, "late_share_tv"), means(results, "return")
    assert late["surprise"].low > 0.6
    assert late["information-gain"].high < 0.15
    assert earned["information-gain"].low > 3 * earned["surprise"].high
    assert late["none:optimism=1000"].low > 0.5
    headline, *others = findings(results)
    assert "surprise" in headline
    assert "information-gain" not in headline
    assert any("information-gain (after" in sentence for sentence in others)


def test_a_tv_with_one_channel_traps_nobody(tmp_path):
    results = noisy_tv.comparison().run(
        tmp_path,
        domains=["tv-maze"],
        agents=["surprise"],
        sweep=("channels", [1, 50]),
        runs=4,
        report=False,
    )
    assert findings(results)[0].endswith("traps an agent: surprise (50).")


def test_the_absolute_value_draws_ude_to_noise(tmp_path):
    results = noisy_tv.comparison().run(tmp_path, domains=["curiosity-bandit"], runs=20)
    share = means(results, "share_random")
    assert min(share[f"paper:reading={name}"].low for name in ("listing", "white")) > 0.5
    assert share["paper:reading=equation"].high < 1 / 3
    assert "Why UDE attends to noise" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_learned_reward_beats_fitness_and_matches_singhs(tmp_path, capsys):
    flags = ["--search-runs", "3000", "--runs", "400", "--no-report", "--out", str(tmp_path)]
    assert reward_search.main(flags) == 0
    fitness = pd.read_csv(tmp_path / "runs.csv").groupby("agent")["return"]
    mean, error = fitness.mean(), fitness.sem()
    assert mean["learned"] > 5 * mean["fitness"]
    assert mean["learned"] > mean["singh"] - 3 * (error[["learned", "singh"]] ** 2).sum() ** 0.5
    assert "The learned reward: hungry_thirsty -0." in capsys.readouterr().out


def test_a_search_of_signals_continues_and_replays(tmp_path):
    flags = ["--domain", "tv-maze", "--steps", "2000", "--search-runs", "100"]
    flags += ["--out", str(tmp_path)]
    assert reward_search.main([*flags, "--runs", "2", "--no-report"]) == 0
    first = pd.read_csv(tmp_path / "runs.csv")
    assert reward_search.main([*flags, "--runs", "3"]) == 0
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert len(runs.merge(first)) == len(first) < len(runs)
    assert "learned" in (tmp_path / "report.html").read_text(encoding="utf-8")

    row = runs[runs.agent == "learned"].iloc[0]
    learned = json.loads((tmp_path / "study.json").read_bytes())["learned"]
    assert row[list(learned)].to_dict() == pytest.approx(learned)
    again = replay(tmp_path, row.run)
    loop = closed_loop(*again.stages, runs=again.runs, steps=again.steps, seed=again.seed)
    assert run(loop).return_ == row["return"]


@pytest.mark.parametrize(
    ("command", "flags", "named"),
    [
        (curiosity, "--agent novelty --set learner=plan", "planner"),
        (curiosity, "--domain four-rooms --agent empowerment:horizon=0", "rooms: horizon must be"),
        (curiosity, "--set predictor_alpha=2", "four-rooms: predictor_alpha must be above 0"),
        (curiosity, "--agent none --set gamma=1", "four-rooms: gamma must be"),
        (noisy_tv, "--agent none --set backups=5", "backups only with learner=planner"),
        (noisy_tv, "--agent none:backups=5", "backups only with learner=planner"),
        (noisy_tv, "--domain tv-maze:channels=0", "channels"),
        (reward_search, "--domain tv-maze --over conditions", "--over"),
    ],
)
def test_a_mistake_is_named(command, flags, named, tmp_path, capsys):
    assert command.main([*flags.split(), "--out", str(tmp_path)]) == 2
    assert named in capsys.readouterr().err
