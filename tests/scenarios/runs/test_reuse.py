"""Saved runs are reused only where a sample shows that they would come out the same."""

import itertools
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from scenarios import bandits, noisy_tv
from scenarios.command import UsageError
from scenarios.runs import checking, graph_recipe, sampling
from scenarios.runs.store import Store
from scenarios.storage.record import read_record
from scenarios.study import Categorical, FullFactorial, Linear, Study
from streams import Random, Stage, parameter, part, writes

CALLS = []


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GAIN", "1")
    CALLS.clear()


def scaled(settings, seed):
    CALLS.append(seed)
    if len(CALLS) == int(os.environ.get("STOP_AT", 0)):
        raise KeyboardInterrupt
    return (1 + settings["a"]) * float(os.environ["GAIN"])


STUDY = Study(
    function=scaled, factors=[Linear("a", 0, 1)], design=FullFactorial(), confirmation_runs=2
)


def conduct(out=None, study=STUDY, **options):
    return study.run(out, report=False, workers=1, **options)


def highest(folder):
    return pd.read_csv(Path(folder, "runs.csv"))["return"].max()


def interrupt(monkeypatch, out=None):
    monkeypatch.setenv("STOP_AT", "20")
    with pytest.raises(KeyboardInterrupt):
        conduct(out)
    monkeypatch.delenv("STOP_AT")


def test_a_finished_study_is_made_again_and_results_that_differ_are_kept(monkeypatch, capsys):
    first, calls = conduct().folder, len(CALLS)
    assert conduct(unchecked=True).folder == first
    assert len(CALLS) == 2 * calls
    assert list(Path("results").iterdir()) == [first]
    monkeypatch.setenv("GAIN", "5")
    second = conduct().folder
    assert (highest(first), highest(second)) == (2, 10)
    assert f"kept in {first}" in capsys.readouterr().err
    monkeypatch.setenv("GAIN", "1")
    assert conduct().folder == first


def test_fewer_replicates_do_not_replace_more():
    many, few = conduct().folder, conduct(study=replace(STUDY, replicates=2)).folder
    assert [len(pd.read_csv(folder / "runs.csv")) for folder in (many, few)] == [30, 6]


def test_more_replicates_reuse_the_runs_and_say_so(capsys):
    first = conduct().folder
    assert conduct(study=replace(STUDY, replicates=12)).folder == first
    reused, checked = re.search(r"Reused (\d+) .* checked (\d+)", capsys.readouterr().err).groups()
    assert int(reused) == int(checked) >= 30


def test_an_interrupted_study_that_has_changed_takes_a_new_folder(monkeypatch, capsys):
    interrupt(monkeypatch)
    monkeypatch.setenv("GAIN", "5")
    runs = conduct().runs
    assert (runs["return"] == 5 * (1 + runs["a"])).all()
    assert re.search(r"not reused: run \d+, .* before, but gave", capsys.readouterr().err)


def test_a_named_folder_is_refused_with_both_numbers_until_the_change_is_undone(monkeypatch):
    conduct("out")
    monkeypatch.setenv("GAIN", "5")
    with pytest.raises(UsageError, match=r"run \d+, at \{'a': ") as refusal:
        conduct("out")
    before, now = map(float, re.findall(r"return = ([\d.]+)", str(refusal.value)))
    assert now == 5 * before
    monkeypatch.setenv("GAIN", "1")
    assert highest(conduct("out").folder) == 2


@pytest.mark.parametrize("loses_saved_runs", [False, True])
def test_making_a_named_folder_again_sets_other_results_aside(monkeypatch, loses_saved_runs):
    def again():
        if loses_saved_runs:
            shutil.rmtree("out/saved")
        conduct("out", fresh=not loses_saved_runs)

    conduct("out")
    Path("out/notes.txt").write_text("mine")
    again()
    assert not Path("out/earlier").exists()
    monkeypatch.setenv("GAIN", "5")
    again()
    assert (highest("out"), highest("out/earlier")) == (10, 2)
    assert read_record("out/earlier")["complete"]
    assert Path("out/notes.txt").read_text() == "mine"


def test_a_function_that_does_not_repeat_needs_the_flag():
    ticks = itertools.count()
    study = replace(STUDY, function=lambda settings, seed: next(ticks))
    first = conduct("out", study).runs
    with pytest.raises(UsageError, match=r"do not repeat.*--unchecked"):
        conduct("out", study)
    assert conduct("out", study, unchecked=True).runs.equals(first)


