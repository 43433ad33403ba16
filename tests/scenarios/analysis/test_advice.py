"""The settings that are recommended, from a table alone and from fresh runs."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.diagnostic import linear_reset

from scenarios.analysis.coding import Categorical, Numeric
from scenarios.analysis.misfit import quartic_p, reset_p
from scenarios.analysis.surface import analyze
from scenarios.report.files import result_files
from scenarios.report.screening import Screening
from scenarios.report.screening.summary import short_table
from scenarios.study import FullFactorial, Linear, Study

LEVELS = np.linspace(-1, 1, 5)
CODINGS = [Numeric("a", -1, 1), Numeric("b", -1, 1)]


def grid(shape, seeds=3, noise=0.1, seed=0):
    runs = pd.DataFrame(list(product(LEVELS, repeat=2)) * seeds, columns=["a", "b"])
    return runs.assign(y=np.random.default_rng(seed).normal(shape(runs.a, runs.b), noise))


def said(runs, codings=CODINGS, **options):
    """The terminal's text, and the response's part of summary.json."""
    screening = Screening("A sweep", analyze(runs, codings, ["y"], **options), "y")
    summary = json.loads(result_files(screening, report=False)["summary.json"])
    return short_table(screening), summary["responses"]["y"]


def diverging(a, b):
    """An error that is lowest, at 1, just before it blows up. No quadratic comes near it."""
    return 1 + 4 * (a - 0.5) ** 2 + b**2 + 100 * (a > 0.7)


def test_a_model_that_fits_recommends_its_optimum_between_the_points():
    text, summary = said(grid(lambda a, b: 9 - 4 * (a - 0.25) ** 2 - 4 * b**2))
    advice = summary["recommended"]
    assert advice["source"] == "model"
    assert advice["settings"] == pytest.approx({"a": 0.25, "b": 0}, abs=0.02)
    assert advice["mean"] == pytest.approx(9, abs=3 * advice["std_error"])
    assert "Lack of fit" not in text


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_model_that_misses_gives_way_to_the_best_point_and_predicts_nothing(seeds):
    text, summary = said(grid(diverging, seeds, noise=0.02), minimize=["y"])
    advice = summary["recommended"]
    assert summary["optimum"]["predicted"] < 0
    assert (advice["source"], advice["settings"]) == ("observed", {"a": 0.5, "b": 0})
    assert advice["mean"] == pytest.approx(1, abs=3 * advice["std_error"])
    assert "Lack of fit is significant" in text
    assert "predicted" not in text


def test_a_peak_between_level_points_is_recommended_with_their_mean_and_no_prediction():
    def peak(a, b):
        return np.maximum(100 - 90 * (a - 0.25) ** 2, 0)

    runs = grid(peak, noise=1)
    text, summary = said(runs)
    advice = summary["recommended"]
    assert (summary["optimum"]["doubt"], advice["source"]) == ("misfit", "model")
    assert peak(**advice["settings"]) > peak(0.5, 0)
    assert advice["mean"] == pytest.approx(runs.query("0 <= a <= 0.5 and b == 0").y.mean())
    assert "predicted" not in text


def test_the_best_of_many_equal_points_is_not_credited_with_its_luck():
    tables = (grid(lambda a, b: -50 * (a > 0.7), noise=1, seed=seed) for seed in range(40))
    advice = [analyze(runs, CODINGS, ["y"]).responses["y"].recommended for runs in tables]
    assert {each.source for each in advice} == {"observed"}
    # The best of 20 means of three runs is too high by 1.08 on average.
    means = pd.Series([each.mean for each in advice])
    assert abs(means.mean()) < 3 * means.sem() < 0.5


def test_one_lucky_run_does_not_beat_many_good_ones():
    runs = pd.DataFrame({"a": np.repeat(LEVELS, [20, 20, 1, 20, 20])})
    runs["y"] = np.repeat([0, 10, 10.4, 0, 10], [20, 20, 1, 20, 20]) + np.resize([0, 1, 0, -1], 81)
    assert said(runs, CODINGS[:1])[1]["recommended"]["settings"]["a"] != 0


def test_settings_at_which_runs_fail_are_not_recommended():
    runs = grid(lambda a, b: 3 * a + 3 * b, seeds=4)
    runs.loc[(runs.a + runs.b > 1.4) & (runs.index >= 25), "y"] = np.nan
    _, summary = said(runs)
    assert summary["optimum"]["doubt"] == "failures"
    assert sum(summary["recommended"]["settings"].values()) == 1


def test_the_best_point_is_chosen_after_blocks_are_allowed_for():
    runs = grid(diverging, seeds=2, noise=0.01).assign(day=np.repeat([0, 1], 25))
    runs["y"] += np.where(runs.day, 30, -30)
    advice = said(runs, block="day", minimize=["y"])[1]["recommended"]
    assert advice["settings"] == {"a": 0.5, "b": 0}
    assert advice["mean"] == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(("bump", "source"), [(0, "model"), (2, "observed")])
def test_an_inactive_setting_is_not_recommended(bump, source):
    runs = pd.DataFrame(list(product(LEVELS, [np.nan, 0, 1, 2])) * 3, columns=["a", "strength"])
    runs["boost"] = runs.strength.notna()
    mean = runs.a - 9 * runs.boost + bump * (runs.a == 0.5)
    runs["y"] = np.random.default_rng(0).normal(mean, 0.1)
    strength = Numeric("strength", 0, 2, when=(("boost", (True,)),))
    text, summary = said(runs, [CODINGS[0], Categorical("boost", (False, True)), strength])
    assert summary["recommended"]["source"] == source
    assert summary["recommended"]["settings"] == {"a": 0.5 if bump else 1, "boost": False}
    assert "strength=" not in text


def test_the_terminal_names_the_log_scales():
    runs = grid(lambda a, b: a).eval("b = 10 ** b")
    assert "On a log scale: b." in said(runs, [CODINGS[0], Numeric("b", 0.1, 10, log=True)])[0]


def test_reset_agrees_with_statsmodels():
    surface = analyze(grid(lambda a, b: np.exp(a + b), 2, 0.5), CODINGS, ["y"]).responses["y"]
    assert reset_p(surface.full) == pytest.approx(linear_reset(surface.fit, use_f=True).pvalue)


def test_the_quartic_test_compares_two_least_squares_fits():
    runs = grid(lambda a, b: np.exp(a + b), 1, 0.1)
    surface = analyze(runs, CODINGS, ["y"]).responses["y"]
    terms = [runs.a**i * runs.b**j for i, j in product(range(5), repeat=2) if i + j <= 4]
    quartic = OLS(runs.y, np.column_stack(terms)).fit()
    assert quartic_p(surface.full) == pytest.approx(quartic.compare_f_test(surface.fit)[1])


def noisy_error(settings, seed):
    return {"y": diverging(**settings) + np.random.default_rng(seed).normal(0, 0.02)}


def pure_noise(settings, seed):
    return {"y": np.random.default_rng(seed).normal()}


def study(function, **more):
    factors = [Linear("a", -1, 1), Linear("b", -1, 1)]
    return Study(function=function, factors=factors, responses=["y"], minimize=["y"], **more)


def test_a_point_that_was_run_beats_the_optimum_on_fresh_runs(tmp_path):
    made = study(noisy_error, design=FullFactorial(5), replicates=2)
    results = made.run(out=tmp_path, workers=1, report=False)
    found = results.summary["responses"]["y"]
    advice = found["recommended"]
    assert found["optimum"]["confirmed"] > 2
    assert (advice["source"], advice["settings"]) == ("observed", {"a": 0.5, "b": 0})
    assert advice["mean"] == pytest.approx(1, abs=4 * 0.02 / np.sqrt(advice["runs"]))
    assert "recommended, a point that was run: a=0.5, b=0" in repr(results)


def test_the_winner_is_reported_on_runs_that_did_not_choose_it(tmp_path):
    made = study(pure_noise, design=FullFactorial(3), replicates=1, confirmation_runs=5)
    screening = made.run(out=tmp_path, workers=1, report=False).screening
    contest = screening.contests["y"]
    candidates = [screening.confirmed["y"], *contest.points]
    (heat,) = (each for each in candidates if each.settings == contest.winner.settings)
    assert heat is min(candidates, key=lambda each: each.mean + each.std_error)
    assert contest.winner.runs == heat.runs
    assert contest.winner.mean != heat.mean
