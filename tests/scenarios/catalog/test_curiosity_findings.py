"""Each sentence about curiosity holds for the runs that it is made from. These are made up."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from scenarios import curiosity, noisy_tv
from scenarios.catalog.curiosity.findings import why_ude_likes_noise
from scenarios.catalog.rewards import spaces
from scenarios.comparison.cases import cases_of, lay_out
from scenarios.comparison.findings import findings
from scenarios.comparison.recipe import case_graph, curve_key
from scenarios.comparison.results import Results
from scenarios.runs.jobs import Outcomes


def made_up(comparison, domain, measures, sweep=None):
    """Results of runs of 1,000 steps, from each case's measures by the name of its agent."""
    runs = len(next(iter(next(iter(measures.values())).values())))
    agents = list(dict.fromkeys(name.split(":")[0] if sweep else name for name in measures))
    panels = lay_out(comparison, [domain], agents, {}, sweep, runs, 1000)
    graphs, outcomes = {}, {}
    for case in cases_of(panels):
        graphs[case.key] = case_graph(comparison, case)
        outcomes[case.key] = Outcomes.checked(case.jobs().runs, measures[case.agent], {})
    return Results(comparison, panels, graphs, outcomes, Path(), 0)


def said(comparison, *given):
    results = made_up(comparison, *given)
    return [*comparison.findings(results), *comparison.notes(results, *results.panels)]


def test_the_papers_agent_has_no_noise_arm_in_a_maze():
    measures = {"late_share_tv": [0.2, 0.3], "mean_curiosity": np.ones((2, 58, 3))}
    assert said(noisy_tv.comparison(), "tv-maze", {"paper": measures}) == []


@pytest.mark.parametrize(("shares", "sections"), [([0.56, 0.561], 1), ([0.32, 0.321], 0)])
def test_a_taste_for_noise_is_explained_only_where_it_was_seen(shares, sections):
    measures = {"share_random": shares, "mean_curiosity": np.ones((2, 1, 3))}
    results = made_up(noisy_tv.comparison(), "curiosity-bandit", {"paper": measures})
    assert len(why_ude_likes_noise(results)) == sections


@pytest.mark.parametrize(
    ("watched", "sentences"),
    [
        (9, ["ude (after 100 steps)."]),
        (99, []),
    ],
)
def test_an_agent_that_ends_at_the_tv_has_not_left_it(watched, sentences):
    curve = np.zeros((2, 100))
    curve[:, watched] = 0.6
    measures = {"late_share_tv": curve[:, 80:].mean(axis=1), curve_key("at_tv"): curve}
    told = said(noisy_tv.comparison(), "tv-maze", {"ude": measures})
    assert [sentence.split("On tv-maze: ")[1] for sentence in told] == sentences


def test_a_sweep_names_the_trapped_apart_from_the_free():
    late = {
        "novelty:alpha=0.1": 0,
        "novelty:alpha=0.5": 0.4,
        "ude:alpha=0.1": 0.2,
        "ude:alpha=0.5": 0.7,
    }
    measures = {name: {"late_share_tv": [share] * 2} for name, share in late.items()}
    assert said(noisy_tv.comparison(), "tv-maze", measures, ("alpha", [0.1, 0.5])) == [
        "Values of alpha at which tv-maze traps an agent: ude (0.5).",
        "Agents that tv-maze traps at no value of alpha tried: novelty.",
    ]


def rooms(**times):
    measures = {
        name: {"cover_time": steps, "coverage": np.where(np.equal(steps, 1000), 0.5, 1)}
        for name, steps in times.items()
    }
    return said(curiosity.comparison(), "four-rooms", measures)


def around(mean):
    return mean + np.arange(-5, 6)


def test_a_ratio_of_cover_times_is_one_of_restricted_means():
    [sentence] = rooms(none=around(800), novelty=around(200))
    assert "restricted mean cover time" in sentence
    assert sentence.endswith("that: novelty 25%.")
    sentence, _ = rooms(none=[1000] * 11, novelty=around(200))
    assert "is 1000 (0 of 11 runs reached the goal)" in sentence
    assert sentence.endswith("that: novelty 20%.")


def test_a_signal_is_faster_only_after_the_correction():
    times = {"none": around(500), "novelty": around(496)}  # alone, p = 0.01
    assert "novelty 99%" in rooms(**times)[0]
    assert rooms(**times, surprise=around(500), ude=around(499), empowerment=around(498)) == []


def test_the_runs_that_reached_the_goal_are_counted():
    [sentence] = rooms(none=[1000, 1000], novelty=[900, 1000])
    assert sentence.endswith("did were 1 of 2 with novelty and 0 of 2 with none.")
    measures = {"ude": {"first_reward": [5, 1000], "found": [1, 0], "coverage": [0.1, 0.1]}}
    [sentence] = said(curiosity.comparison(), "four-rooms-goal", measures)
    assert "never found the reward" in sentence
    assert sentence.endswith("1 of 2 with ude.")


def searched(**returns):
    measures = {name.replace("_", "-"): {"return": values} for name, values in returns.items()}
    return said(spaces.comparison("signals", flat=-0.1), "tv-maze", measures)


@pytest.mark.parametrize(
    ("flat", "gives"),
    [
        (700, ["75% of the gain."]),
        (901, ["a fitness that these runs cannot tell from the learned reward's."]),
        (1700, ["clearly more fitness than the learned reward."]),
        (101, []),
    ],
)
def test_a_flat_cost_is_credited_only_with_what_it_gave(flat, gives):
    _, *middle, _ = searched(fitness=around(100), flat_cost=around(flat), learned=around(900))
    assert [sentence.split(" gives ")[1] for sentence in middle] == gives


@pytest.mark.parametrize(
    ("fitness", "ending"),
    [(10, "That is 30 times as much."), (1, "is clearly more."), (299, "is not clearly more.")],
)
def test_the_gain_is_a_ratio_only_if_it_is_clear_and_fitness_is_above_zero(fitness, ending):
    told = searched(fitness=around(fitness), flat_cost=around(fitness), learned=around(300))
    assert told[0].endswith(ending)


def test_a_page_opens_with_five_findings_among_them_each_experiments_first():
    measures = {"surprise": {"return": [1, 2]}}
    comparison = replace(
        noisy_tv.comparison(),
        findings=lambda _: [],
        notes=lambda _, panel: [f"{panel.title} {n}" for n in (1, 2, 3)],
    )
    results = made_up(comparison, "tv-maze", measures)
    panels = [replace(results.panels[0], title=title) for title in "abc"]
    assert findings(replace(results, panels=panels)) == ["a 1", "a 2", "b 1", "b 2", "c 1"]
