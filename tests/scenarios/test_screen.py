"""Users' own study files: from the command line, killed midway, and on a cluster."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from scenarios import screen
from scenarios.command import UsageError
from scenarios.command.source import defined_in
from scenarios.runs.recipe import run_seed
from scenarios.runs.store import Store
from scenarios.study import replay
from streams import closed_loop, run

STAGE = """
from streams import Random, Stage, parameter, part, writes

class Drift(Stage):
    rate: float = parameter(0.0)
    random: Random = part()
    total: float = writes(field="return")

    def step(self):
        self.total += self.rate + self.random.uniform()
"""
GRAPH = """
from scenarios.study import *

study = Study(
    graph=lambda rate: [Drift(rate=rate)],
    factors=[Linear("rate", 0, 1)],
    design=FullFactorial(),
    steps=10,
)
"""
# If a file named "fuse" exists, a call after the 30th removes it and kills its own process.
FUNCTION = """
import contextlib, os, pathlib, random, time
from scenarios.study import *

def agent(settings, seed):
    here = pathlib.Path(__file__).parent
    with open(here / "calls", "a") as calls:
        calls.write(".")
    with contextlib.suppress(FileNotFoundError):
        if (here / "calls").stat().st_size > 30:
            (here / "fuse").unlink()
            os._exit(1)
    random.seed(seed)
    return settings["a"] + random.random()

study = Study(function=agent, factors=[Linear("a", 0, 1), Linear("b", 0, 1)], replicates=20)
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def write(text, name="study.py"):
    Path(name).write_text(text)
    return name


def runs_csv(file, out, *flags):
    assert screen.main([file, "--out", out, "--no-report", *flags]) == 0
    return Path(out, "runs.csv").read_text()


def test_a_run_replays_until_the_code_changes():
    runs_csv(write(STAGE + GRAPH), "out", "--seed", "5", "--steps", "7")

    def replayed():
        again = replay("out", 4)
        last = run(closed_loop(*again.stages, runs=again.runs, steps=again.steps, seed=again.seed))
        return again.code_changed, again.measure(last) == again.recorded

    write("# A comment changes nothing.\n" + STAGE + GRAPH)
    assert replayed() == (False, True)
    write(STAGE.replace("self.rate +", "self.rate -") + GRAPH)
    assert replayed() == (True, False)


def test_replay_names_the_call_of_a_plain_function():
    row = runs_csv(write(FUNCTION), "out", "--workers", "1").splitlines()[1].split(",")
    with pytest.raises(UsageError, match="its call with") as refusal:
        replay("out", int(row[0]))
    arguments = ast.literal_eval(str(refusal.value).partition("its call with ")[2])
    assert defined_in(Path("study.py"), "Study")[0].function(*arguments) == float(row[-1])


