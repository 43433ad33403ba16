"""Agents are ranked only by corrected tests, and luck is kept out of what is reported."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from components import BernoulliBandit, EpsilonGreedy, SampleAverage
from scenarios import exploration
from scenarios.catalog.mdps import INVERSE, ROOT, does_the_root_always_win
from scenarios.command import UsageError
from scenarios.comparison import Agent, Comparison, Domain, Experiment, Measure
from scenarios.comparison.cases import cases_of, lay_out
from scenarios.comparison.findings import findings, short_table
from scenarios.comparison.pairs import compare_pairs
from scenarios.comparison.recipe import case_graph
from scenarios.comparison.report import page
from scenarios.comparison.results import Results
from scenarios.comparison.tables import means_table
from scenarios.runs.jobs import Outcomes
from sinks import FirstReward

DRAWS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "skewed": lambda random, shape: random.lognormal(0, 1.5, shape),
    "binary": lambda random, shape: random.integers(2, size=shape).astype(float),
    "clustered": lambda random, shape: (
        random.integers(2, size=shape) + random.normal(0, 0.01, shape)
    ),
}
PLAIN = Comparison(
    domains={"world": Domain(list)},
    agents={name: Agent(lambda x=0: []) for name in "abcdefgh"},
    measures=[Measure("score")],
)
TIMED = replace(PLAIN, measures=[Measure("time", reached="done")])


def made_up(comparison, measures, runs, **experiment):
    """Results whose runs have the measures that ``measures(case)`` gives."""
    if experiment:
        comparison = replace(comparison, experiments=[Experiment("world", **experiment)])
    panels = lay_out(comparison, [], [], {}, None, runs, 100)
    graphs = {case.key: case_graph(comparison, case) for case in cases_of(panels)}
    outcomes = {c.key: Outcomes.checked(c.jobs().runs, measures(c), {}) for c in cases_of(panels)}
    return Results(comparison, panels, graphs, outcomes, Path(), 0, printed=short_table)


@pytest.fixture
def quick_holm(monkeypatch):
    """statsmodels collects garbage in each correction, which would take most of a test's time."""
    monkeypatch.setattr("gc.collect", lambda: 0)


@pytest.mark.usefixtures("quick_holm")
@pytest.mark.parametrize(
    ("draw", "runs"), [("normal", 30), ("skewed", 10), ("binary", 3), ("clustered", 3)]
)
def test_eight_equal_agents_are_seldom_ranked(draw, runs):
    random, tries, ranked = np.random.default_rng(0), 100 if draw == "binary" else 200, 0
    for _ in range(tries):
        pairs = compare_pairs(dict(zip("abcdefgh", DRAWS[draw](random, (8, runs)), strict=True)))
        ranked += min(pairs.p_adjusted.values()) < 0.05
    assert ranked / tries < 0.05 + 3 * (0.05 * 0.95 / tries) ** 0.5


def test_p_values_are_welchs_with_holms_correction():
    random = np.random.default_rng(0)
    a, b, c = random.normal(0, 1, 40), random.normal(0.5, 2, 50), random.normal(1, 1, 30)
    raw = [stats.ttest_ind(*pair, equal_var=False).pvalue for pair in ((a, b), (a, c), (b, c))]
    by_hand = np.maximum.accumulate(np.sort(raw) * [3, 2, 1])
    assert sorted(compare_pairs({"a": a, "b": b, "c": c}).p_adjusted.values()) == pytest.approx(
        by_hand
    )


@pytest.mark.parametrize(("runs", "p"), [(3, 2 / 20), (5, 2 / 252)])
def test_all_successes_against_none_has_its_exact_chance(runs, p):
    assert compare_pairs({"a": np.ones(runs), "b": np.zeros(runs)}).p("b", "a") == pytest.approx(p)


@pytest.mark.parametrize(
    ("means", "says"),
    [
        ({"c": 50}, "c has the highest mean score, 50.00 ± 0.71. It is clearly ahead of every"),
        ({"c": 50, "d": 49.9}, "no agent is clearly best by mean score. These runs cannot tell c"),
        ({"c": 3}, "these runs cannot tell a, b, c, d, e, f, g and h apart"),  # alone, p = 0.017
    ],
)
def test_an_agent_is_called_best_only_if_it_is_ahead_of_every_other(means, says):
    results = made_up(PLAIN, lambda case: {"score": means.get(case.agent, 0) + np.arange(-2, 3)}, 5)
    [sentence] = findings(results)
    assert says in sentence


