import pytest

from scenarios.command import UsageError
from scenarios.storage.folder import open_folder
from scenarios.storage.record import read_record


def publish(out, files, settings=None, **details):
    with open_folder(out, "walk", settings or {"seed": 0}) as folder:
        folder.write({name: text.encode() for name, text in files.items()}, **details)
        return folder.path


def test_the_default_folder_follows_the_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, again, other = (publish(None, {"a": ""}, {"seed": seed}) for seed in (0, 0, 1))
    assert first == again != other
    assert first.parent.name == "results"
    assert first.name.startswith("walk-")


def test_another_study_is_refused_by_the_setting_that_differs(tmp_path):
    publish(tmp_path, {"a.csv": "first"}, {"fixed": {"ude": "white"}})
    with pytest.raises(UsageError, match=r"--out .* fixed.ude 'white', not 'listing'"):
        publish(tmp_path, {"a.csv": "second"}, {"fixed": {"ude": "listing"}})
    assert (tmp_path / "a.csv").read_text() == "first"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("thesis.tex", "", "other files, such as thesis.tex"),
        ("study.json", "[1, 2]", "another program"),
        ("study.json", "{", "damaged"),
        ("study.json", '{"format_version": 3}', "format version 3"),
    ],
)
def test_a_foreign_folder_is_refused_and_left_as_it_was(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UsageError, match=message):
        publish(tmp_path, {"a.csv": ""})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: text}


@pytest.mark.parametrize(("out", "message"), [("file", "is a file"), ("file/in", "cannot be")])
def test_an_unwritable_folder_is_refused(tmp_path, out, message):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match=message):
        publish(tmp_path / out, {})


def test_a_folder_in_use_is_refused(tmp_path):
    with open_folder(tmp_path, "walk", {"seed": 0}), pytest.raises(UsageError, match="in use"):
        publish(tmp_path, {})
    publish(tmp_path, {})


def test_a_study_that_made_nothing_has_no_claim_on_its_folder(tmp_path):
    with open_folder(tmp_path, "walk", {"seed": 5}):
        pass
    publish(tmp_path, {"a.csv": ""}, {"seed": 6})
    assert read_record(tmp_path)["settings"] == {"seed": 6}


def test_a_failed_write_leaves_the_earlier_results_whole(tmp_path):
    publish(tmp_path, {"a.csv": "whole"}, n=1)
    with open_folder(tmp_path, "walk", {"seed": 0}) as folder, pytest.raises(TypeError):
        folder.write({"a.csv": b"newer", "b.csv": None}, n=2)
    assert [path.read_text() for path in tmp_path.rglob("a.csv")] == ["whole"]
    assert read_record(tmp_path)["details"] == {"n": 1}


def test_only_results_that_have_gone_stale_are_removed(tmp_path):
    publish(tmp_path, {"a.csv": "", "report.html": ""}, n=1)
    (tmp_path / "notes.txt").touch()
    publish(tmp_path, {"a.csv": ""}, n=1)
    assert (tmp_path / "report.html").exists()
    publish(tmp_path, {"a.csv": ""}, n=2)
    assert not (tmp_path / "report.html").exists()
    assert (tmp_path / "notes.txt").exists()
