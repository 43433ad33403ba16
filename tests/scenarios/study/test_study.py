import errno
import json
import math
import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from scenarios.analysis import DataError
from scenarios.command import UsageError
from scenarios.runs.store import Store
from scenarios.study import (
    Categorical,
    CentralComposite,
    FullFactorial,
    Integer,
    Linear,
    Log,
    PlackettBurman,
    Sobol,
    Study,
)
from scenarios.study.plan import Plan


def bowl(settings, seed):
    """Highest, at 10, where a = 0.25 and b = -0.5."""
    np.random.seed(seed)
    height = 10 - (settings["a"] - 0.25) ** 2 - 2 * (settings["b"] + 0.5) ** 2
    return {"return": height + 0.05 * np.random.normal()}


BOWL = Study(function=bowl, factors=[Linear("a", -1, 1), Linear("b", -1, 1)], replicates=4)


def conduct(study, out, workers=1, **options):
    return study.run(out, report=False, workers=workers, **options)


def runs_csv(study, out, **options):
    return (conduct(study, out, **options).folder / "runs.csv").read_text()


@pytest.fixture
def made(monkeypatch):
    """The ids of the design's runs, as they are saved."""
    ids, add = [], Store.add

    def spy(store, jobs, outcomes):
        add(store, jobs, outcomes)
        ids.extend(run for run in jobs.runs.tolist() if run < 2**52)

    monkeypatch.setattr(Store, "add", spy)
    return ids


def test_the_last_bit_of_an_optimum_does_not_pick_other_confirming_runs():
    a = 0.470144709291915
    first, next_to_it, other = (
        Plan(BOWL).confirmation({"a": value}) for value in (a, math.nextafter(a, 1), a + 1e-8)
    )
    assert first.runs.tolist() == next_to_it.runs.tolist() != other.runs.tolist()
    assert first.row(0)["a"] == a


def test_a_known_optimum_is_found_and_confirmed(tmp_path):
    results = conduct(replace(BOWL, confirmation_runs=400), tmp_path)
    optimum = results.summary["responses"]["return"]["optimum"]
    # The slopes' standard errors are 0.01, which moves the peak by about as much.
    assert optimum["settings"] == pytest.approx({"a": 0.25, "b": -0.5}, abs=0.05)
    assert optimum["confirmed_std_error"] == pytest.approx(0.05 / 20, rel=0.15)
    assert optimum["confirmed"] == pytest.approx(10, abs=5 * 0.05 / 20)
    written = pd.read_csv(tmp_path / "runs.csv", converters=dict.fromkeys([1, 2, 3], float))
    pd.testing.assert_frame_equal(written, results.runs, check_exact=True)
    assert list(written) == ["run", "a", "b", "return"]


def test_runs_are_shuffled_within_replicates_and_have_seeds_of_their_own(tmp_path):
    runs = conduct(BOWL, tmp_path / "0").runs
    ids = runs["run"].to_numpy().reshape(4, 16)
    assert (np.sort(ids) == np.arange(64).reshape(4, 16)).all()
    assert len({tuple(row) for row in ids % 16}) == 4
    assert (runs.groupby(runs["run"] % 16)[["a", "b"]].nunique() == 1).all(axis=None)
    other = conduct(replace(BOWL, seed=1), tmp_path / "1").runs
    assert len({*runs["return"], *other["return"]}) == 128


def test_more_replicates_add_to_the_runs_already_made(tmp_path, made):
    few = runs_csv(BOWL, tmp_path / "grown")
    more = runs_csv(replace(BOWL, replicates=6), tmp_path / "grown")
    assert runs_csv(BOWL, tmp_path / "grown") == few
    assert sorted(made) == list(range(6 * 16))
    assert more.startswith(few)
    assert more == runs_csv(replace(BOWL, replicates=6), tmp_path / "fresh")


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "disk full")])
def test_a_stopped_study_goes_on_to_the_same_table(tmp_path, monkeypatch, made, error):
    savez = np.savez

    def fail_at_the_second(file, *arrays, **named):
        if made:
            file.write(b"PK half a batch")
            raise error
        savez(file, *arrays, **named)

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fail_at_the_second)
        with pytest.raises(type(error), match="the same command goes on"):
            conduct(BOWL, tmp_path / "stopped")
    assert not (tmp_path / "stopped" / "runs.csv").exists()
    assert not json.loads((tmp_path / "stopped" / "study.json").read_text())["complete"]
    resumed = runs_csv(BOWL, tmp_path / "stopped")
    assert sorted(made) == list(range(64))
    assert resumed == runs_csv(BOWL, tmp_path / "whole")


