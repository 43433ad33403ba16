"""The commands' agents suit themselves to the world, whatever it is called."""

from dataclasses import replace

import components as c
from scenarios import bandits, curiosity, exploration
from scenarios.comparison import Domain
from scenarios.comparison.cases import lay_out
from scenarios.comparison.recipe import case_graph


def case_of(comparison, domain, agent):
    return lay_out(comparison, [domain], [agent], {}, None, None, None)[0].cases[0]


def with_own(comparison, stage):
    return replace(comparison, domains={**comparison.domains, "own": Domain(lambda: [stage])})


def test_weight_change_is_one_agent_on_a_built_in_bandit_and_on_a_users_copy():
    comparison = with_own(curiosity.comparison(), c.DrifterDistractor())
    built_in = case_of(comparison, "drifter-distractor", "weight-change").settings
    assert case_of(comparison, "own", "weight-change").settings == built_in
    assert case_of(comparison, "own", "weight-change:gamma=0.5").settings == built_in | {
        "gamma": 0.5
    }


def test_results_show_the_settings_that_were_used(tmp_path):
    comparison = with_own(curiosity.comparison(), c.FourRooms(2))
    results = comparison.run(
        tmp_path, domains=["own", "four-rooms"], agents=["weight-change"], runs=1, steps=5
    )
    own, built_in = str(results).split("four-rooms:")
    assert "learner=q-learning" in own
    assert "learner=planner" in built_in
    assert "learner=planner;" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_optimism_suits_the_rewards_of_a_users_world():
    comparison = with_own(exploration.comparison(), c.RiverSwim())
    own = case_of(comparison, "own", "mbie-eb").settings
    assert own == case_of(comparison, "riverswim", "mbie-eb").settings
    maze = with_own(comparison, c.GridWorld("S.G"))
    assert case_of(maze, "own", "r-max").settings["optimism"] == 1


def test_means_far_from_zero_leave_no_arm_untried(tmp_path):
    results = bandits.comparison().run(
        tmp_path,
        domains=["gaussian:1000,1005,990"],
        agents=["thompson", "softmax", "ucb1"],
        runs=50,
        steps=2000,
        report=False,
    )
    assert results.runs.groupby("agent").regret.mean().between(20, 30).all()


def test_a_confidence_bound_is_as_wide_as_the_noise():
    assert case_of(bandits.comparison(), "gaussian:0,50:sigma=100", "ucb1").settings["c"] == 200


def test_q_learning_learns_before_it_chooses():
    for command, domain, agent in (
        (exploration, "chain", "q-learning"),
        (curiosity, "curiosity-bandit", "ude"),
    ):
        comparison = command.comparison()
        stages = case_graph(comparison, case_of(comparison, domain, agent)).build()
        kinds = [type(stage) for stage in stages]
        assert kinds.index(c.WatkinsQ) < kinds.index(c.EpsilonGreedy)
