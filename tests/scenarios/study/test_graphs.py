"""Studies of graphs: batching, failures and replay."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reactivex import operators as ops

from scenarios.command import UsageError
from scenarios.runs import graph_recipe
from scenarios.runs.graph_recipe import GraphRecipe
from scenarios.runs.jobs import Jobs
from scenarios.runs.runner import open_runner
from scenarios.runs.store import Store
from scenarios.storage.folder import open_folder
from scenarios.study import Categorical, FullFactorial, Integer, Linear, Study, replay
from streams import BatchStage, Random, Stage, closed_loop, parameter, part, run, writes


class Drift(Stage):
    rate: float = parameter(0.0, low=-10)
    noise: float = parameter(0.0)
    random: Random = part()
    total: float = writes(field="return")

    def step(self):
        self.total += self.rate + self.noise * self.random.uniform()


class Jitter(BatchStage):
    jitter: float = writes()

    def step(self):
        self.jitter = self.random.random(len(self.run))


DRIFT = Study(
    graph=lambda rate: [Drift(rate=rate, noise=1)],
    factors=[Linear("rate", 0, 2)],
    design=FullFactorial(),
    steps=10,
)


def conduct(study, out, **options):
    return study.run(out, report=False, **options)


def repeated(again):
    loop = closed_loop(*again.stages, runs=again.runs, steps=again.steps, seed=again.seed)
    return again.measure(run(loop))


def test_each_run_gets_its_own_settings(tmp_path):
    def graph(rate, times, sign, offset):
        assert (type(rate), type(times), type(sign)) == (np.ndarray, int, str)
        return [Drift(rate=offset + rate * times * {"up": 1, "down": -1}[sign])]

    factors = [*DRIFT.factors, Integer("times", 1, 3), Categorical("sign", ["up", "down"])]
    runs = conduct(replace(DRIFT, graph=graph, factors=factors, fixed={"offset": 1}), tmp_path).runs
    signs = np.where(runs["sign"] == "up", 1, -1)
    assert (runs["return"] == 10 * (1 + runs["rate"] * runs["times"] * signs)).all()


@settings(max_examples=12)
@given(
    seed=st.integers(0, 2**63 - 1),
    runs=st.integers(1, 400),
    workers=st.integers(1, 5),
    memory=st.sampled_from([2000, 2**27]),
    cuts=st.randoms(use_true_random=False),
)
def test_any_workers_and_batches_give_the_runs_of_one_loop(
    tmp_path_factory, seed, runs, workers, memory, cuts
):
    ids, rates = np.array(cuts.sample(range(10**6), runs)), np.linspace(0, 2, runs)
    whole = run(closed_loop(*DRIFT.graph(rates), runs=ids, steps=10, seed=seed, workers=1))
    jobs, folder = Jobs(ids, {"rate": rates}), tmp_path_factory.mktemp("cut")
    definition = {"seed": seed, "steps": 10, "fixed": {}, "code": []}
    with pytest.MonkeyPatch.context() as patch, open_folder(folder, "cut", definition):
        patch.setattr(graph_recipe, "_BATCH_BYTES", memory)
        patch.setattr(GraphRecipe, "smallest_batch", lambda *_: cuts.randint(1, 90))
        for stop in (cuts.randint(0, runs), runs):
            with open_runner(DRIFT.recipe, seed, Store(folder), workers) as runner:
                outcomes = runner.run(jobs[:stop])
    assert outcomes.measures["return"].tolist() == whole.return_.tolist()
    row = cuts.randrange(runs)
    again = replay(folder, ids[row], DRIFT)
    assert repeated(again) == again.recorded == {"return": whole.return_[row]}


def test_a_batch_stage_resumes_and_replays_exactly(tmp_path):
    study = replace(
        DRIFT, graph=lambda rate: [Drift(rate=rate), Jitter()], responses="jitter", replicates=200
    )
    whole = conduct(study, tmp_path, workers=1).runs
    (tmp_path / "saved" / "256.npz").unlink()
    assert conduct(study, tmp_path, workers=2).runs.equals(whole)
    again = replay(tmp_path, 300, study)
    assert repeated(again) == again.recorded == {"jitter": whole.set_index("run")["jitter"][300]}


def test_a_run_that_diverges_or_makes_an_operator_raise_fails_alone(tmp_path):
    def check(step):
        if 4 in step.run:
            raise RuntimeError("unlucky")

    def graph(rate):
        return [Drift(rate=np.where(rate == 2, 1e308, rate)), ops.do_action(check)]

    runs = conduct(replace(DRIFT, graph=graph), tmp_path).runs.set_index("run")
    assert runs["failure"][4] == "RuntimeError: unlucky"
    assert runs[runs["rate"] == 2]["failure"].str.contains("infinite").all()
    rest = runs[runs["failure"].isna()]
    assert len(rest) == 19
    assert (rest["return"] == 10 * rest["rate"]).all()
    assert runs["return"].isna().sum() == 11


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"factors": [Linear("rate", -20, 0)]}, "rate.*-20"),
        ({"factors": [Linear("rat", 0, 1)]}, "Did you mean 'rate'"),
        ({"graph": lambda rate: [Drift(rate=1 if rate > 0 else 0)]}, r"test_graphs.py, line \d+"),
        ({"responses": "retrun"}, "Did you mean 'return'"),
        ({"responses": {"mean": lambda last: last["return"].mean()}}, "an entry for each"),
        ({"responses": {"odd": lambda last: last["return"][:, 0]}}, r"line \d+: IndexError"),
    ],
)
def test_a_mistake_stops_the_study_and_can_be_mended_in_place(tmp_path, change, message):
    with pytest.raises(UsageError, match=message):
        conduct(replace(DRIFT, **change), tmp_path)
    assert len(conduct(DRIFT, tmp_path).runs) == 30


def test_a_parameter_set_outside_the_function_is_part_of_the_study(tmp_path):
    def study(stage):
        return replace(DRIFT, graph=lambda rate: [stage])

    conduct(study(Drift(noise=1)), tmp_path)
    with pytest.raises(UsageError, match="cannot be continued"):
        conduct(study(Drift(noise=2)), tmp_path)


def test_the_runner_keeps_array_measures_without_any_design(tmp_path):
    measures = {"curve": lambda last: last["return"][:, None] * [1, 2]}
    recipe = GraphRecipe(lambda agent: [Drift(rate=len(agent))], measures, steps=10)
    jobs = Jobs(np.array([7, 2, 99]), {"agent": np.array(["a", "bbb", "a"], dtype=object)})
    with open_runner(recipe, 0, Store(tmp_path)) as runner:
        runner.run(jobs)
    with open_runner(recipe, 0, Store(tmp_path)) as runner:
        assert not len(runner.missing(jobs))
        assert runner.run(jobs).measures["curve"].tolist() == [[10, 20], [30, 60], [10, 20]]


def test_replay_needs_a_run_that_exists_and_a_study_that_can_be_found(tmp_path):
    conduct(replace(DRIFT, source=None), tmp_path)
    with pytest.raises(UsageError, match="no saved run 30"):
        replay(tmp_path, 30, DRIFT)
    with pytest.raises(UsageError, match="not defined in a file"):
        replay(tmp_path, 0)


def test_a_stored_folder_of_format_version_1_still_opens(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "study")
    again = replay(folder, 17)
    assert (again.seed, again.steps, again.settings["ude"]) == (3, 50, "white")
    assert again.recorded["return"] == 3.5763760115503374
    assert repeated(again).keys() == again.recorded.keys()
    with pytest.raises(UsageError, match="different study"):
        conduct(DRIFT, folder)
