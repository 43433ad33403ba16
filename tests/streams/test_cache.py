"""Compiled code is cached and never stale, whatever happens to the cache or while compiling."""

import ctypes
import os
import signal
import subprocess
import sys

import pytest

from streams import Stage, closed_loop, run, writes
from streams.compiler import frontend

PROGRAM = """
import sys, rules
from streams import *

class Own(Stage):
    gain: float = parameter(1)
    value: float = writes()
    def step(self):
        self.value = self.gain * rules.outer(self.t)

print(run(closed_loop(Own(gain=int(sys.argv[1])), steps=3)).value[0], "numba" in sys.modules)
"""
RULES = "OFFSET = {}\ndef inner(x): return x {} OFFSET\ndef outer(x): return 2 * inner(x)\n"
FULL_DISK = """
import pathlib
write = pathlib.Path.write_bytes
def half(path, content):
    write(path, content[:100])
    raise OSError(28, "No space left on device")
pathlib.Path.write_bytes = half
"""
INTERRUPTED = """
import signal, sys
from streams import closed_loop, run
from components import TimeLimit
signal.signal(signal.SIGINT, signal.default_int_handler)
pending = ["numba.core.typing.context"]
def press(event, arguments):
    if event == "import" and arguments[0] in pending:
        pending.clear()
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(press)
try:
    run(closed_loop(TimeLimit(steps=2), steps=3))
except KeyboardInterrupt:
    print("interrupted")
"""
LIBRARY = """
import math, sys
from streams import *

class Library(Stage):
    values: Table = writes(4, 1000)
    def step(self):
        for i in range(1000):
            self.values[0, i], self.values[1, i] = library_sin(i / 7), math.tan(i / 7)
            self.values[2, i], self.values[3, i] = math.log10(1 + i / 7), math.pow(1.7, i / 7)

found = run(closed_loop(Library(), steps=1)).values[0].T.tolist()
angles = [i / 7 for i in range(1000)]
pythons = [[math.sin(x), math.tan(x), math.log10(1 + x), 1.7**x] for x in angles]
print(found == pythons, "numba" in sys.modules)
sys.exit()
"""


def launch(folder, offset=1, sign="+", gain=1, cache="cache", before=""):
    (folder / "rules.py").write_text(RULES.format(offset, sign))
    environment = os.environ | {"CURIOSITY_CACHE": str(folder / cache)}
    command = [sys.executable, "-B", "-c", before + PROGRAM, str(gain)]  # there is no source file
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder, env=environment)


def output(*arguments, **settings):
    return launch(*arguments, **settings).communicate()[0].split()


def test_it_follows_callees_and_constants_but_not_parameters(tmp_path):
    assert output(tmp_path) == ["6.0", "True"]
    assert output(tmp_path, gain=10) == ["60.0", "False"]
    assert output(tmp_path, 5, "+") == ["14.0", "True"]
    assert output(tmp_path, 5, "-") == ["-6.0", "True"]
    paths = sorted((tmp_path / "cache").iterdir())
    contents = [path.read_bytes() for path in paths]
    for path, another in zip(paths, contents[1:] + contents[:1], strict=True):
        path.write_bytes(another)
    assert output(tmp_path) == ["6.0", "True"]
    for at, path in enumerate(paths):
        path.write_bytes(path.read_bytes()[:-9] + b"corrupted" if at % 2 else b"")
    assert output(tmp_path) == ["6.0", "True"]


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has several C libraries")
def test_cold_and_warm_starts_both_call_pythons_c_library(tmp_path):
    assert output(tmp_path, before=LIBRARY) == ["True", "True"]
    assert output(tmp_path, before=LIBRARY) == ["True", "False"]


def test_an_unwritable_folder_or_a_full_disk_costs_only_a_compilation(tmp_path):
    assert output(tmp_path, cache="rules.py/unwritable") == ["6.0", "True"]
    assert output(tmp_path, before=FULL_DISK) == ["6.0", "True"]
    assert not list((tmp_path / "cache").iterdir())


def test_processes_can_share_a_cold_cache(tmp_path):
    (tmp_path / "one").mkdir(), (tmp_path / "two").mkdir()
    racing = [launch(tmp_path / folder, cache="../cache") for folder in ("one", "two")]
    assert [process.communicate()[0].split()[0] for process in racing] == ["6.0", "6.0"]
    assert output(tmp_path) == ["6.0", "False"]


def test_a_program_can_go_on_after_ctrl_c_while_numba_loads(tmp_path):
    assert output(tmp_path, before=INTERRUPTED) == ["interrupted", "6.0", "True"]


def test_ctrl_c_inside_a_callback_of_llvm_is_not_lost(monkeypatch, tmp_path):
    translate = frontend.translate

    def interrupted(*arguments):
        ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()
        return translate(*arguments)

    class Fresh(Stage):
        never_compiled_before: float = writes()

        def step(self):
            self.never_compiled_before = 1

    monkeypatch.setenv("CURIOSITY_CACHE", str(tmp_path))
    monkeypatch.setattr(frontend, "translate", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(closed_loop(Fresh(), steps=1))
