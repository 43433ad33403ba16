"""A study or a comparison that is killed inside a long batch goes on from where it was."""

import subprocess
import sys

import pytest

from scenarios import exploration, screen
from scenarios.runs import partway
from streams import Checkpoint

KILLED = """
import os, sys
from importlib import import_module
from scenarios.runs import partway
partway.SAVE_SECONDS = partway.PATIENCE = 0
save = partway.Saves.pause

def save_and_die(self, steps, event):
    save(self, steps, event)
    if steps > 3000:
        os._exit(9)

partway.Saves.pause = save_and_die
import_module(f"scenarios.{sys.argv[1]}").main(sys.argv[2:])
"""
STUDY = """
from pathlib import Path
from components import EpsilonGreedy, FourRooms, WatkinsQ
from scenarios.study import FullFactorial, Linear, Study
from sinks import Return

def graph(epsilon):
    learner = WatkinsQ(reward="reward", alpha=float(Path("alpha.txt").read_text()), optimism=1)
    return [FourRooms(3, goal=True), EpsilonGreedy(epsilon=epsilon), learner, Return()]

study = Study(
    graph=graph, factors=[Linear("epsilon", 0.1, 0.5)], design=FullFactorial(),
    responses=["return"], steps=9000,
)
"""


@pytest.fixture
def resumed(tmp_path, monkeypatch):
    """The steps from which loops have gone on."""
    monkeypatch.chdir(tmp_path)
    steps, of = [], Checkpoint.of

    def noting(source):
        saved = of(source)
        steps.extend([saved.steps] if str(source).endswith(".npz") else [])
        return saved

    monkeypatch.setattr(Checkpoint, "of", noting)
    return steps


def kill(command, flags, folder):
    name = command.__name__.rpartition(".")[2]
    killed = subprocess.run([sys.executable, "-c", KILLED, name, *flags, "--out", "killed"])
    assert killed.returncode == 9
    (file,) = partway.partway_folder(folder / "killed").iterdir()
    return file


def assert_ends_as_if_unbroken(command, flags, folder, files=("runs.csv",)):
    assert command.main([*flags, "--out", "killed", "--workers", "2"]) == 0
    assert command.main([*flags, "--out", "whole"]) == 0
    for name in files:
        assert (folder / "killed" / name).read_bytes() == (folder / "whole" / name).read_bytes()
    assert not list(partway.partway_folder(folder / "killed").iterdir())


def test_a_comparison_goes_on_with_its_curves(tmp_path, resumed):
    flags = [
        "--domain",
        "chain",
        "--agent",
        "mbie-eb",
        "--runs",
        "100",
        "--steps",
        "9000",
        "--workers",
        "1",
        "--no-report",
    ]
    kill(exploration, flags, tmp_path)
    assert_ends_as_if_unbroken(exploration, flags, tmp_path, ["runs.csv", "curves.csv"])
    assert len(resumed) == 1
    assert resumed[0] > 3000


@pytest.mark.parametrize("accident", [None, "changed data", "damage"])
def test_a_study_goes_on_only_from_a_whole_file_of_the_same_runs(accident, tmp_path, resumed):
    (tmp_path / "mine.py").write_text(STUDY)
    (tmp_path / "alpha.txt").write_text("0.1")
    flags = ["mine.py", "--replicates", "3", "--workers", "1", "--no-report"]
    file = kill(screen, flags, tmp_path)
    if accident == "changed data":
        (tmp_path / "alpha.txt").write_text("0.7")
    elif accident == "damage":
        file.write_bytes(file.read_bytes()[:-50])
    assert_ends_as_if_unbroken(screen, flags, tmp_path)
    assert len(resumed) == (accident is None)