@pytest.mark.usefixtures("quick_holm")
def test_the_best_of_a_sweep_of_noise_is_not_flattered():
    random, reported = np.random.default_rng(0), []
    for _ in range(60):
        results = made_up(
            PLAIN,
            lambda case: {"score": random.normal(size=4)},
            runs=4,
            agents=["a"],
            sweep=("x", range(10)),
        )
        reported.append(float(re.search(r"score is (\S+)", findings(results)[0])[1]))
    # On all four runs, the best of ten would average 0.77.
    assert abs(np.mean(reported)) < 3 * (1 / 2 / 60) ** 0.5


@pytest.mark.parametrize(
    ("values", "runs", "says"),
    [([1, 2], 1, "no value of x is called best"), ([1], 3, "the mean score of a:x=1 is 7")],
)
def test_a_sweep_with_nothing_to_hold_out_or_choose_has_a_report(values, runs, says):
    results = made_up(
        PLAIN, lambda _: {"score": [7] * runs}, runs, agents=["a"], sweep=("x", values)
    )
    assert says in page(results, "", {}).html()


def lucky_at_one(beta):
    """Runs 2, 4 and 6 favour 1, and the others favour 2."""
    return [1, 90, 2, 90, 3, 90] if beta == 1 else [11, 0, 12, 0, 13, 0]


def test_the_terminal_shows_a_sweeps_best_on_held_out_runs():
    both = [Experiment("world", ["b"]), Experiment("world", ["a"], sweep=("x", [1, 2]))]
    results = made_up(
        replace(PLAIN, experiments=both), lambda c: {"score": lucky_at_one(c.settings["x"])}, 6
    )
    assert re.search(r"The other half gave:\nagent +score\na:x=1 +2.00 \+/- 0.58\n", repr(results))


def test_the_two_bonuses_meet_at_their_best_on_held_out_runs():
    duel = Experiment("chain", [ROOT, INVERSE], sweep=("beta", [1, 2]))
    comparison = replace(exploration.comparison(), experiments=[duel])
    results = made_up(comparison, lambda c: {"return": lucky_at_one(c.settings["beta"])}, 6)
    _, sentence = does_the_root_always_win(results)
    assert "neither is clearly ahead: β/√n earns 2.00 ± 0.58 at β = 1" in sentence


def timed(**times):
    """A negative time stands for a run that was stopped then."""

    def measures(case):
        return {"time": np.abs(times[case.agent]), "done": np.greater(times[case.agent], 0)}

    return made_up(TIMED, measures, len(times["a"]), agents=list(times))


def test_a_censored_time_is_shown_as_a_share_a_restricted_mean_and_a_median():
    results = timed(a=[10, 20, 30, -100], b=[40, 60, -100, -100])
    header, a, b = (row[:4] for row in means_table(results, *results.panels, medians=True))
    assert header == ["agent", "time: reached", "restricted mean", "median"]
    assert a == ["a", "3 of 4", "40 ± 20", "25"]
    assert b == ["b", "2 of 4", "75 ± 15", "at least 80"]
    for shown in (repr(results), page(results, "", {}).html()):
        assert "3 of 4" in shown
        assert "had not reached the goal by 100 as 100" in shown
        assert not re.search("(?<!estricted )(?<!true )[Mm]ean time", shown)


def test_agents_that_never_arrive_do_not_differ_by_how_long_they_ran():
    assert "cannot tell a and b apart" in findings(timed(a=[-100] * 9, b=[-112] * 9))[0]


def test_a_placeholder_for_never_is_refused():
    with pytest.raises(UsageError, match="must be how long the run lasted"):
        repr(timed(a=[5, 0, 7]))


@pytest.mark.parametrize("reached", ["found", ""])
def test_a_users_time_to_the_first_reward_is_censored(tmp_path, reached):
    results = Comparison(
        domains={"rare": Domain(lambda: [BernoulliBandit([0.01, 0.01])], steps=100)},
        agents={"any": Agent(lambda: [SampleAverage(), EpsilonGreedy()])},
        sinks=lambda: [FirstReward()],
        measures=[Measure("first_reward", best="low", reached=reached)],
    ).run(tmp_path, runs=400, report=False)
    [case], share = results.cases, 1 - 0.99**100
    error = (share * (1 - share) / 400) ** 0.5
    assert abs(results.reached(case, "first_reward").mean() - share) < 3 * error
    mean = results.estimate(case, "first_reward")
    assert abs(mean.mean - share / 0.01) < 3 * mean.std_error  # a geometric time, cut at 100
    assert results.runs.first_reward.max() == 100
    assert "restricted mean" in repr(results)


def test_the_statistics_libraries_load_only_when_a_pair_is_tested():
    code = "import sys, scenarios.comparison.findings; assert 'scipy.stats' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
