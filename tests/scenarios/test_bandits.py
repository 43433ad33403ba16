"""`python -m scenarios.bandits`."""

import json

import pandas as pd
import pytest

from scenarios import bandits, trace


def test_a_comparison_is_written_and_a_run_of_it_is_traced(tmp_path, capsys):
    flags = "--domain auer-1 --agent ucb1 --agent greedy --runs 40 --steps 3000 --out"
    assert bandits.main([*flags.split(), str(tmp_path)]) == 0
    assert capsys.readouterr().out.splitlines()[-1] == str(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "ucb1 has the lowest mean regret" in page
    assert "lower bound on regret is 7.72" in page  # 0.964 ln 3000

    runs = pd.read_csv(tmp_path / "runs.csv")
    assert runs.regret.tolist() == pytest.approx((900 * (1 - runs.share_optimal)).tolist())
    assert trace.main(["--study", str(tmp_path), "--run", str(runs.run[7])]) == 0
    steps = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert len(steps) == 3000
    assert sum(step["reward"] for step in steps) == runs["return"][7]


def test_listed_means_and_a_sweep(tmp_path):
    flags = "--domain bernoulli:0,1 --agent ucb1 --sweep c=0,100 --runs 4 --steps 10 --no-report"
    assert bandits.main([*flags.split(), "--out", str(tmp_path)]) == 0
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert runs.groupby("c").regret.unique().map(list).to_dict() == {0: [1], 100: [5]}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--domain auer-4", "auer-14, testbed"),
        ("--agent ucb", "softmax, gradient, ucb1, thompson"),
        ("--domain bernoulli:0.5,1.5", "from 0 to 1, not 1.5"),
        ("--domain bernoulli:high", "numbers such as 0.9,0.6"),
        ("--domain testbed --agent thompson:sigma=2", "testbed's setting too"),
        ("--domain testbed --set posterior=beta", "rewards from 0 to 1"),
        ("--set epsilon=2", "at most 1"),
    ],
)
def test_a_mistake_names_its_cause(tmp_path, capsys, flags, message):
    assert bandits.main([*flags.split(), "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