def test_runs_that_failed_for_want_of_a_file_are_not_reused_once_it_is_there():
    def partly(settings, seed):
        return float(Path("more.txt").read_text()) if settings["a"] == 1 else settings["a"]

    conduct("out", replace(STUDY, function=partly))
    Path("more.txt").write_text("5")
    with pytest.raises(UsageError, match=r"failed \(FileNotFoundError.*did not fail now"):
        conduct("out", replace(STUDY, function=partly))


@pytest.mark.parametrize("edited", "abcdefghijkl")
def test_a_small_sample_covers_every_category(monkeypatch, edited):
    def agent(settings, seed):
        CALLS.append(seed)
        return settings["a"] + seed % 5 + (settings["kind"] == os.environ.get("EDITED"))

    factors = [*STUDY.factors, Categorical("kind", list("abcdefghijkl"))]
    study = replace(STUDY, function=agent, factors=factors)
    conduct("out", study)
    monkeypatch.setattr(sampling, "ALL_SECONDS", 0)
    monkeypatch.setenv("EDITED", edited)
    CALLS.clear()
    with pytest.raises(UsageError, match=f"'kind': '{edited}'"):
        conduct("out", study)
    assert len(CALLS) < 20


class Drift(Stage):
    rate: float = parameter(0.0)
    random: Random = part()
    total: float = writes(field="return")

    def step(self):
        self.total += self.rate + self.random.uniform()


def test_of_long_runs_only_a_first_stretch_is_made_again(monkeypatch, capsys):
    for module in (checking, graph_recipe):
        monkeypatch.setattr(module, "LONG_SECONDS", 0)
    monkeypatch.setattr(graph_recipe, "_STRETCH_SECONDS", 1e-9)
    study = Study(
        graph=lambda a: [Drift(rate=a * float(os.environ["GAIN"]))],
        factors=STUDY.factors,
        design=FullFactorial(),
        steps=1000,
    )
    conduct("out", study)
    assert [steps for *_, steps in Store(Path("out")).stretches()] == [8]
    conduct("out", study)
    assert "checked 0 by making them again, and a first stretch of 30" in capsys.readouterr().err
    monkeypatch.setenv("GAIN", "2")
    with pytest.raises(UsageError, match="in its first 8 steps"):
        conduct("out", study)


def test_a_comparison_checks_every_agent(monkeypatch, capsys):
    flags = "--domain auer-1 --agent ucb1 --agent greedy --steps 20 --no-report --out out --runs"
    assert bandits.main([*flags.split(), "3"]) == 0
    store = Store(Path("out"))
    jobs, outcomes = next(batch for batch in store if "greedy" in batch[0].row(0)["case"])
    outcomes.measures["regret"][1] += 1e-12
    store.add(jobs, outcomes)
    assert bandits.main([*flags.split(), "4"]) == 2
    assert f"run {jobs.runs[1]}" in capsys.readouterr().err
    assert bandits.main([*flags.split(), "4", "--fresh"]) == 0


def test_worlds_whose_measures_differ_in_shape_are_each_checked(capsys):
    worlds = "--domain tv-maze --domain tv-grid"
    flags = f"{worlds} --agent novelty --steps 20 --runs 3 --no-report --out out".split()
    for _ in range(2):
        assert noisy_tv.main(flags) == 0
    assert "Reused 6 saved runs, and checked 6" in capsys.readouterr().err
    store = Store(Path("out"))
    assert len({outcomes.measures["visits"].shape for _, outcomes in store}) == 2
    for jobs, outcomes in list(store):
        outcomes.measures["visits"][1, -1] += 1
        store.add(jobs, outcomes)
        assert noisy_tv.main(flags) == 2
        assert f"run {jobs.runs[1]}" in capsys.readouterr().err
        outcomes.measures["visits"][1, -1] -= 1
        store.add(jobs, outcomes)


