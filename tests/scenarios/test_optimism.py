"""The optimism command, on its own and on a file of simulated people in the authors' form."""

import numpy as np
import pandas as pd
import pytest

from components import OptimismTask
from scenarios.catalog.people.seekers import optimist
from scenarios.catalog.people.stays import curves, episodes_of, stays
from scenarios.catalog.people.tidydata import STATES, folds, read_people
from scenarios.optimism import main
from sinks import LogFrame
from streams import closed_loop, run

DIRECT = [("1", 2), ("2", 1), ("3", 3), ("4", 2), ("5", 3), ("6", 3)]


def person(subject, goal, episodes):
    """The rows of someone who takes these steps, each a state and an action, in each episode."""
    rows = [
        (subject, episode, trial, state, action, 0.5)
        for episode, steps in enumerate(episodes, 1)
        for trial, (state, action) in enumerate([*steps, (goal, 0)], 1)
    ]
    return pd.DataFrame(rows, columns=["subject", "episode", "trial", "state", "action", "rt"])


def saved(tmp_path, *people):
    pd.concat(people).to_csv(path := tmp_path / "tidydata.CSV", index=False)
    return path


def test_the_authors_rules_leave_people_out_and_make_the_folds(tmp_path):
    usual = [person(n, "2CHF" if n < 8 else "4CHF", [DIRECT] * 5) for n in range(1, 12)]
    dawdling = [("1", 3)] * 40 + DIRECT
    slow = person(12, "2CHF", [dawdling] * 5)
    slow_at_first = person(13, "4CHF", [dawdling * 9, *[DIRECT] * 4])
    unfinished = person(14, "3CHF", [DIRECT] * 5)[:-1]
    trials = read_people(saved(tmp_path, *usual, slow, slow_at_first, unfinished))
    assert trials.subjects == [*range(1, 12), 13]
    assert [note.rpartition(": ")[2] for note in trials.notes] == ["14.", "12."]
    assert folds(trials) == [[1, 2, 3, 8, 9], [4, 5, 6, 10, 11], [7, 13]]
    first = trials.frame[:6]
    assert first.state.tolist() == [0, 1, 2, 3, 4, 5]
    assert first.action.tolist() == [1, 0, 2, 1, 2, 2]
    assert first.next_state.iloc[-1] == 58
    assert first.reward.tolist() == first.terminated.tolist() == [0, 0, 0, 0, 0, 1]
    assert first.row.tolist() == [2, 3, 4, 5, 6, 7]


def test_shuffled_rows_in_another_format_are_the_same_trials(tmp_path):
    rows = pd.concat([person(n, "3CHF", [DIRECT] * 5) for n in (1, 2)])
    rows.sample(frac=1, random_state=0).to_csv(tmp_path / "other.csv", sep=";", decimal=",")
    assert (
        read_people(tmp_path / "other.csv").digest() == read_people(saved(tmp_path, rows)).digest()
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.drop(columns="episode"), "is not the authors' tidydata.CSV"),
        (lambda rows: rows.replace({"state": {"3": "S-51"}}), "row 4, has S-51"),
        (lambda rows: rows.replace({"action": {1: 4}}), "column 'action', row 3"),
        (lambda rows: rows.drop(index=2), "none lost or repeated"),
        (lambda rows: rows[:20], "nobody in"),
    ],
)
def test_a_file_of_another_form_is_refused_with_the_cause(tmp_path, capsys, spoil, message):
    path = saved(tmp_path, spoil(person(1, "2CHF", [DIRECT] * 5)))
    assert main([str(path), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err


def test_a_share_is_the_mean_over_the_later_episodes():
    steps = pd.DataFrame({"episode": [0, 1, 1, 1, 1, 2], "state": [9, 3, 8, 57, 7, 0]})
    steps = steps.assign(agent="a", group="g", terminated=[True, False, False, False, True, False])
    table = stays(episodes_of(steps, ["agent", "group"]), "group")
    assert table.to_numpy().tolist() == [["a", "g", (2 / 4 + 0) / 2, (4 + 1) / 2, 1]]


def test_a_curve_ends_where_most_runs_have_been_stopped():
    episodes = pd.DataFrame({"episode": [1, 1, 1, 1, 2, 2, 3], "share": [0, 0, 1, 1, 1, 0.5, 0]})
    found = curves(episodes.assign(agent="a", group="g"), "group")
    assert found.loc["a", "g"]["mean"].to_dict() == {1: 0.5, 2: 0.75}


def test_optimists_stay_longer_in_the_stochastic_part(tmp_path):
    assert main(["--agent", "novelty", "--runs", "40", "--out", str(tmp_path)]) == 0
    episodes = pd.read_csv(tmp_path / "episodes.csv").query("episode > 1")
    shares = episodes.groupby(["optimism", "run"]).share.mean().groupby("optimism")
    mean, error = shares.mean(), shares.sem()
    assert mean["high"] - mean["low"] > 4 * np.hypot(error["high"], error["low"])
    assert "Who stays" in (tmp_path / "report.html").read_text(encoding="utf-8")


def simulated_people(goals, later_curiosity):
    agent = optimist("novelty", has_habit=True).build(
        **{"alpha": 0.05, "gamma_curiosity": 0.6, "lambda_reward": 0.8, "lambda_curiosity": 0.7},
        **{"first_value": 1, "first_curiosity": 0.5, "beta": 10, "bias_2": 0, "bias_3": 0},
        **{"later_curiosity": np.array(later_curiosity), "habit_weight": 1, "habit_alpha": 0.4},
    )
    log = LogFrame(fields=["episode", "state", "action"])
    run(closed_loop(OptimismTask(), *agent, log, episodes=5, steps=50_000))
    steps = log.frame.assign(state=np.array(STATES)[log.frame.state], action=log.frame.action + 1)
    for subject, rows in steps.groupby("run"):
        episodes = [each[["state", "action"]].to_numpy() for _, each in rows.groupby("episode")]
        yield person(subject, goals[subject], episodes)


def test_simulated_people_are_fitted_and_set_beside_their_agents(tmp_path, monkeypatch):
    monkeypatch.setattr("scenarios.fitting.search.MOST_STEPS", 8)  # a rough fit is quick
    people = simulated_people(["2CHF", "2CHF", "4CHF", "4CHF"], [0.5, 0.5, -0.5, -0.5])
    path, out = saved(tmp_path, *people), tmp_path / "out"
    assert main([str(path), "--agent", "novelty", "--runs", "2", "--out", str(out)]) == 0
    models, fits, trials, table = (
        pd.read_csv(out / f"{name}.csv") for name in ("models", "fits", "trials", "stays")
    )
    assert models.agent.tolist() == ["novelty", "novelty+habit"]
    assert len(trials) == 2 * (pd.read_csv(path).action > 0).sum()
    assert len(trials) / 2 * np.log(1 / 3) < models.held_out[0] < models.held_out[1]
    assert (fits["later_curiosity[2 CHF]"] > fits["later_curiosity[4 CHF]"]).all()
    assert table.agent.unique().tolist() == ["people", "novelty", "novelty+habit"]
    assert "A habit changes" in (out / "report.html").read_text(encoding="utf-8")
