"""A budget in episodes, runs that end early, the greedy test, and the deep sea."""

from dataclasses import replace

import numpy as np
import pytest

import components as c
from scenarios import deep_sea, exploration
from scenarios.catalog.deep_sea import score as deep_sea_score
from scenarios.command import UsageError
from scenarios.comparison import Comparison, Curve, Domain, Measure
from scenarios.study import replay
from sinks import LogEpisodes, Return
from streams import closed_loop, formula, run

QUIET = {"report": False, "workers": 1}


def learner(epsilon=0.3):
    return [c.WatkinsQ(reward="reward", alpha=0.5, gamma=1), c.EpsilonGreedy(epsilon=epsilon)]


def corridor():
    return c.GridWorld("S...G", step_reward=-1, rewards={"G": 0})


def walking(*more):
    return Comparison(
        domains={"corridor": Domain(lambda: [corridor(), *more])},
        agents={},
        sinks=lambda: [Return()],
        measures=[Measure("return"), Measure("late_reward", "return", late=0.2)],
        curves=[Curve("return"), Curve("reward", "return", per_step=True)],
        runs=3,
    ).plus(agents={"q": learner})


def test_curves_and_measures_are_those_of_a_plain_log_of_episodes(tmp_path):
    results = walking().run(tmp_path, episodes=200, **QUIET)
    (case,), log, runs = results.cases, LogEpisodes(), results.runs
    run(closed_loop(corridor(), *learner(), log, runs=runs.run.tolist(), episodes=200))
    steps, earned = (log.frame[name].to_numpy().reshape(3, 200) for name in ("steps", "return"))
    assert results.values(case, "episode_steps") == pytest.approx(steps.reshape(3, 100, 2).mean(2))
    assert results.values(case, "return over time") == pytest.approx(earned.cumsum(1)[:, 1::2])
    assert runs.late_episode_return.tolist() == pytest.approx(earned[:, 160:].mean(axis=1))
    assert runs.late_reward.tolist() == pytest.approx(
        earned[:, 160:].sum(1) / steps[:, 160:].sum(1)
    )
    assert runs.steps_taken.tolist() == steps.sum(axis=1).tolist()
    assert (runs.episodes == 200).all()
    assert not runs.capped.any()
    assert results.curves.episodes.max() == 200
    assert (runs.greedy_return == c.optimal_values(corridor(), gamma=1)[0].max()).all()
    assert (runs.greedy_return > runs.late_episode_return).all()
    assert (runs.greedy_terminated == 1).all()


def test_a_run_does_not_depend_on_its_batch_and_can_be_replayed(tmp_path):
    """After two episodes the greedy policy still has ties, so its test uses random numbers."""
    comparison, choices = walking(), {"episodes": 2, "paired": True, **QUIET}
    comparison.run(tmp_path / "grown", runs=1, **choices)
    grown = comparison.run(tmp_path / "grown", runs=3, **choices).runs
    assert grown.equals(comparison.run(tmp_path / "whole", **choices).runs)
    again = replay(tmp_path / "whole", grown.run[2], comparison)
    last = run(closed_loop(*again.stages, runs=again.runs, steps=again.steps, seed=again.seed))
    assert again.measure(last) == again.recorded


def test_tuning_can_optimise_the_greedy_return(tmp_path):
    tune = {"tune": {"epsilon": [0.1, 1.0]}, "episodes": 200, "runs": 1, "tune_runs": 1, **QUIET}
    greedy = walking().run(tmp_path / "a", tune_for="greedy_return", **tune).tuning
    assert (greedy["mean"] == c.optimal_values(corridor(), gamma=1)[0].max()).all()
    assert walking().run(tmp_path / "b", **tune).cases[0].tuned == {"epsilon": 0.1}


def test_runs_that_hit_the_cap_are_counted_with_their_unfinished_episode(tmp_path):
    results = walking().run(tmp_path, episodes=200, steps=3, **QUIET)  # the goal is 4 steps away
    assert "3 of 3 runs of q on corridor hit the cap of 3 steps" in repr(results)
    assert (results.runs[["capped", "episodes", "late_episode_steps"]] == [1, 0, 3]).all(axis=None)
    assert (results.values(results.cases[0], "episode_return") == -3).all()


@pytest.mark.parametrize("length", [{"steps": 1000}, {"episodes": 5}])
def test_a_run_that_ends_itself_keeps_its_last_value_in_a_curve(tmp_path, length):
    @formula
    def run_ended(terminated) -> bool:
        return terminated > 0

    results = walking(run_ended()).run(tmp_path, **length, **QUIET)
    earned = results.runs["return"].to_numpy()
    assert (results.runs.episodes == 1).all()
    assert len(set(earned)) > 1
    assert (results.values(results.cases[0], "return over time")[:, -1] == earned).all()
    assert "cap of" not in repr(results)


def test_a_domain_without_episodes_is_refused(tmp_path):
    with pytest.raises(UsageError, match="riverswim has no episodes"):
        exploration.comparison().run(tmp_path, domains=["riverswim"], episodes=5, **QUIET)


def test_the_deep_sea_score_is_the_share_of_seas_solved_in_time(tmp_path):
    agents = ["bootstrapped-q", "q-learning"]
    choices = {"sweep": ("size", [10, 16, 50]), "agents": agents, "episodes": 1200, "runs": 1}
    results = deep_sea.comparison().run(tmp_path, **choices, **QUIET)
    runs = results.runs
    assert runs.solved.tolist() == [1, 1, 0, 0, 0, 0]
    assert (runs.episodes == runs.episodes_to_solve).all()
    assert (runs.steps_taken == runs.episodes * runs["size"]).all()
    scores = [deep_sea_score(results, cases)[0] for cases in results.panels[0].lines().values()]
    assert scores == pytest.approx([2 / 3, 0])


def test_room_changes_nothing_that_an_agent_meets():
    small, roomy = (c.DeepSea(4, room=room).table for room in (0, 9))
    assert roomy.states == 82
    for name in ("next_state", "reward", "terminated"):
        assert np.array_equal(getattr(small, name), getattr(roomy, name)[:34])


def test_a_world_that_cannot_be_saved_still_gets_a_greedy_test(tmp_path):
    pytest.importorskip("gymnasium")
    choices = {"domains": ["gym:Blackjack-v1"], "agents": ["q-learning"], "episodes": 5, "runs": 1}
    runs = exploration.comparison().run(tmp_path, **choices, **QUIET).runs
    assert (runs.episodes[0], runs.greedy_terminated[0]) == (5, 1)


def test_a_late_measure_per_something_that_never_happens_is_not_the_number_of_steps(tmp_path):
    """The goal is four steps away, so no episode ends in three steps, each of which costs 1."""
    pay = Measure("pay", "return", late=2 / 3, per="episodes_ended")
    runs = replace(walking(), measures=[pay]).run(tmp_path, steps=3, **QUIET).runs
    assert runs.pay.tolist() == pytest.approx([-2] * 3)
    assert runs.late_episode_steps.tolist() == [1] * 3


def test_an_agent_with_no_greedy_policy_cannot_be_tuned_for_its_return(tmp_path):
    @formula
    def next_action(reward) -> int:
        return 1

    comparison = walking().plus(agents={"blind": lambda idle=0: [next_action()]})
    choices = {"agents": ["blind"], "tune": {"idle": [0, 1]}, "episodes": 2, **QUIET}
    with pytest.raises(UsageError, match="greedy_return is not measured for blind on corridor"):
        comparison.run(tmp_path, tune_for="greedy_return", **choices)
