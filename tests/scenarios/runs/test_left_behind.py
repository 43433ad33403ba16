"""A variable that cannot be sent to a worker must have the same value there."""

import pickle
import sys
from importlib import import_module
from pathlib import Path

import pytest

from scenarios.command import UsageError
from scenarios.runs.workers import parcel

MODULE = """
import argparse, ctypes, sqlite3, threading, numpy
class Model:
    def __init__(self):
        self.gain, self.lock, self.random = 1, threading.Lock(), numpy.random.default_rng(0)
MODEL, UNUSED, LARGE = Model(), Model(), numpy.zeros(9000)
FILE, DATABASE = open("a.txt", "rb"), sqlite3.connect(":memory:")
FLAGS = argparse.Namespace(rate=1, lock=threading.Lock())
CACHE, LAZY = {}, None
def f():
    global LAZY
    LAZY = LAZY or threading.Lock()
    CACHE["lock"] = LAZY
    return MODEL.gain, LARGE, FILE, DATABASE, FLAGS, ctypes.pythonapi
"""

pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture
def send(tmp_path, monkeypatch):
    """Runs a script's line, and then opens the module's parcel as a worker does."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(parcel, "MAX_VARIABLE_BYTES", 50_000)
    monkeypatch.setattr(parcel, "_sources", lambda: {"mine": parcel._Source(text, "mine.py", None)})
    monkeypatch.setattr(sys, "meta_path", sys.meta_path.copy())
    monkeypatch.setattr(parcel, "_IMPORTER", parcel._Importer())
    Path("mine.py").write_bytes(text := MODULE.encode())
    Path("a.txt").touch()
    Path("b.txt").touch()

    def send(line):
        exec(line, vars(module := import_module("mine")))
        packed = pickle.dumps(parcel.Parcel(module.f, tmp_path))
        monkeypatch.setattr(parcel, "_THIS_PROCESS", None)
        return pickle.loads(packed).open(tmp_path, tmp_path)

    yield send
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("line", ["", "UNUSED.gain = 2", "f()", "MODEL = Model()"])
def test_an_equal_value_or_one_that_does_not_matter_is_accepted(send, line):
    assert send(line)()[0] == 1


@pytest.mark.parametrize(
    "line",
    [
        "MODEL.gain = 2",
        "MODEL.random.random()",
        "LARGE[7] = 1",
        "FILE = open('b.txt', 'rb')",
        "FLAGS.rate = 2",
    ],
)
def test_a_changed_value_is_refused_by_name(send, line):
    name = "".join(filter(str.isupper, line))
    with pytest.raises(UsageError, match=rf"mine\.{name} cannot be sent.*another value"):
        send(line)
