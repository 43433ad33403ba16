"""Each sentence about curiosity holds for the runs that it is made from. These are made up."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from scenarios import curiosity, noisy_tv
from scenarios.comparison.cases import cases_of, lay_out
from scenarios.comparison.findings import findings
from scenarios.comparison.recipe import case_graph, curve_key
from scenarios.comparison.results import Results
from scenarios.motivation import rewards
from scenarios.motivation.findings import why_ude_likes_noise
from scenarios.study.jobs import Outcomes


def made_up(comparison, domain, measures, sweep=None):
    """Results of two runs of 1,000 steps, from each case's measures by the name of its agent."""
    agents = list(dict.fromkeys(name.split(":")[0] if sweep else name for name in measures))
    panels = lay_out(comparison, [domain], agents, {}, sweep, 2, 1000)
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
        (9, ["On tv-maze, ude watches up to 60.0% of the time, but under 10% after 100 steps."]),
        (99, []),
    ],
)
def test_an_agent_that_ends_at_the_tv_has_not_left_it(watched, sentences):
    curve = np.zeros((2, 100))
    curve[:, watched] = 0.6
    measures = {"late_share_tv": curve[:, 80:].mean(axis=1), curve_key("at_tv"): curve}
    assert said(noisy_tv.comparison(), "tv-maze", {"ude": measures}) == sentences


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


def test_a_ratio_of_cover_times_is_a_bound_if_runs_were_cut_short():
    assert rooms(none=[799, 801], novelty=[199, 201])[0].endswith("that: novelty 25%.")
    assert rooms(none=[1000, 1000], novelty=[199, 201])[0].endswith("novelty 20% or less.")


def test_unfinished_runs_are_counted():
    [sentence] = rooms(none=[1000, 1000], novelty=[900, 1000])
    assert sentence.endswith("too low: 2 of 2 with none and 1 of 2 with novelty.")
    measures = {"ude": {"first_reward": [5, 1000], "found": [1, 0], "coverage": [0.1, 0.1]}}
    [sentence] = said(curiosity.comparison(), "four-rooms-goal", measures)
    assert "never found the reward" in sentence
    assert sentence.endswith("1 of 2 with ude.")


@pytest.mark.parametrize(
    ("flat", "gives"),
    [
        ([699, 701], ["75% of the gain."]),
        ([1699, 1701], ["at least as much fitness as the learned reward."]),
        ([0, 600], []),
    ],
)
def test_a_flat_cost_is_credited_only_with_what_it_gave(flat, gives):
    returns = {"fitness": [99, 101], "flat-cost": flat, "learned": [899, 901]}
    measures = {name: {"return": values} for name, values in returns.items()}
    _, *middle, _ = said(rewards.comparison("signals"), "tv-maze", measures)
    assert [sentence.split(" gives ")[1] for sentence in middle] == gives


def test_a_page_opens_with_five_findings_among_them_each_experiments_first():
    measures = {"surprise": {"return": [1, 2]}}
    comparison = replace(
        noisy_tv.comparison(), notes=lambda _, panel: [f"{panel.title} {n}" for n in (1, 2, 3)]
    )
    results = made_up(comparison, "tv-maze", measures)
    panels = [replace(results.panels[0], title=title) for title in "abc"]
    assert findings(replace(results, panels=panels)) == ["a 1", "a 2", "b 1", "b 2", "c 1"]
