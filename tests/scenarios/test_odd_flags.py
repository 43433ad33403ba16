"""Whatever is typed, a command runs with just that, or refuses it in a line."""

import io
import random
import sys

import pandas as pd
import pytest

from scenarios import bandits, cci, exploration, noisy_tv, trace
from scenarios.command.settings import settings_of
from scenarios.comparison import running

VALUES = [
    *("0", "-1", "2", "0.5", "1e-320", "1e18", "1e308", "1e999", "nan", "-inf", "9" * 30),
    *("true", "None", "0,5", "1,,2", "1:2", "=", "a=b", "'1'", "[1]", "%s", "{}", "β", "٣"),
    *("", " ", "../x", "planner", "9" * 5000),
]


class Accepted(BaseException):
    pass


def answer(command, words, capsys):
    try:
        status = command.main(words)
    except Accepted:
        return
    error = capsys.readouterr().err
    assert status == 0 or (status, error.count("\n")) == (2, 1), words
    assert "Error" not in error, words  # as from a library, or about our own code


@pytest.mark.parametrize("command", [bandits, exploration, noisy_tv])
def test_settings_and_labels(command, capsys, monkeypatch, tmp_path):
    def accept(*_):
        raise Accepted

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(running, "open_workspace", accept)
    comparison, rng = command.comparison(), random.Random(0)
    for _ in range(100):
        domain, agent = rng.choice([*comparison.domains]), rng.choice([*comparison.agents])
        names = ["steps", "", "gama"]
        for entry in comparison.domains[domain], comparison.agents[agent]:
            names += 3 * [*(entry.defaults or settings_of(entry.build))]
        if ":" in domain:
            domain = f"{domain.partition(':')[0]}:{rng.choice(VALUES)}"
        setting = f"{rng.choice(names)}={rng.choice(VALUES)}"
        flags = {"domain": domain, "agent": agent}
        place = rng.choice(["domain", "agent", "set", "sweep"])
        flags[place] = f"{flags[place]}:{setting}" if place in flags else setting
        answer(command, [f"--{flag}={text}" for flag, text in flags.items()], capsys)


def test_the_flags_of_trace_and_cci(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for value in VALUES:
        for flag in ("set=", "set=epsilon=", "every=", "fields=", "seed=", "runs=", "ude="):
            answer(trace, [f"--{flag}{value}", "--steps=2"], capsys)
        for flag in ("response", "search-runs", "workers"):
            answer(cci, [f"--{flag}={value}", "--replicates=99999"], capsys)


def test_steps_in_a_name_win_over_the_flag(tmp_path):
    flags = "--domain auer-1:steps=7 --domain auer-2 --agent ucb1 --steps 9 --runs 1 --no-report"
    assert bandits.main([*flags.split(), "--out", str(tmp_path)]) == 0
    assert pd.read_csv(tmp_path / "runs.csv").steps.tolist() == [7, 9]


def test_a_list_prints_where_there_are_no_greek_letters(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert exploration.main(["--list"]) == 0
    assert b"mbie-eb" in sys.stdout.buffer.getvalue()
