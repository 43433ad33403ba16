"""One sweep, saved as each tool saves it, gives the same runs."""

import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from scenarios.analysis.coding import Categorical, Numeric
from scenarios.analyze import main
from scenarios.command import shell_line
from scenarios.reading import Doubt
from scenarios.reading.names import stem
from scenarios.reading.run_table import Request, read_run_table

RANDOM = np.random.default_rng(0)
SIZE = 16
# Too few trials for their spread to show that these were set, and names that say nothing.
SETTINGS = pd.DataFrame(
    {
        "kappa": RANDOM.random(SIZE),
        "rule": RANDOM.choice(["greedy", "soft max"], SIZE),
        "zeta": RANDOM.normal(size=SIZE),
    }
)
SCORE, LOSS = RANDOM.normal(size=(2, SIZE))
IS_DONE = np.arange(SIZE) % 5 > 0
NAMES = [f"run-{i}" for i in range(SIZE)]
TIMES = pd.date_range("2025-01-01", periods=SIZE, freq="h")


def states(done, other):
    return np.where(IS_DONE, done, other)


def prefixed(prefix):
    return dict(SETTINGS.assign(seed=range(SIZE), env="CartPole").add_prefix(prefix).items())


OPTUNA = {"datetime_start": TIMES, "duration": TIMES - TIMES[0], **prefixed("params_")}
OPTUNA |= {"user_attrs_loss": LOSS, "state": states("COMPLETE", "PRUNED")}
EXPORTS = {
    "optuna": ("value", {"number": range(SIZE), "value": SCORE, **OPTUNA}),
    "two objectives": ("values_1", {"values_0": LOSS, "values_1": SCORE, **OPTUNA}),
    "dashboard": (
        "value",
        {"Number": range(SIZE), "State": states("COMPLETE", "RUNNING"), "Value": SCORE}
        | prefixed("Param "),
    ),
    "ray": (
        "score",
        {"score": SCORE, "done": False, "training_iteration": states(20, 4), "trial_id": NAMES}
        | {"time_total_s": states(50, 9), **prefixed("config/"), "logdir": NAMES},
    ),
    "mlflow": (
        "score",
        {"run_id": NAMES, "status": states("FINISHED", "KILLED"), "start_time": TIMES}
        | {"metrics.score": SCORE, "metrics.loss": LOSS, **prefixed("params."), "tags.a": NAMES},
    ),
    "mlflow's page": (
        "score",
        {"Start Time": TIMES, "Duration": states("1.2min", "3.0s"), "Run ID": NAMES, "Name": NAMES}
        | {"Source Type": "LOCAL", "Status": states("FINISHED", "FAILED"), **SETTINGS}
        | {"loss": LOSS, "score": [f"'{x}" if x < 0 else x for x in SCORE], "steps": LOSS**2},
    ),
    "wandb's page": (
        "score",
        {"Name": NAMES, "State": states("finished", "crashed"), "Notes": "-", "Created": TIMES}
        | {"Runtime": states(60, 7), "Sweep": "x1", **SETTINGS, "_step": states(99, 3)}
        | {"charts/speed": LOSS, "score": SCORE, "updates": states(9, 1)},
    ),
    "wandb's api": (
        "score",
        {
            "summary": [{"score": x, "loss": np.nan, "_wandb": {"a": 1}} for x in SCORE.tolist()],
            "config": SETTINGS.assign(env=None).to_dict("records"),
            "name": NAMES,
            "state": states("finished", "running"),
        },
    ),
    "successive halving": (
        "mean_test_score",
        {"n_resources": states(90, 30), "mean_fit_time": LOSS, **prefixed("param_")}
        | {"params": SETTINGS.to_dict("records"), "mean_test_score": SCORE},
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(content, response="score", **request):
        (tmp_path / "table").write_text(content, encoding="utf-8")
        return read_run_table(tmp_path / "table", Request([response], **request))

    return read


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("tool", EXPORTS)
def test_an_export_gives_its_settings_and_its_finished_trials(read, tool, index):
    response, columns = EXPORTS[tool]
    experiment = read(pd.DataFrame(columns).to_csv(index=index), response)
    assert [stem(coding.name) for coding in experiment.codings] == list(SETTINGS)
    np.testing.assert_array_equal(experiment.runs.iloc[:, 1:], SETTINGS)
    np.testing.assert_array_equal(experiment.runs.iloc[:, 0], np.where(IS_DONE, SCORE, np.nan))
    assert any("left out, as failed runs are: 4 " in remark for remark in experiment.remarks)


def test_a_web_exports_other_results_are_never_factors_however_even_they_are(read):
    table = pd.DataFrame({"Name": NAMES, "Sweep": "x1", **SETTINGS, "epoch": [8, 9] * 8})
    table = table.assign(loss=np.linspace(0, 1, SIZE), score=SCORE, wins=[0, 1] * 8)
    with pytest.raises(Doubt, match=r"epoch among the results.* --factor zeta$"):
        read(table.to_csv())
    assert [c.name for c in read(table.drop(columns="epoch").to_csv()).codings] == list(SETTINGS)


def test_optunas_two_rows_of_names_are_joined(read):
    table = SETTINGS.set_axis([("params", name) for name in SETTINGS], axis=1)
    table["value", ""] = SCORE
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    codings = read(table.to_csv(), "value").codings
    assert [coding.name for coding in codings] == [f"params_{name}" for name in SETTINGS]


def test_trials_of_one_budget_in_steps_are_all_finished_and_a_lone_long_one_is_a_doubt(read):
    table = pd.DataFrame(EXPORTS["ray"][1])
    assert (
        read(table.assign(timesteps_total=states(10_000, 10_240)).to_csv()).runs.score.count() == 16
    )
    text = table.assign(training_iteration=2 ** np.arange(SIZE)).to_csv()
    with pytest.raises(Doubt, match=r"only 1 of the 16 trials finished .* --keep-unfinished"):
        read(text)
    assert read(text, keep_unfinished=True).runs.score.count() == 16


def test_a_short_trial_is_finished_if_its_settings_asked_for_no_more(read):
    table = pd.DataFrame({"config/epochs": [5, 10] * 4, "score": SCORE[:8], "done": True})
    table["training_iteration"] = [5, 10, 5, 10, 5, 5, 5, 10]
    table.loc[0, "done"] = False
    assert np.flatnonzero(read(table.to_csv()).runs.score.isna()).tolist() == [0, 5]


def test_a_pattern_names_the_settings_that_vary_and_an_exact_name_overrides_it(read):
    text = pd.DataFrame({**prefixed("my "), "my score": SCORE, "other": LOSS}).to_csv()
    codings = read(text, "my score", factors={"MY *": None, "my kappa": (0, 1)}).codings
    assert [coding.name for coding in codings] == ["my kappa", "my rule", "my zeta"]
    assert codings[0] == Numeric("my kappa", 0, 1)


def test_words_among_a_tools_numbers_are_levels(read):
    text = "params.ent_coef,score\n" + "auto,1\n0.1,2\n" * 2
    assert read(text).codings == [Categorical("params.ent_coef", ("0.1", "auto"))]


GRID = pd.DataFrame({"a": [1.0, 2, 1, 2] * 2, "b": [0.5, 0.5, 0.7, 0.7] * 2, "score": SCORE[:8]})
GRID = GRID.round(2)


def savetxt(**options):
    np.savetxt(text := io.StringIO(), GRID, **options)
    return text.getvalue()


def lines(form, delimiter=" "):
    rows = enumerate(GRID.astype(str).to_numpy(), 1)
    return "".join(form.format(i, delimiter.join(row)) + "\n" for i, row in rows)


TEXTS = {
    "savetxt": savetxt(header="a b score"),
    "savetxt, commas": savetxt(header="Made in May\na,b,score", delimiter=",", footer="The end"),
    "savetxt, commas above spaces": savetxt(header="a, b, score"),
    "savetxt, spaces above tabs": savetxt(header="a b score", delimiter="\t"),
    "a column named #": "# a b score\n" + lines("{} {}"),
    "write.table": '"a" "b" "score"\n' + lines('"{}" {}'),
    "write.table, tabs": "a\tb\tscore\n" + lines("{}\t{}", "\t"),
    "write.table, commas": '"a","b","score"\n' + lines('"{}",{}', ","),
    "write.csv": '"","a","b","score"\n' + lines('"{}",{}', ","),
    "to_csv": GRID.to_csv(),
    "to_csv twice": pd.read_csv(io.StringIO(GRID.to_csv())).to_csv(),
    "to_string": GRID.to_string(),
    "to_string, no index": GRID.to_string(index=False),
    "to_string, named index": GRID.rename_axis("trial").to_string(),
    "to_string, spaces": GRID.assign(**{"started at": TIMES[:8], "my notes": "ok"}).to_string(),
    "markdown": "| a | b | score |\n|--:|--:|--:|\n" + lines("| {1} |", " | "),
    "savetxt, a long comment": savetxt(header="made on the third of May by my script\na b score"),
    "fenced": f"```\n{GRID.to_csv(index=False)}```\n",
    "no units": "a,b,score\n-,-,-\n" + lines("{1}", ","),
    "groups of rows": GRID.assign(b=[0.5, None, 0.7, None] * 2)[["b", "a", "score"]].to_csv(),
    "units": "a,b,score\n[s],,%\n" + lines("{1}", ","),
    "jmp": "Pattern,a,b,score\n" + lines("+−,{1}", ",").replace("+−,1", "−−,1"),
}


@pytest.mark.parametrize("form", TEXTS)
def test_a_text_table_gives_its_own_columns(read, form):
    assert read(TEXTS[form]).runs.to_dict("list") == GRID.to_dict("list")


@pytest.mark.parametrize("factors", [{}, {"a": None, "b": None}])
def test_minitabs_blocks_are_blocks_and_its_other_response_is_no_factor(read, factors):
    table = pd.DataFrame({"StdOrder": range(8), "Blocks": [1] * 4 + [2] * 4, **GRID})
    table.insert(4, "purity", LOSS[:8])
    experiment = read(table.to_csv(index=False), factors=factors)
    assert (experiment.block, [c.name for c in experiment.codings]) == ("Blocks", ["a", "b"])


def test_design_experts_table_has_headings_above_and_units_below(read):
    text = "\t\tFactor 1\tFactor 2\tResponse 1\nStd\tRun\tA:a\tB:b\tscore\n\t\tmin\tdeg C\t%\n"
    runs = read(text + lines("{0}\t{0}\t{1}", "\t")).runs
    assert runs.rename(columns=stem).to_dict("list") == GRID.to_dict("list")


def test_merged_cells_of_an_opendocument_sheet_fill_their_range(tmp_path):
    def cell(text, more=""):
        content = f"<text:p>{text}</text:p>"
        return f'<table:table-cell office:value-type="string" {more}>{content}</table:table-cell>'

    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    span, covered = 'table:number-rows-spanned="2"', "<table:covered-table-cell/>"
    rows = [
        cell("x") + cell("score"),
        cell(1, span) + cell(5),
        covered + cell(6),
        cell(3) + cell(7),
    ]
    body = '<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>'
    body += "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Runs">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    runs = read_run_table(tmp_path / "book.ods", Request(["score"])).runs
    assert runs.to_dict("list") == {"score": [5, 6, 7], "x": [1, 1, 3]}


def test_the_command_in_a_refusal_can_be_pasted(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = ["-it's", "rate $HOME (1/s)", "a*b&c"]
    table = pd.DataFrame(np.random.default_rng(0).random((12, 4)), columns=[*names, "my score"])
    table.to_csv("my runs.csv")
    assert main(["my runs.csv", "--response", "my score", "--no-report", "--out", "out"]) == 2
    command = capsys.readouterr().err.partition("run: python -m scenarios.analyze")[2]
    echo = shell_line(sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))")
    assert main(json.loads(subprocess.check_output(echo + command.rstrip(), shell=True))) == 0
    assert list(json.loads((tmp_path / "out/summary.json").read_bytes())["factors"]) == names
