"""A data file that runs read is part of their study."""

import os
from pathlib import Path

import pytest

from scenarios.command import UsageError
from scenarios.folder import read_record
from scenarios.study import FullFactorial, Linear, Study
from scenarios.study.inputs import watching_files


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("1")


def write(text, name="data.txt"):
    Path(name).write_text(text)
    os.utime(name, (int(text), int(text)))  # long before the runs


def scaled(settings, seed):
    return settings["a"] * float(Path("data.txt").read_text())


def conduct(function=scaled, out=None, workers=1):
    study = Study(function=function, factors=[Linear("a", 0, 1)], design=FullFactorial())
    return study.run(out, report=False, workers=workers)


@pytest.mark.parametrize("workers", [1, 2])
def test_other_data_gets_another_folder_and_the_old_data_its_own_again(workers):
    first = conduct(workers=workers)
    write("2")
    second = conduct()
    assert (first.runs["return"].max(), second.runs["return"].max()) == (1, 2)
    assert conduct().folder == second.folder != first.folder
    with pytest.raises(UsageError, match=r"different study: its runs read data\.txt"):
        conduct(out=first.folder)
    write("1")
    assert conduct().folder == first.folder


def test_runs_that_failed_for_want_of_a_file_are_made_again_once_it_is_there():
    def partly(settings, seed):
        return float(Path("more.txt").read_text()) if settings["a"] == 1 else settings["a"]

    assert conduct(partly).runs["return"].count() == 20
    write("5", "more.txt")
    assert conduct(partly).runs["return"].count() == 30


def test_data_that_changes_under_a_study_stops_it(monkeypatch):
    monkeypatch.setattr("scenarios.study.runner._Pace.learn", lambda *_: write("2"))
    with pytest.raises(UsageError, match=r"data\.txt changed while"):
        conduct()


def test_what_runs_write_for_themselves_is_no_input():
    def scribbling(settings, seed):
        write(str(seed), "scratch.txt")
        return len(Path("scratch.txt").read_text()) + scaled(settings, seed)

    assert list(read_record(conduct(scribbling).folder)["inputs"]) == ["data.txt"]


def test_another_programs_output_is_no_input_though_the_clock_of_files_lags(monkeypatch):
    write("1000", "output.txt")
    monkeypatch.setattr("scenarios.study.inputs.time", lambda: 1000.004)
    with watching_files() as opened:
        assert Path("output.txt").read_text() + Path("data.txt").read_text() == "10001"
    assert opened.read == {"data.txt"}


def test_data_saved_just_before_the_study_is_an_input():
    for value in 2, 3, 4:
        Path("data.txt").write_text(str(value))
        assert conduct().runs["return"].max() == value
