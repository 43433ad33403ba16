"""A command that is killed, interrupted or short of disk, or whose folder is damaged, ends with
the right tables or a clear error."""

import contextlib
import errno
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from scenarios import bandits, reward_search, screen, trace
from scenarios.runs.jobs import Jobs, Outcomes
from scenarios.runs.store import Store
from scenarios.storage.folder import open_folder

STUDY = """
from scenarios.agent import curious_agent
from scenarios.study import *

study = Study(
    graph=curious_agent,
    factors=[Linear("epsilon", 0.1, 0.9), Categorical("ude", ["listing", "white"])],
    design=FullFactorial(),
    replicates=2,
    steps=20,
)
"""
COMMANDS = {
    "screen": (screen, "study.py"),
    "bandits": (bandits, "--domain auer-1 --agent ucb1 --agent greedy --runs 40 --steps 20"),
    "search": (reward_search, "--search-runs 100 --runs 2 --steps 20"),
}
WRITERS = ("folder.py", "store.py", "runner.py", "workspace.py", "evolution.py")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("study.py").write_text(STUDY)


def command(name, out, *more):
    module, flags = COMMANDS[name]
    return module.main([*flags.split(), "--no-report", "--workers", "1", "--out", str(out), *more])


def tables(out):
    found = {file.name: file.read_bytes() for file in Path(str(out)).glob("*.csv")}
    assert "runs.csv" in found
    return found


def saved(out):
    return {file: file.stat().st_mtime_ns for file in Path(str(out)).rglob("*.npz")}


def assert_goes_on(name, out, whole):
    before = saved(out)
    assert command(name, out) == 0
    assert tables(out) == whole
    assert before.items() <= saved(out).items()


@contextlib.contextmanager
def at_each_line(act):
    """Call ``act`` before each line of the modules that write."""

    def tracer(frame, event, _):
        if not frame.f_code.co_filename.endswith(WRITERS):
            return None
        if event == "line":
            act()
        return tracer

    usual = sys.gettrace()
    sys.settrace(tracer)
    try:
        yield
    finally:
        sys.settrace(usual)


@pytest.mark.parametrize("name", COMMANDS)
def test_after_a_kill_at_any_line_the_same_command_gives_the_same_tables(name):
    states = {}
    assert command(name, "whole") == 0  # compiles, which is slow when traced

    def keep_what_a_kill_would_leave():
        files = (os.path.join(top, f) for top, _, names in os.walk("out") for f in names)
        state = tuple((file, os.path.getsize(file)) for file in files)
        if state and state not in states:
            lock = shutil.ignore_patterns(".lock")
            states[state] = shutil.copytree("out", f"killed-{len(states)}", ignore=lock)

    with at_each_line(keep_what_a_kill_would_leave):
        assert command(name, "out") == 0
    for out in random.Random(0).sample(list(states.values()), 5):
        assert_goes_on(name, out, tables("whole"))


def test_after_ctrl_c_at_any_line_the_same_command_gives_the_same_tables(capsys):
    name, lines = "bandits", itertools.count()
    with at_each_line(lines.__next__):
        assert command(name, "out") == 0

    def interrupt():
        if next(lines) == 0:
            raise KeyboardInterrupt

    for moment in random.Random(0).sample(range(next(lines) * 9 // 10), 6):
        lines = itertools.count(-moment)
        with at_each_line(interrupt):
            assert command(name, moment) == 130
        assert "interrupted" in capsys.readouterr().err
        assert_goes_on(name, moment, tables("out"))


def test_a_disk_that_fills_at_any_write_loses_nothing(monkeypatch, capsys):
    assert command("bandits", "whole") == 0
    real = Path.open

    def filling(path, mode="r", *more, **named):
        file = real(path, mode, *more, **named)
        if "w" in mode and next(writes) >= 0:
            with file:
                file.write(b"half" if "b" in mode else "half")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return file

    for allowed in itertools.count():
        writes = itertools.count(-allowed)
        with monkeypatch.context() as patch:
            patch.setattr(Path, "open", filling)
            if (status := command("bandits", allowed)) == 0:
                break
        assert status == 2
        assert os.strerror(errno.ENOSPC) in capsys.readouterr().err
        assert_goes_on("bandits", allowed, tables("whole"))
    assert allowed >= 8  # the record four times, two batches and two tables


def test_a_second_process_is_turned_away_from_a_folder():
    script = "from scenarios.storage.folder import *\nwith open_folder('out', 'walk', {}): pass"
    with open_folder("out", "walk", {}):
        second = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "in use by another process" in second.stderr


def flipped(content, rng):
    at = rng.randrange(len(content))
    return content[:at] + bytes([content[at] ^ 1 << rng.randrange(8)]) + content[at + 1 :]


def test_a_flipped_bit_in_a_batch_is_never_read_as_a_result():
    store, runs, rng = Store(Path()), np.arange(900), random.Random(0)
    store.add(Jobs(runs, {"a": runs / 7}), Outcomes(runs, {"b": runs / 3}))
    (file,) = store.path.iterdir()
    whole = file.read_bytes()
    shorter = whole.replace(b"(900,)", b"(100,)")  # one bit, in each array's header
    for content in [shorter, *(flipped(whole[:300], rng) + whole[300:] for _ in range(100))] + [
        whole[:-300] + flipped(whole[-300:], rng) for _ in range(100)
    ]:
        file.write_bytes(content)
        for jobs, outcomes in store:
            assert np.array_equal(jobs.settings["a"], runs / 7)
            assert np.array_equal(outcomes.measures["b"], runs / 3)


def test_another_studys_batches_are_made_again():
    assert command("bandits", "out") == command("bandits", "other", "--seed", "1") == 0
    whole = tables("out")
    shutil.copytree("other/saved", "out/saved", dirs_exist_ok=True)
    assert command("bandits", "out") == 0
    assert tables("out") == whole != tables("other")


def test_a_damaged_record_gives_the_same_results_or_one_line(capfd):
    name = "bandits"
    assert command(name, "out") == 0
    file, whole, rng = Path("out/study.json"), tables("out"), random.Random(0)
    run = min(saved("out")).stem
    replay = ["--study", "out", "--run", run]
    capfd.readouterr()
    assert trace.main(replay) == 0
    steps, content = capfd.readouterr().out, file.read_bytes()
    record = json.loads(content)
    damaged = [flipped(content, rng) for _ in range(10)] + [content[:-9], b"", b"[" * 10**5]
    for key in record:
        damaged.append(json.dumps({k: v for k, v in record.items() if k != key}).encode())
        damaged.append(json.dumps(record | {key: rng.choice([[[]], "x", 7, {"a": []}])}).encode())
    for each in damaged:
        file.write_bytes(each)
        status, (out, error) = trace.main(replay), capfd.readouterr()
        assert (status, out) == (0, steps) or (status, error.count("\n")) == (2, 1)
        status, (out, error) = command(name, "out"), capfd.readouterr()
        assert status == 0 or (status, error.count("\n")) == (2, 1)
        assert tables("out") == whole
