"""A study's rows and logs do not depend on how its runs were cut into batches."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reactivex import operators as ops

from scenarios.command import UsageError
from scenarios.runs import make_runs
from scenarios.runs.graph_recipe import GraphRecipe
from scenarios.study import Categorical, FullFactorial, Linear, Study, replay
from sinks import LogCSV, LogFrame, LogParquet, LogSteps
from streams import Random, Stage, Table, closed_loop, parameter, part, run, size, writes


class Drift(Stage):
    rate: float = parameter(0.0)
    random: Random = part()
    total: float = writes(field="return")

    def step(self):
        self.total += self.rate + self.random.uniform()


class Ones(Stage):
    cells: int = size(1)
    ones: Table = writes("cells")

    def step(self):
        for cell in range(self.cells):
            self.ones[cell] = 1


def drifting(*more, **fields):
    fields = {"factors": [Linear("rate", 0, 2)], "design": FullFactorial(), "steps": 5} | fields
    return Study(**{"graph": lambda rate: [Drift(rate=rate), *more]} | fields)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(GraphRecipe, "smallest_batch", lambda *_: 4)


def assert_has_every_run(log, runs):
    assert sorted(zip(log.run, log.t, strict=True)) == [
        (id, t) for id in sorted(runs.run) for t in range(5)
    ]
    ends = log[log.t == 4].set_index("run")["return"]
    assert ends[runs.run].tolist() == pytest.approx(runs["return"].tolist(), rel=1e-14)


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (LogCSV, pd.read_csv),
        (LogParquet, pd.read_parquet),
        (LogSteps, lambda file: pd.read_json(file, lines=True, precise_float=True)),
    ],
)
def test_a_log_keeps_every_run_through_resuming_and_replay(small_batches, make, read):
    study = drifting(graph=lambda rate: [Drift(rate=rate), make("steps")])
    for replicates, lost in ((4, ""), (10, "saved/*.npz"), (10, "saved/rows/*"), (3, "")):
        if lost:
            min(Path("out").glob(lost)).unlink()
        runs = replace(study, replicates=replicates).run("out", report=False).runs
        again = replay("out", 1, study)
        run(closed_loop(*again.stages, runs=again.runs, steps=again.steps))
        assert_has_every_run(read("steps"), runs)


def test_a_log_in_memory_has_every_run_and_a_log_may_choose_some(small_batches):
    frame, chosen = LogFrame(), LogFrame(runs=[0, 29])
    runs = drifting(frame, chosen).run("out", report=False).runs
    assert_has_every_run(frame.frame, runs)
    assert_has_every_run(chosen.frame, runs[runs.run.isin([0, 29])])


def test_a_run_that_raises_leaves_no_row_twice():
    def check(step):
        if 4 in step.run and step.t == 3:
            raise RuntimeError("unlucky")

    runs = drifting(ops.do_action(check), LogCSV("steps.csv")).run("out", report=False).runs
    log = pd.read_csv("steps.csv")
    assert_has_every_run(log[log.run != 4], runs[runs.run != 4])
    assert log[log.run == 4].t.tolist() == [0, 1, 2]


def test_graphs_with_other_fields_share_a_log():
    study = drifting(
        graph=lambda rate, cells: [
            *(Drift(rate=rate), Ones(cells=cells)),
            LogCSV("steps.csv", fields=["ones", "return"]),
        ],
        factors=[Linear("rate", 0, 2), Categorical("cells", [1, 2])],
    )
    runs = study.run("out", report=False).runs
    log = pd.read_csv("steps.csv")
    assert_has_every_run(log, runs)
    widths = log[["ones_0", "ones_1"]].sum(axis=1)
    assert widths.tolist() == runs.set_index("run").cells[log.run].tolist()


def test_an_operator_with_state_gives_the_same_rows_for_any_workers():
    def graph(rate):
        random = np.random.default_rng(0)
        noise = ops.map(lambda step: step.replace(noise=random.random(len(step.run))))
        return [Drift(rate=rate), noise]

    study = drifting(graph=graph, responses=["noise"], replicates=100)
    one, three = (study.run(str(n), report=False, workers=n).runs for n in (1, 3))
    assert one.equals(three)


@pytest.mark.parametrize(
    "study",
    [
        drifting(responses={"share": lambda last: last["return"] / last["return"].max()}),
        drifting(responses={"rank": lambda last: last["return"].argsort().argsort()}),
        drifting(graph=lambda rate: [Drift(rate=rate - rate.mean())]),
        drifting(ops.take_while(lambda step: step["return"].max() < 6)),
    ],
)
def test_what_depends_on_the_other_runs_is_refused(study):
    with pytest.raises(UsageError, match="depends on the other"):
        study.run("out", report=False)


def test_an_ending_that_all_runs_share_is_taken():
    short, cut = drifting(steps=3), drifting(ops.take_while(lambda step: step.t < 3))
    assert cut.run("cut", report=False).runs.equals(short.run("short", report=False).runs)


def test_listed_runs_are_those_of_one_loop_and_are_saved(capsys):
    def graph(rate, cells):
        return [Drift(rate=rate), Ones(cells=cells)]

    settings = {"rate": [0.0, 1.0, 2.0], "cells": [2, 2, 2]}
    whole = run(closed_loop(*graph(settings["rate"], 2), steps=5, seed=3))
    for _ in range(2):
        found = make_runs(graph, settings, ["return", "ones"], 5, seed=3, out="out").measures
        assert found["return"].tolist() == whole.return_.tolist()
        assert np.load("out/measures.npz")["ones"].tolist() == [[1, 1]] * 3
    assert "Reused 3 saved runs" in capsys.readouterr().err
    with pytest.raises(UsageError, match="a value for every run"):
        make_runs(graph, settings | {"cells": [9]}, ["return"], 5)