@pytest.mark.parametrize("out", ["results/screen-0123456789", None])
def test_a_folder_of_format_version_1_goes_on(out, capsys):
    folder = Path("results/screen-0123456789")
    shutil.copytree(Path(__file__).with_name("format_1_function"), folder)
    before = (folder / "runs.csv").read_text()
    study = replace(STUDY, factors=[Linear("x", 0, 1)], responses=["y"], replicates=3)
    with pytest.raises(UsageError, match="cannot be continued"):
        conduct(folder, replace(study, function=lambda s, seed: s["x"] + seed % 5))
    study = replace(study, function=lambda s, seed: s["x"] + seed % 7)
    for _ in range(2):
        assert conduct(out, study).folder == folder
        assert (folder / "runs.csv").read_text().startswith(before)
    assert "Reused" in capsys.readouterr().err
    assert '"format_version": 2' in (folder / "study.json").read_text()


def test_user_code_gets_its_own_copies():
    def graph(percent, seen):
        percent /= 100
        seen.append(1)
        return [Drift(rate=percent * len(seen))]

    def spoil(runs):
        runs["return"] = 0
        return runs

    study = Study(
        graph=graph,
        factors=[Linear("percent", 0, 100)],
        design=FullFactorial(),
        steps=10,
        fixed={"seen": []},
        tables={"spoilt.csv": spoil},
    )
    clean = replace(study, graph=lambda percent, seen: [Drift(rate=percent / 100)], tables={})
    assert conduct("a", study).runs.equals(conduct("b", clean).runs)
    growing = replace(
        STUDY, function=lambda s, seed: s["seen"].append(1) or len(s["seen"]), fixed={"seen": []}
    )
    assert set(conduct("c", growing).runs["return"]) == {1}


@pytest.mark.parametrize(
    "name", ["runs.csv", "Runs.CSV", "../x.csv", "/x.csv", "a/../../x.csv", "saved/0.npz", ""]
)
def test_a_table_cannot_replace_a_result_or_leave_the_folder(name):
    with pytest.raises(UsageError, match="the table"):
        replace(STUDY, tables={name: lambda runs: runs})


HOLDERS = {
    "constant": "GAIN = {}\ndef f(): return GAIN",
    "decorated": "import numpy\n@numpy.errstate(all='ignore')\ndef f(): return {}",
    "cached": "import functools\n@functools.cache\ndef g(): return {}\nf = lambda: g()",
    "closure": "def make(gain): return lambda: gain\nf = make({})",
    "partial": "import functools\nf = functools.partial(lambda gain: gain, gain={})",
    "method": "class C:\n def gain(self): return {}\nc = C()\nf = lambda: c.gain()",
    "inner_import": "def f():\n from config import gain\n return gain()",
    "attribute": "import config\nf = lambda: config.GAIN",
    "frame": "import pandas\nc = pandas.DataFrame(dict(a=[{}]))\nf = lambda: c.a",
    "by_chance": "import os, time, numpy, tempfile, threading\n"
    "a, b, c = time.time(), numpy.random.rand(3), list({{'x', 'y', 'z', object()}})\n"
    "d, e = threading.Lock(), tempfile.mktemp()\n"
    "f = (lambda pid: lambda now=time.time(): (a, b, c, d, e, pid, {}))(os.getpid())",
    "hostile": "class C:\n def __getattribute__(self, name): raise SystemError\n"
    "c = C()\nf = lambda: (c, {})",
}


def test_the_digest_follows_edits_and_is_the_same_in_every_process():
    def digests(gain):
        Path("config.py").write_text(f"GAIN = {gain}\ndef gain(): return {gain}")
        lines = ["from scenarios.runs.users_code import UsersCode"]
        for name, source in HOLDERS.items():
            Path(f"by_{name}.py").write_text(source.format(gain))
            lines.append(f"import by_{name}; print(UsersCode(by_{name}.f).digest)")
        output = subprocess.check_output([sys.executable, "-B", "-c", "\n".join(lines)], text=True)
        return dict(zip(HOLDERS, output.split(), strict=True))

    first, changed = digests(111), digests(999)
    assert digests(111) == first
    assert [name for name in HOLDERS if first[name] == changed[name]] == []


def test_a_response_that_rounds_by_its_batch_still_goes_on(monkeypatch):
    def rounded(last):
        return last["return"] * (1 + np.finfo(float).eps * (len(last.run) % 5))

    study = Study(
        graph=lambda a: [Drift(rate=a)],
        factors=STUDY.factors,
        design=FullFactorial(),
        steps=10,
        replicates=11,
        responses={"return": rounded},
        confirmation_runs=11,
    )
    assert conduct("out", study).runs.equals(conduct("out", study).runs)