def test_a_file_that_runs_its_own_study_is_read_only_that_far(capsys):
    file = write(STAGE + GRAPH + "study.run('theirs')\nraise SystemExit('too far')\n")
    assert screen.main([file, "--no-report"]) == 0
    assert Path(capsys.readouterr().out.splitlines()[-1], "runs.csv").exists()
    assert not Path("theirs").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "there is no file"),
        ("x = 1", "defines no Study"),
        ("import sys\nsys.exit(0)", "study.py, line 2: SystemExit"),
        ("x = (", "study.py, line 1"),
        ("\nx = y", "study.py, line 2: NameError"),
        ("from scenarios.study import *\nLog('a', 0, 1)", "line 2: factor 'a'"),
        (FUNCTION + "first = second = study\ndel study", "name one of them"),
    ],
)
def test_a_mistake_in_the_file_gets_one_line(capsys, text, message):
    assert screen.main([write(text) if text else "missing.py"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_dry_run_times_a_function(capsys):
    file = write(FUNCTION.replace("random.seed(seed)", "time.sleep(0.01)"))
    assert screen.main([file, "--dry-run", "--workers", "1"]) == 0
    runs, estimate = capsys.readouterr().out.splitlines()[1:]
    assert "320, then 64" in runs
    assert float(estimate.split()[2]) >= 3.8
    assert not Path("results").exists()


def test_a_dry_run_counts_every_run_that_the_study_makes(capsys):
    file = write(FUNCTION)
    assert screen.main([file, "--dry-run", "--workers", "1"]) == 0
    line = capsys.readouterr().out.splitlines()[1]
    design, confirming, choosing = map(int, re.findall(r"\d+", line))
    assert screen.main([file, "--workers", "1", "--no-report", "--out", "out"]) == 0
    made = sum(len(jobs) for jobs, _ in Store(Path("out")))
    assert design + confirming < made <= design + confirming + choosing


def test_a_dry_run_tells_of_runs_that_fail(capsys):
    assert (
        screen.main([write(FUNCTION.replace('settings["a"]', 'settings["aa"]')), "--dry-run"]) == 2
    )
    assert "20 of the 20 runs tried failed" in capsys.readouterr().err
    file = write(FUNCTION.replace('settings["a"]', '1 / settings["a"]'))
    assert screen.main([file, "--dry-run"]) == 0
    assert "at {'a': 0.0, 'b': 0.5}, failed with: ZeroDivisionError" in capsys.readouterr().out


def test_a_dry_run_does_not_wait_for_a_slow_function(capsys, monkeypatch):
    for module in ("runs.function_recipe", "study.estimate"):
        monkeypatch.setattr(f"scenarios.{module}.PATIENCE_SECONDS", 0.5)
    file = write(FUNCTION.replace("random.seed(seed)", "time.sleep(90)"))
    assert screen.main([file, "--dry-run"]) == 0
    assert "one run takes over 0.5 s" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("example", "factor"), [("study_graph.py", "gamma_p"), ("study_function.py", "epsilon")]
)
def test_an_example_finds_its_strongest_factor(example, factor, capsys):
    file = Path(__file__).parents[2] / "examples" / example
    runs_csv(str(file), "out", "--workers", "1")
    assert f"\n{factor}" in capsys.readouterr().out


@pytest.mark.parametrize(("workers", "status"), [("1", 1), ("2", 2)])
def test_after_a_crash_the_same_command_ends_with_the_same_table(workers, status):
    file = write(FUNCTION)
    Path("fuse").touch()
    command = [sys.executable, "-m", "scenarios.screen", file, "--out", "out", "--workers", workers]
    crashed = subprocess.run(command, capture_output=True, text=True)
    assert crashed.returncode == status
    assert re.search(r"died.* Under way: run \d+, at \{'a': ", crashed.stderr)
    assert not Path("out/runs.csv").exists()
    Path("calls").unlink()
    resumed = runs_csv(file, "out", "--workers", "1", "--unchecked")
    calls_left = Path("calls").stat().st_size
    Path("calls").unlink()
    assert resumed == runs_csv(file, "whole", "--workers", "1")
    assert calls_left < Path("calls").stat().st_size


def test_a_crash_names_the_run(capsys):
    crash = "settings == {'a': 1, 'b': 0.5} and os._exit(1)"
    assert screen.main([write(FUNCTION.replace("random.seed(seed)", crash)), "--workers", "2"]) == 2
    assert ", at {'a': 1.0, 'b': 0.5}" in capsys.readouterr().err


def test_a_killed_study_takes_its_workers_with_it():
    file = write(FUNCTION.replace("random.seed(seed)", "print(flush=True); time.sleep(90)"))
    command = [sys.executable, "-m", "scenarios.screen", file, "--workers", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as study:
        assert study.stdout.readline()
        study.kill()
        study.communicate(timeout=60)  # ends only when no worker holds the pipe


def test_a_cluster_gives_the_same_table_though_a_worker_dies(cluster):
    address, workers = cluster
    file = write(FUNCTION)
    Path("fuse").touch()
    remote = runs_csv(file, "remote", "--scheduler", address)
    assert sum(worker.poll() is None for worker in workers) == 1
    assert remote == runs_csv(file, "local", "--workers", "1")


def test_a_cluster_runs_stages_from_a_module_that_its_workers_lack(cluster, monkeypatch):
    write(STAGE, "my_stages.py")
    monkeypatch.delitem(sys.modules, "my_stages", raising=False)
    file = write("from my_stages import Drift\n" + GRAPH)
    remote = runs_csv(file, "remote", "--replicates", "99", "--scheduler", cluster[0])
    assert remote == runs_csv(file, "local", "--replicates", "99")


def test_a_run_that_kills_every_worker_is_named(capsys, loopback):
    distributed = pytest.importorskip("distributed")
    crash = f"seed == {run_seed(0, 200)} and os._exit(1)"
    file = write(FUNCTION.replace("random.seed(seed)", crash))
    with (
        pytest.importorskip("dask").config.set({"distributed.scheduler.allowed-failures": 1}),
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as scheduler,
    ):
        assert screen.main([file, "--scheduler", scheduler.scheduler_address]) == 2
    assert "Under way: run 200, at {'a': " in capsys.readouterr().err


def test_workers_with_other_code_are_refused(cluster, monkeypatch, capsys):
    monkeypatch.setattr("scenarios.runs.workers.cluster.source_digest", lambda: "another")
    assert screen.main([write(FUNCTION), "--scheduler", cluster[0]]) == 2
    assert "another version" in capsys.readouterr().err