@pytest.mark.parametrize("keep", [0, 2, 0.5, 0.99])
def test_a_damaged_batch_is_made_again(tmp_path, keep):
    whole = runs_csv(BOWL, tmp_path)
    for file in (tmp_path / "saved").iterdir():
        os.truncate(file, int(keep * file.stat().st_size) if keep < 1 else keep)
    assert runs_csv(BOWL, tmp_path) == whole


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed"),
        ({"factors": [Linear("a", -1, 2), Linear("b", -1, 1)]}, "factors.a.high"),
        ({"design": FullFactorial()}, "design"),
        ({"fixed": {"c": 1}}, "fixed.c"),
        ({"function": lambda settings, seed: 2 * bowl(settings, seed)["return"]}, "code"),
    ],
)
def test_different_studies_never_share_a_folder(tmp_path, change, named):
    conduct(BOWL, tmp_path)
    with pytest.raises(UsageError, match=f"different study: .*{named}"):
        conduct(replace(BOWL, **change), tmp_path)


def test_processes_give_the_same_table(tmp_path):
    study = replace(BOWL, function=lambda s, seed: s["a"] + np.random.default_rng(seed).normal())
    assert runs_csv(study, tmp_path / "2", workers=2) == runs_csv(study, tmp_path / "1")


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EFBIG, errno.EMFILE])
def test_a_run_that_meets_a_limit_of_the_machine_is_made_again(tmp_path, code):
    full = str(tmp_path / "full")

    def writer(settings, seed):
        if settings["a"] == 1 and os.path.exists(full):
            raise OSError(code, os.strerror(code))
        return bowl(settings, seed)

    os.mkdir(full)
    with pytest.raises(OSError, match="the same command goes on"):
        conduct(replace(BOWL, function=writer), tmp_path / "out")
    os.rmdir(full)
    assert conduct(replace(BOWL, function=writer), tmp_path / "out").runs["return"].count() == 64


@pytest.mark.parametrize("error", [RuntimeError, SystemExit])
def test_runs_that_raise_or_diverge_are_recorded_and_the_rest_go_on(tmp_path, error):
    def fragile(settings, seed):
        if settings["a"] == 1:
            raise error("too hot")
        return math.inf if settings["b"] == 1 else bowl(settings, seed)

    results = conduct(replace(BOWL, function=fragile), tmp_path)
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert runs[runs["a"] == 1]["failure"].tolist() == [f"{error.__name__}: too hot"] * 4
    assert runs[runs["b"] == 1]["failure"].tolist() == ["return is not finite"] * 4
    assert (runs["return"].isna() == runs["failure"].notna()).all()
    assert len(results.summary["responses"]["return"]["failed_runs"]) == 8


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda settings, seed: settings["c"], "no run gave .* KeyError: 'c'"),
        (lambda settings, seed: None, "no run gave"),
        (lambda settings, seed: {"returns": 1}, "Did you mean 'returns'"),
        (lambda settings, seed: [1, 2, 3], "3 numbers a run"),
    ],
)
def test_a_broken_function_is_reported_and_can_be_mended_in_place(tmp_path, function, message):
    with pytest.raises(UsageError, match=message):
        conduct(replace(BOWL, function=function), tmp_path)
    assert len(conduct(BOWL, tmp_path).runs) == 64


def test_log_integer_and_categorical_factors_keep_their_types_and_names(tmp_path):
    def agent(settings, seed):
        assert [type(value) for value in settings.values()] == [float, int, str]
        bonus = {"sgd": 0, "adam": 3}[settings["=kind"]]
        noise = np.random.default_rng(seed).normal(0, 0.01)
        return (
            bonus
            - (math.log10(settings["lambda"]) + 2) ** 2
            - (settings["H2/WF6"] - 4) ** 2
            + noise
        )

    factors = [
        Log("lambda", 1e-5, 1e-1),
        Integer("H2/WF6", 1, 9),
        Categorical("=kind", ["sgd", "adam"]),
    ]
    results = conduct(Study(function=agent, factors=factors, design=FullFactorial()), tmp_path)
    best = results.summary["responses"]["return"]["optimum"]["settings"]
    assert best == {"lambda": pytest.approx(0.01, rel=0.02), "H2/WF6": 4, "=kind": "adam"}
    assert (tmp_path / "runs.csv").read_text().startswith("run,lambda,H2/WF6,'=kind,return\n")


@pytest.mark.parametrize("kind", ["inscribed", "circumscribed"])
@pytest.mark.parametrize("high", [2, 3, 4])
def test_integers_of_few_values_keep_their_interactions_and_reach_their_limits(
    tmp_path, kind, high
):
    def agent(s, seed):
        return s["n"] * (s["a"] + 3) + s["m"] + np.random.default_rng(seed).normal(0, 0.01)

    factors = [Integer("n", 1, high), Integer("m", 1, 2), *(Linear(x, -1, 1) for x in "abcd")]
    study = Study(function=agent, factors=factors, design=CentralComposite(kind), replicates=2)
    results = conduct(study, tmp_path)
    found = results.summary["responses"]["return"]
    assert "n:a" in found["effects"]
    assert set(found["left_out"]) <= {"n^2", "m^2"}
    best = found["optimum"]["settings"]
    assert best["m"] == 2
    assert best["n"] >= high
    if kind == "inscribed":
        assert (best["n"], best["a"]) == (high, pytest.approx(1, abs=0.01))


