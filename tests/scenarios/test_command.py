import errno
import subprocess
import sys

import pytest

from scenarios.__main__ import commands
from scenarios.command import Command, UsageError, progress_bar

HEAVY = {"numpy", "pandas", "numba", "scipy", "matplotlib", "statsmodels", "pydoe"}


def walk(action, *argv):
    command = Command("walk", "Walk about.", example="--steps 3")
    command.add_shared("seed", "out", "no_report", steps=100)
    return command.run(action, argv)


def raising(error):
    def action(arguments):
        raise error

    return action


def test_flags_reach_the_action_with_their_defaults():
    seen = []
    assert walk(seen.append, "--seed", "7") == 0
    assert vars(seen[0]) == {"seed": 7, "steps": 100, "out": None, "no_report": False}


def test_help_shows_defaults_and_an_example(capsys):
    assert walk(raising(AssertionError), "--help") == 0
    text = capsys.readouterr().out
    assert "(default: 100)" in text
    assert "python -m scenarios.walk --steps 3" in text


@pytest.mark.parametrize(
    ("flag", "value"), [("--steps", "0"), ("--steps", "1.5"), ("--seed", "-1"), ("--stpes", "3")]
)
def test_a_bad_flag_is_named_in_one_line(capsys, flag, value):
    assert walk(raising(AssertionError), flag, value) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert flag in line


@pytest.mark.parametrize(
    ("error", "status", "text"),
    [
        (UsageError("no such agent"), 2, "no such agent"),
        (BrokenPipeError(errno.EPIPE, "a socket closed"), 2, "a socket closed"),
        (OSError(errno.EINVAL, "a drive refused"), 2, "a drive refused"),
        (OSError(28, "No space left on device"), 2, "No space left"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_a_mistake_or_an_interrupt_has_no_traceback(capsys, error, status, text):
    assert walk(raising(error)) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert text in line


def test_a_fault_keeps_its_traceback():
    with pytest.raises(ValueError, match="a bug"):
        walk(raising(ValueError("a bug")))


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_is_drawn_only_on_a_terminal(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with progress_bar(10) as progress:
        progress(5)
    assert ("/10" in capsys.readouterr().err) == is_terminal


def test_commands_are_found_and_other_modules_are_not():
    found = commands()
    assert {"cci", "factorial", "screen"} <= set(found)
    assert not {"command", "folder", "agent"} & set(found)
    assert all(found.values())


@pytest.mark.parametrize("module", ["scenarios", *(f"scenarios.{name}" for name in commands())])
def test_help_imports_nothing_heavy(module):
    command = [sys.executable, "-X", "importtime", "-m", module, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "python -m scenarios." in done.stdout
    assert not HEAVY & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_what_a_replay_imports_is_light():
    script = """
import sys
from scenarios import bandits, cci, curiosity, exploration, noisy_tv
cci.study(), [each.comparison() for each in (bandits, curiosity, exploration, noisy_tv)]
print(*sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert HEAVY.intersection(done.stdout.decode().split()) == {"numpy"}
