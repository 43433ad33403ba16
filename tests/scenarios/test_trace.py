import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from scenarios import cci, trace
from scenarios.agent import curious_agent
from sinks import LogFrame
from streams import closed_loop, run

STUDY = """
from components import CuriosityBandit, EpsilonGreedy, WatkinsQ
from scenarios.study import FullFactorial, Linear, Study
from sinks import Return
from streams import formula

@formula
def curiosity(reward):
    return {}

def agent(epsilon):
    return [CuriosityBandit(), EpsilonGreedy(epsilon=epsilon), curiosity(), WatkinsQ(), Return()]

study = Study(graph=agent, factors=[Linear("epsilon", 0.1, 0.9)], design=FullFactorial(),
              responses={{"return": "return"}}, steps=50, replicates=3)
"""


def command(*words):
    return [sys.executable, "-m", *map(str, words)]


def rows(capfd, *words):
    assert trace.main([str(word) for word in words]) == 0
    return pd.read_json(io.StringIO(capfd.readouterr().out), lines=True, precise_float=True)


def test_the_default_is_one_exact_run_at_the_centre(capfd):
    log = LogFrame()
    run(closed_loop(*curious_agent(), log, steps=20_000))
    pd.testing.assert_frame_equal(rows(capfd), log.frame, check_exact=True)


def test_settings_runs_steps_and_fields(capfd):
    flags = "--set epsilon=0 --runs 2 --steps 25 --every 10 --seed 3 --fields action,UDE.xi"
    frame = rows(capfd, *flags.split())
    assert list(frame) == ["run", "t", "action", "UDE.xi"]
    assert (frame.t.tolist(), frame.run.tolist()) == ([0, 0, 10, 10, 20, 20], [0, 1] * 3)
    last = run(closed_loop(*curious_agent(epsilon=0), runs=2, steps=21, seed=3))
    assert frame["UDE.xi"][-2:].tolist() == last["UDE.xi"].tolist()


@pytest.mark.parametrize("ending", ["jsonl", "CSV", "parquet"])
def test_duckdb_reads_each_kind_of_file(ending, tmp_path):
    duckdb = pytest.importorskip("duckdb", reason="needs the dev extra")
    path = tmp_path / f"steps.{ending}"
    assert trace.main(["--steps", "500", "--to", str(path)]) == 0
    total, last = duckdb.sql(
        f"""select sum(reward), arg_max("return", t) from '{path}'"""
    ).fetchall()[0]
    assert last == run(closed_loop(*curious_agent(), steps=500)).return_[0] == pytest.approx(total)


def test_an_endless_trace_ends_quietly_when_its_reader_leaves():
    words = command("scenarios.trace", "--steps", 10**12)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["t"] == 0
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 0)


def test_a_studys_run_is_replayed_exactly(tmp_path, capfd):
    flags = ["--replicates", "1", "--steps", "300", "--seed", "4", "--ude", "white", "--no-report"]
    assert cci.main([*flags, "--out", str(tmp_path / "study")]) == 0
    capfd.readouterr()
    record = pd.read_csv(tmp_path / "study" / "runs.csv", engine="pyarrow").iloc[17]
    frame = rows(capfd, "--study", tmp_path / "study", "--run", int(record.run))
    assert (len(frame), set(frame.run)) == (300, {record.run})
    assert frame["return"].iloc[-1] == record["return"]
    assert (frame.action == 1).mean() == record.share_periodic


def test_a_replay_says_when_changed_code_no_longer_matches(tmp_path):
    file, out = tmp_path / "own.py", tmp_path / "study"
    file.write_text(STUDY.format("reward"))
    subprocess.run(command("scenarios.screen", file, "--out", out, "--no-report"), check=True)
    file.write_text(STUDY.format("-100 * reward"))
    words = command("scenarios.trace", "--study", out, "--run", 0)
    result = subprocess.run(words, capture_output=True, text=True)
    assert (result.returncode, len(result.stdout.splitlines())) == (1, 50)
    assert "the code has changed" in result.stderr
    assert "run 0 no longer matches its record: return was" in result.stderr


@pytest.mark.parametrize("flags", ["--steps 1", "--steps 3000", "--runs 30 --steps 3000"])
def test_a_plot_has_a_line_for_each_action(flags, tmp_path, capfd):
    assert trace.main([*flags.split(), "--plot", str(tmp_path / "plot.png")]) == 0
    assert not capfd.readouterr().out
    colours = {colour[:3] for _, colour in Image.open(tmp_path / "plot.png").getcolors(2**24)}
    assert {(0x1F, 0x5F, 0xA8), (0xD9, 0x60, 0x1A)} <= colours


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--set epsilom=1", "Did you mean 'epsilon'"),
        ("--set gamma_c=2", "error: gamma_c must be at least 0"),
        ("--set epsilon=0,5", "epsilon must be a number"),
        ("--fields rewards", "Did you mean 'reward'"),
        ("--steps 0", "--steps"),
        ("--to steps.xlsx", ".parquet"),
        ("--plot steps.doc", ".png"),
        ("--run 3", "--study"),
        ("--study nowhere --run 3", "not a study's folder"),
        ("--study nowhere --run 3 --seed=1", "--seed cannot go with --study"),
    ],
)
def test_a_mistake_gets_one_line(flags, message, capfd):
    assert trace.main(flags.split()) == 2
    out, error = capfd.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert message in error


def test_at_low_epsilon_the_sine_is_visited_in_bouts_near_its_extremes():
    """The explanation of the outliers in docs/paper.md."""
    runs, wave = 200, abs(np.sin(0.001 * np.arange(1, 20_001)))

    def periodic(**settings):
        log = LogFrame(fields=["action", "reward"])
        run(closed_loop(*curious_agent(**settings), log, runs=runs, steps=20_000))
        taken, reward = (
            c.to_numpy().reshape(-1, runs) for c in (log.frame.action == 1, log.frame.reward)
        )
        earned = reward * taken
        clumping = earned.sum(axis=0).std() / np.sqrt(earned.var(axis=1).sum())
        return clumping, taken[wave > 0.9].mean() / taken[wave < 0.3].mean()

    low, centre, myopic = periodic(epsilon=0.01), periodic(), periodic(epsilon=0.01, gamma_p=0)
    assert low[0] > 3 * centre[0]
    assert low[1] > 2 * max(centre[1], myopic[1])


def test_a_chosen_field_gets_a_panel(tmp_path, capfd):
    plot = tmp_path / "plot.svg"
    assert trace.main(["--steps", "50", "--fields", "rms_td_error", "--plot", str(plot)]) == 0
    assert "rms_td_error" in plot.read_text(encoding="utf-8")
