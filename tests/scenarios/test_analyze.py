import errno
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from scenarios.analyze import main
from scenarios.study import Categorical, FullFactorial, Integer, Linear, Log, Study

STAR = 2**0.5
POINTS = {
    "mon": [(-1, -1), (-1, 1), (1, -1), (1, 1)],
    "tue": [(STAR, 0), (-STAR, 0), (0, STAR), (0, -STAR)],
}
FLAGS = [
    "reactor.csv",
    "--response",
    "Yield",
    "--factor",
    "Time=80:90",
    "--factor",
    "Temp=170:180",
    "--block",
    "Day",
]


@pytest.fixture(autouse=True)
def reactor(tmp_path, monkeypatch):
    """A composite design in two blocks, whose yield peaks at Time 87.5 and Temp 174."""
    monkeypatch.chdir(tmp_path)
    rows = [
        (85 + 5 * a, 175 + 5 * b, day, 80 + (day == "tue") - (a - 0.5) ** 2 - (b + 0.2) ** 2 + e)
        for day, points in POINTS.items()
        for a, b in [*points, (0, 0)]
        for e in (-0.01, 0.01)
    ]
    table = pd.DataFrame(rows, columns=["Time", "Temp", "Day", "Yield"])
    table.to_csv("reactor.csv", sep=";", decimal=",", index=False)


def test_a_blocked_design_gives_its_peak_and_a_report(capsys):
    assert main(FLAGS) == 0
    report = Path(capsys.readouterr().out.splitlines()[-1])
    assert "Time=80:90" in report.read_text(encoding="utf-8")
    assert (report.parent / "figures" / "contours-1.png").is_file()
    found = json.loads(report.with_name("summary.json").read_bytes())["responses"]["Yield"]
    assert found["stationary_point"]["kind"] == "maximum"
    assert found["stationary_point"]["settings"] == pytest.approx({"Time": 87.5, "Temp": 174})
    assert found["optimum"]["predicted"] == pytest.approx(80.5)  # in the average block
    effects = pd.read_csv(report.with_name("effects.csv")).query("model == 'full'")
    assert effects.set_index("term").coefficient["Time"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "flags", "best", "said"),
    [
        ("val_loss", [], 0.25, "Less is taken to be better, by its name, for val_loss"),
        ("val_loss", ["--maximize", "val_loss"], 1, "recommended"),
        ("value", ["--minimize", "value"], 0.25, "recommended"),
        ("value", [], 1, "If less is better, the best settings are: x=0.25. "),
    ],
)
def test_the_direction_comes_from_a_flag_or_the_name(capsys, name, flags, best, said):
    rows = [(x / 4, (x / 4 - 0.25) ** 2 + noise) for x in range(5) for noise in (-1e-3, 1e-3)]
    pd.DataFrame(rows, columns=["x", name]).to_csv("t.csv", index=False)
    assert main(["t.csv", "--response", name, *flags, "--out", "out", "--no-report"]) == 0
    found = json.loads(Path("out/summary.json").read_bytes())["responses"][name]
    assert found["optimum"]["settings"] == pytest.approx({"x": best})
    printed = " ".join(capsys.readouterr().out.split())
    assert said in printed
    assert ("is better" in printed or "be better" in printed) == (not flags)


def test_a_study_minimises_a_loss_unless_it_lists_what_to_minimise():
    def best(**more):
        study = Study(
            function=lambda settings, seed: (settings["x"] - 0.25) ** 2,
            factors=[Linear("x", 0, 1)],
            responses=["loss"],
            design=FullFactorial(),
            replicates=1,
            **more,
        )
        summary = study.run(report=False, workers=1).summary
        return summary["responses"]["loss"]["optimum"]["settings"]["x"]

    assert (best(), best(minimize=[])) == pytest.approx((0.25, 1))


