"""The benchmarks that lean on the product's insides still find what they time. Nothing is timed."""

import subprocess
import sys

import pandas as pd
import pytest

from benchmarks import bare
from benchmarks.stages import agents
from scenarios.runs.store import Store
from streams import closed_loop


def test_every_compiled_stage_has_an_agent_to_be_timed_in():
    for name, agent in agents().items():
        assert name in {type(stage).__name__ for stage in closed_loop(*agent).operators}


@pytest.mark.parametrize("command", ["factorial", "bandits --domain auer-12 --agent ucb1"])
def test_a_commands_baseline_makes_the_same_number_of_runs(command, tmp_path):
    line = f"-m scenarios.{command} --steps 50 --no-report".split()
    subprocess.run([sys.executable, *line, "--out", tmp_path], check=True, capture_output=True)
    _, runs, steps = zip(*bare.loops(tmp_path), strict=True)
    confirming = sum((jobs.runs >= 2**52).sum() for jobs, _ in Store(tmp_path))
    assert sum(runs) == len(pd.read_csv(tmp_path / "runs.csv")) + confirming
    assert set(steps) == {50}