def test_fresh_runs_that_fail_are_counted(tmp_path):
    def cliff(settings, seed):
        if settings["a"] + settings["b"] > 1.5:
            raise FloatingPointError("diverged")
        return settings["a"] + settings["b"] + np.random.default_rng(seed).normal(0, 0.01)

    corner = {"corner": {"a": 1, "b": 1}}
    study = replace(BOWL, function=cliff, design=FullFactorial(), references=corner)
    results = conduct(replace(study, confirmation_runs=20), tmp_path, search=True)
    found = results.summary["responses"]["return"]
    for trial in (found["optimum"], found["references"]["corner"]):
        assert (trial["confirmed"], trial["confirmed_failures"]) == (None, 20)
    failures = sum(len(outcomes.failures) for _, outcomes in Store(tmp_path))
    assert found["search"]["failed_in_search"] == failures - 4 - 20  # one set serves both
    assert "20 of 20 fresh runs failed (FloatingPointError: diverged)" in repr(results)


def test_the_model_follows_the_design(tmp_path):
    effects = conduct(replace(BOWL, design=PlackettBurman()), tmp_path).effects
    assert effects.query("model == 'full'")["term"].tolist() == ["Intercept", "a", "b"]


def test_sobol_indices_are_ishigamis(tmp_path):
    def ishigami(x, seed):
        return (1 + 0.1 * x["c"] ** 4) * math.sin(x["a"]) + 7 * math.sin(x["b"]) ** 2

    factors = [Linear(name, -math.pi, math.pi) for name in "abc"]
    study = Study(function=ishigami, factors=factors, design=Sobol(2048), replicates=1)
    results = conduct(study, tmp_path)
    said, indices = " ".join(results.summary["findings"]), results.sobol[:6]
    assert f"c ({indices.share[5]:.0%})" in said
    assert "of 3 factors" not in said
    known = [0.3139, 0.4424, 0, 0.5576, 0.4424, 0.2437]
    assert ((indices["low"] < known) & (indices["high"] > known)).all()
    assert (indices["high"] - indices["low"]).max() < 0.15


@pytest.mark.parametrize("sign", [1, -1])
def test_a_search_finds_what_the_design_cannot_see_and_reports_no_luck(tmp_path, sign):
    def hill(settings, seed):
        """A peak of 5 in a corner, which an inscribed design never visits."""
        distance = math.hypot(settings["a"] - 0.9, settings["b"] + 0.9)
        return sign * (5 * math.exp(-4 * distance**2) + np.random.default_rng(seed).normal())

    minimize = ["return"] * (sign < 0)
    study = replace(BOWL, function=hill, minimize=minimize, confirmation_runs=400)
    found = conduct(study, tmp_path, search=True).summary["responses"]["return"]["search"]
    distance = math.hypot(found["settings"]["a"] - 0.9, found["settings"]["b"] + 0.9)
    truth = 5 * math.exp(-4 * distance**2)
    assert truth > 4.5
    assert sign * found["confirmed"] == pytest.approx(truth, abs=4 / 20)
    assert sum(len(jobs) for jobs, _ in Store(tmp_path)) <= 64 + 2000 + 4 * 400


def test_a_search_takes_one_factor_of_any_kind(tmp_path):
    factors = [Categorical("kind", ["a", "bbb", "cc"])]
    study = Study(function=lambda s, seed: len(s["kind"]), factors=factors, design=FullFactorial())
    results = conduct(replace(study, search_runs=100), tmp_path, search=True)
    assert results.summary["responses"]["return"]["search"]["settings"] == {"kind": "bbb"}


@pytest.mark.parametrize("count", [14, 30])
def test_a_huge_design_is_refused_with_its_size(tmp_path, count):
    factors = [Linear(f"x{i}", 0, 1) for i in range(count)]
    study = replace(BOWL, factors=factors, design=FullFactorial(), replicates=1)
    with pytest.raises((UsageError, DataError), match=f"{3**count:,} points"):
        conduct(study, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"function": None}, "graph= or as function="),
        ({"replicates": 0}, "replicates"),
        ({"steps": 10}, "for a graph"),
        ({"design": Sobol}, "design must be"),
        ({"factors": {"a": (0, 1)}}, "factors must be a list"),
        ({"responses": ["a"]}, "'a' is used twice"),
        ({"minimize": "retrun"}, "Did you mean 'return'"),
        ({"references": {"mine": {"c": 1}}}, "unknown factor 'c'"),
        ({"references": {"mine": 1}}, "must be a dict"),
        ({"references": {"mine": {"a": "1"}}}, "'mine', factor 'a' takes a number"),
        ({"factors": [Integer("n", 1, 9)], "references": {"r": {"n": 2.7}}}, "a whole number"),
        ({"factors": [Categorical("c", [1, 2])], "references": {"r": {"c": 3}}}, "takes one of"),
        ({"fixed": {"c": object()}}, "plain numbers"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(UsageError, match=message):
        replace(BOWL, **change)
