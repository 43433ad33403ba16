"""The curious robot, and a user's log of sensors."""

import numpy as np
import pandas as pd
import pytest

from scenarios.catalog.horde.nexting import mean_return, predict
from scenarios.catalog.horde.robot import QUESTIONS, true_returns
from scenarios.horde import main
from scenarios.reading.sensor_log import read_sensor_log


def test_the_load_surprises_the_robot_which_turns_until_both_settle(tmp_path):
    assert main(["--out", str(tmp_path)]) == 0
    surprise, phases = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("surprise", "phases"))
    assert surprise.t.tolist() == list(range(40_000))
    before, after, end = phases.ude
    assert after > 2 * max(before, end)
    # A wandering robot's actions have a correlation of 1/2, which triples their mean's variance.
    assert phases.turning[[0, 2]].tolist() == pytest.approx([0.5] * 2, abs=4 * (0.75 / 500) ** 0.5)
    assert phases.turning[1] > 0.8
    assert "true return" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_true_returns_agree_with_sums_worked_by_hand():
    facing_a_wall = true_returns(np.array([[0.83, 0.5, 0.0]]), np.array([True]))[0]
    answers = dict(zip(QUESTIONS, facing_a_wall, strict=True))
    assert answers[0, 0.5, "bump"] == pytest.approx(1)  # one free step, then 1/2 + 1/4 + ...
    assert answers[1, 0.8, "current"] == pytest.approx(0.8 / (1 - 0.8))
    returns = mean_return(np.array([4.0, 8.0] + [0.0] * 8), 0.5)
    assert returns[:2].tolist() == [4, 4]
    assert np.isnan(returns[-1])


def test_a_fault_is_found_and_named_whatever_the_units(tmp_path):
    random, t = np.random.default_rng(0), np.arange(1500)
    log = pd.DataFrame({"light": np.sin(t / 8), "heat": np.cos(t / 13)})
    log += random.normal(0, 0.05, log.shape)
    log.loc[1000:, "heat"] += 2
    log.loc[600:640, "light"] = np.nan
    scaled = (log * [1e-200, 1e200]).assign(idle=5, Time=t / 10)
    for name, table in {"plain": log, "scaled": scaled}.items():
        table.to_csv(file := tmp_path / f"{name}.csv", index=False)
        assert main([str(file), "--out", str(tmp_path / name), "--no-report"]) == 0
    plain, other = (pd.read_csv(tmp_path / name / "surprise.csv") for name in ("plain", "scaled"))
    assert plain.ude.to_numpy() == pytest.approx(other.ude.to_numpy(), abs=1e-6)
    top = pd.read_csv(tmp_path / "plain" / "moments.csv").iloc[0]
    assert (1000 <= top.t < 1010, top.sensors, len(plain)) == (True, "heat", 1500)


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("Timestamp", "2024-03-01T10:00:{:02}Z"),
        ("when", "13/03/2024 10:{:02}"),
        ("t (s)", "0.{:02}"),
        ("millis", "1{:02}"),
        ("", "{}"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_time_is_no_sensor_and_orders_the_rows(tmp_path, name, spelling, order):
    rows = [f"{spelling.format(i + 20 * (i > 19))},{i % 3},{i % 5}" for i in range(30)][::order]
    (file := tmp_path / "log.csv").write_text("\n".join([f"{name},T,wait_time", *rows]))
    log = read_sensor_log(file, [])
    assert log.readings.to_dict("list") == {"T": [0, 1, 2] * 10, "wait_time": [0, 1, 2, 3, 4] * 6}
    assert np.flatnonzero(log.follows_pause).tolist() == [20]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("a,b\n" + "1,2\n" * 30, [], "no sensor ever changes"),
        ("a,b\n1,2\n3,4\n", [], "has 2 rows"),
        ("light,b\n1,2\n", ["--sensor", "lihgt"], "light"),
        ("a,b\n1,2\n3,oops\n5,6\n", [], "row 3: 'oops' is not a number"),
        ("1.5,2\n3,4\n", [], "names the columns"),
        ("a,b\n1,2\n", ["--steps", "50"], "--steps is for the robot"),
    ],
)
def test_a_bad_log_is_refused_with_the_cause(tmp_path, capsys, text, flags, message):
    (file := tmp_path / "log.csv").write_text(text)
    assert main([str(file), *flags, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err


def test_true_returns_keep_a_rare_large_reading_whole(tmp_path):
    t = np.arange(500)
    log = pd.DataFrame({"bump": (t % 50 == 0) * 1, "current": np.sin(t) + 90 * (t == 300)})
    log.to_csv(tmp_path / "a.csv", index=False)
    nexting = predict(read_sensor_log(tmp_path / "a.csv", []))
    assert nexting.returns[:, 0] == pytest.approx(log.to_numpy())  # at γ = 0, the reading itself


def test_a_sensor_that_only_falls_is_not_time_and_shuffled_rows_are_sorted(tmp_path):
    t = np.arange(100)
    log = pd.DataFrame({"time": t // 2, "i": t, "T": 20 + 60 * 0.95**t, "light": np.sin(t)})
    shuffled = log.assign(time=t).drop(columns="i").sample(frac=1, random_state=0)
    for table in log, shuffled:
        table.to_csv(tmp_path / "a.csv", index=False)
        readings = read_sensor_log(tmp_path / "a.csv", []).readings
        assert readings.to_numpy() == pytest.approx(log[["T", "light"]].to_numpy())
