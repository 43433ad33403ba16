"""Workers compute what one process computes, and what they save reaches the user."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from scenarios import exploration, screen

CONFIG = """
import functools, pathlib, threading
GAIN, SCRATCH, LOCK = 1, 0, threading.Lock()
OFFSET = float(pathlib.Path("offset.txt").read_text())
class Options:
    power = 1
@functools.cache
def offset():
    return OFFSET
def score(a):
    with LOCK:
        return GAIN * a**Options.power + SCRATCH + offset()
"""
STUDY = """
import os, pathlib, config
from scenarios.study import *
config.GAIN, config.Options.power = 100, 2
os.makedirs("models", exist_ok=True)

def agent(settings, seed):
    import config as again
    again.SCRATCH = seed % 3
    pathlib.Path(f"models/{seed}.txt").write_text(str(seed))
    return config.score(settings["a"]) - seed % 3

study = Study(function=agent, factors=[Linear("a", 0, 1)], design=FullFactorial(), replicates=2)
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("config", None)


@pytest.fixture(params=["shared disk", "own disk"])
def on_cluster(request, cluster, monkeypatch):
    if request.param == "own disk":  # the workers then do not find the token that they look for
        monkeypatch.setattr("scenarios.runs.workers.cluster._TOKEN", ".elsewhere")
    return ["--scheduler", cluster[0]]


def screened(study, *flags):
    for name, text in (("config.py", CONFIG), ("offset.txt", "7"), ("study.py", study)):
        Path(name).write_text(text)
    return screen.main(["study.py", "--out", "out", "--no-report", *flags])


def assert_as_in_one_process(*flags):
    assert screened(STUDY, *flags) == 0
    runs = pd.read_csv("out/runs.csv")
    assert runs["return"].tolist() == (100 * runs["a"] ** 2 + 7).tolist()
    assert len(list(Path("models").iterdir())) >= 6 + 10


def test_processes_have_the_modules_as_the_script_left_them():
    assert_as_in_one_process("--workers", "2")


def test_a_cluster_has_the_modules_as_the_script_left_them(on_cluster):
    assert_as_in_one_process(*on_cluster)


def test_a_setting_that_does_not_reach_the_workers_is_found(capsys):
    study = STUDY.replace("return config", "return string.extra + config").replace(
        "def agent", "import string\nstring.extra = 1\ndef agent"
    )
    try:
        assert screened(study, "--workers", "2") == 2
    finally:
        del sys.modules["string"].extra
    assert "workers do not compute what this process computes" in capsys.readouterr().err


def test_a_log_has_every_run_of_a_cluster(on_cluster):
    study = """
from scenarios.agent import curious_agent
from scenarios.study import *
from sinks import LogCSV
graph = lambda epsilon: [*curious_agent(epsilon=epsilon), LogCSV("steps.csv")]
factors = [Linear("epsilon", 0, 1)]
study = Study(graph=graph, factors=factors, design=FullFactorial(), steps=3, replicates=90)
"""
    assert screened(study, *on_cluster) == 0
    log, runs = pd.read_csv("steps.csv"), pd.read_csv("out/runs.csv")
    assert len(log) == 3 * len(runs)
    assert dict(log[log.t == 2].set_index("run")["return"]) == dict(runs.set_index("run")["return"])


def test_a_map_reaches_the_workers(on_cluster):
    Path("maze.txt").write_text("S..G")
    flags = "--domain grid:maze.txt --agent q-learning --steps 50 --runs 3 --no-report --out"
    assert exploration.main([*flags.split(), "remote", *on_cluster]) == 0
    assert exploration.main([*flags.split(), "local"]) == 0
    assert Path("remote/runs.csv").read_text() == Path("local/runs.csv").read_text()


def test_checkpoints_reach_the_users_folder_and_stay_with_their_seed(on_cluster):
    pytest.importorskip("torch", reason="needs the deep extra")
    from scenarios import deep

    flags = "--agent rnd --runs 1 --set environments=2 --set hidden=8 --steps 200 --no-report --out"
    assert deep.main([*flags.split(), "out", *on_cluster]) == 0
    shutil.rmtree("out")
    assert deep.main([*flags.split(), "out", "--seed", "1", *on_cluster]) == 0
    assert deep.main([*flags.split(), "local", "--seed", "1", "--workers", "1"]) == 0
    assert Path("out/curves.csv").read_text() == Path("local/curves.csv").read_text()
    assert len(list(Path("out/checkpoints").glob("*.pt"))) == 1