def test_changed_data_gets_a_new_folder_and_is_refused_an_old_one(capsys):
    flags = [*FLAGS, "--no-report"]
    assert main(flags) == main(flags) == 0
    (first,) = Path("results").iterdir()
    assert not (first / "report.html").exists()
    with open("reactor.csv", "a") as file:
        file.write("85;175;mon;79\n")
    assert main(flags) == 0
    assert len(list(Path("results").iterdir())) == 2
    assert main([*flags, "--out", str(first)]) == 2
    assert "different study" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("absent.csv --response y", "absent.csv"),
        (". --response y", "not a study's folder"),
        ("reactor.csv", "--response"),
        ("reactor.csv --response Day --factor Time", "column 'Day', row 2: 'mon' is not a number"),
        ("reactor.csv --response Yield --factor Tim", "Did you mean 'Time'"),
        ("reactor.csv --response Yield --factor Time=a:b", "NAME=LOW:HIGH"),
        ("reactor.csv --response Yield --factor Time=90:80", "the lower first"),
        ("reactor.csv --response Yield --factor Yield", "named twice"),
        ("reactor.csv --response Yield --factor Day --block Day", "named twice"),
        ("reactor.csv --response Yield --minimize Time", "--minimize 'Time'"),
        ("reactor.csv --response Yield --minimize Yield --maximize Yield", "cannot also have"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(capsys, flags, message):
    assert main(flags.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("results").exists()


def loss(settings, seed):
    return {
        "-loss": settings["x"] * settings["n"] + settings["=rule"] + seed % 7,
        "other": seed % 3,
    }


@pytest.mark.parametrize("source", ["study", "study/runs.csv"])
def test_a_studys_folder_keeps_its_coding_and_gives_its_tables_again(source):
    factors = [
        Linear("x", 0, 1),
        Log("rate", 1e-4, 1),
        Integer("n", 1, 9),
        Categorical("=rule", [10, -2, 3]),
    ]
    study = Study(
        function=loss,
        factors=factors,
        replicates=2,
        responses=["-loss", "other"],
        minimize=["-loss"],
    )
    results = study.run("study", report=False, workers=1)
    assert main([source, "--response=-loss", "--out", "again", "--no-report"]) == 0
    again, first = (pd.read_csv(f"{name}/effects.csv") for name in ("again", "study"))
    pd.testing.assert_frame_equal(again, first[first.response == "'-loss"])
    optimum = json.loads(Path("again/summary.json").read_bytes())["responses"]["-loss"]["optimum"]
    assert optimum["predicted"] == pytest.approx(
        results.summary["responses"]["-loss"]["optimum"]["predicted"]
    )


def test_help_loads_nothing_heavy():
    code = (
        "import sys, scenarios.analyze as a; a.main(['--help']); sys.exit('numpy' in sys.modules)"
    )
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "--factor NAME[=LOW:HIGH]" in shown.stdout


@pytest.mark.parametrize("response", ["-loss", "other"])
def test_a_copy_of_a_studys_runs_shows_its_factors_by_the_run_ids(response):
    factors = [Linear("x", 0, 1), Integer("n", 1, 9), Categorical("=rule", [10, -2])]
    study = Study(function=loss, factors=factors, replicates=3, responses=["-loss", "other"])
    Path("copy.csv").write_bytes(
        (study.run(report=False, workers=1).folder / "runs.csv").read_bytes()
    )
    assert main(["copy.csv", f"--response={response}", "--out", "again", "--no-report"]) == 0
    assert list(json.loads(Path("again/summary.json").read_bytes())["factors"]) == [
        "x",
        "n",
        "=rule",
    ]


@pytest.mark.parametrize("summary", ["{", "[]", '{"responses": {"y": 1}}', '{"responses": {}}'])
def test_a_damaged_summary_is_named(capsys, summary):
    assert main([*FLAGS, "--no-report", "--out", "study"]) == 0
    Path("study/summary.json").write_text(summary)
    assert main(["study", "--response", "Yield"]) == 2
    assert "summary.json is damaged" in capsys.readouterr().err


def test_a_disk_that_fills_during_the_report_leaves_no_result(monkeypatch, capsys):
    write = Path.write_bytes

    def until_full(path, content):
        write(path, content[:100_000])
        if len(content) > 100_000:
            raise OSError(errno.ENOSPC, "No space left on device", str(path))

    monkeypatch.setattr(Path, "write_bytes", until_full)
    assert main([*FLAGS, "--out", "out"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert [path.name for path in Path("out").glob("[!.]*")] == ["study.json"]
