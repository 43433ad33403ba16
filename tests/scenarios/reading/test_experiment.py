import numpy as np
import pandas as pd
import pytest

from scenarios.analysis.coding import Categorical, Numeric
from scenarios.command import UsageError
from scenarios.reading.run_table import Request, read_run_table

CLEAN = (
    "Temp (°C),rule,Yield\n1.5,none,-0.1\n2,adam,1234.5\n1.5,adam,0.30000000000000004\n2,none,4\n"
)
TABLE = {
    "Yield": [-0.1, 1234.5, 0.30000000000000004, 4],
    "Temp (°C)": [1.5, 2, 1.5, 2],
    "rule": ["none", "adam", "adam", "none"],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, response="Yield", **request):
        path = tmp_path / "table.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_run_table(path, Request([response], **request))

    return read


FORMS = {
    "clean": CLEAN,
    "spaces before quotes": CLEAN.replace(",adam", ', "adam"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace("Temp (°C)", '"Temp (°C)"').replace(",", "   "),
    "decimal commas": EUROPEAN,
    "thousands": EUROPEAN.replace("1234", "1.234"),
    "quoted thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "minus sign and percent": CLEAN.replace("-0.1", "−10%"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows": EUROPEAN.encode("cp1252"),
    "title": "Yield\n\nResponse,Yield\n" + CLEAN,
    "title of two lines": '"Trial\nof May",,\n,,\n' + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "blank rows": CLEAN.replace("\n", "\n  \n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n").replace("Yield,", "Yield"),
    "total and mean": CLEAN + "Total,,1238.7\n\nMEAN:,,309.7\n",
    "letter case": CLEAN.replace("2,adam", "2,ADAM"),
    "margin": "".join(f",{line},\n" for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_table(read, form):
    experiment = read(FORMS[form], "yield")
    assert experiment.runs.to_dict("list") == TABLE
    assert experiment.codings == [
        Numeric("Temp (°C)", 1.5, 2),
        Categorical("rule", ("adam", "none")),
    ]


def test_parquet_and_workbooks_give_it_too(tmp_path):
    table = pd.DataFrame(TABLE).round(6)
    table.to_parquet(tmp_path / "a")
    book = pytest.importorskip("openpyxl", reason="needs the dev extra").Workbook()
    book.active.append(["Notes on", "the trial"])
    sheet = book.create_sheet()
    for row in [["A title"], [], list(table), *table.values.tolist()]:
        sheet.append(row)
    book.save(tmp_path / "b")
    for name, first in (("a", 1), ("b", 4)):
        runs = read_run_table(tmp_path / name, Request(["Yield"])).runs
        assert runs.to_dict("list") == table.to_dict("list")
        assert runs.index[0] == first


@pytest.mark.parametrize("ending", ["\n", "\n \n"], ids=["regular", "ragged"])
def test_runs_without_a_value_keep_their_row_numbers(read, ending):
    runs = read("Title\n\nx,Yield\n1,\n\n2,NA\n3,#DIV/0!\n4,5" + ending).runs
    assert runs.Yield.isna().to_dict() == {4: True, 6: True, 7: True, 8: False}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\nx,Yield\n\n1,2\n2,lots\n", "column 'Yield', row 5: 'lots' is not a number"),
        ("x,Yield\n1,2\n２,3\n", "column 'x', row 3: '２' is not a number"),
        ("x,Yield\ninf,2\n2,3\n", "column 'x', row 2: inf"),
        ("Title\nx;Yeild\n1;2\n2;3\n", "column 'Yield'. Did you mean 'Yeild'"),
        ("x,Yield,Yield\n1,2,3\n", "2 columns are named 'Yield'"),
        ("x,Yield\n1,2\n1,5,3\n2,4\n3,4\n", "row 3 has 3 cells, but the header has 2"),
        ("x,Yield\n1,2,5\n2,3,5\n", "row 2 has 3 cells, but the header has 2"),
        ("x;Yield\n1.5;2,5\n2;3\n", "decimal marks differ: '1.5' in column 'x', row 2"),
        ("x;Yield\n1;1.234\n2;3\n", "'1.234' in column 'Yield', row 2 can be read two ways"),
        ("x\tYield\n1\t900\n2\t1.250\n", "'1.250' in column 'Yield', row 3 can be read two ways"),
        ("x,Yield\n1,2\nauto,3\n", "'auto' is not a number; .* --categorical"),
        (
            "n,x,Yield\n1,.1,2\n1,.2,3\n2,.3,1\n2,.4,1\n",
            "n are balanced, but not of x. .* --factor",
        ),
        ("x,Yield,lr\n1,2,3\n2,3,4\n", "x to its left, but lr to its right. .* --factor"),
        ('x,Yield,notes\n1,2,"odd\n2,3,\n1,4,\n', "row 2: an open quote"),
        ('x,Yield,notes\n1,2,"odd\n2,3,\n1,4,5"\n', "column 'notes', row 2: an open quote"),
        pytest.param("x,Yield" + ",c" * 5000 + "\n1,2", "5,002 columns is too large", id="wide"),
        ("x,Yield\n", "no rows"),
        ("", "no rows"),
        ("Yield\n1\n2\n", "no column looks like a factor"),
        (b"PK\x03\x04 broken", "cannot be read as a workbook"),
        (b"PAR1 broken", "cannot be read as a table"),
        (b"\x89PNG\x81\x00\x90", "is not text"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_named(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content)


@pytest.mark.parametrize(("mark", "value"), [(".", 1.234), (",", 1234)])
def test_the_decimal_mark_can_be_given(read, mark, value):
    assert read("x;Yield\n1;1.234\n2;3\n", decimal=mark).runs.Yield[2] == value


def test_long_columns_are_read_exactly_and_thousands_are_still_noticed(read):
    values = np.random.default_rng(0).normal(size=12_000).tolist()
    text = "x,Yield\n" + "".join(f"{i % 3},{v!r}\n" for i, v in enumerate(values))
    assert read(text).runs.Yield.tolist() == values
    text = "x;Yield\n" + "".join(
        f"{i % 3},5;{i // 1000}.{i % 1000:03}\n" for i in range(1000, 13_000)
    )
    assert read(text).runs.Yield.tolist() == list(range(1000, 13_000))


@pytest.mark.parametrize(
    ("last", "value"),
    [("NA", np.nan), ("", np.nan), (" 1.250,5 ", 1250.5), ("TRUE", 1), ("5%", 0.05), ("1.5", None)],
)
def test_the_end_of_a_long_column_is_read_as_carefully_as_its_start(read, last, value):
    text = "x;Yield\n" + "".join(f"{i % 3};{i},5\n" for i in range(3000)) + f"1;{last}\n"
    if value is None:
        with pytest.raises(UsageError, match=r"'1\.5' in column 'Yield', row 3002"):
            read(text)
    else:
        np.testing.assert_array_equal(read(text).runs.Yield[-2:], [2999.5, value])


@pytest.mark.parametrize(
    "cells", ["0.125 900", "1.250 2.375", "-1.414 -1 0 1 1.414", "167.929 170 180 182.071"]
)
def test_three_decimals_in_a_plain_tsv_are_decimals(read, cells):
    text = "x\tYield\n" + "".join(f"{i}\t{cell}\n" for i, cell in enumerate(cells.split()))
    assert read(text).runs.Yield.tolist() == [float(cell) for cell in cells.split()]


def test_a_foreign_letter_far_down_a_file_is_read(read):
    text = "rule,Yield\n" + "tea,1\n" * 200_000 + "café,2\n"
    assert read(text.encode("cp1252")).codings == [Categorical("rule", ("café", "tea"))]


def test_merged_cells_fill_their_range_and_one_of_two_sheets_must_be_chosen(tmp_path):
    book = pytest.importorskip("openpyxl", reason="needs the dev extra").Workbook()
    for sheet, first in ((book.active, 1), (book.create_sheet("Final"), 5)):
        for row in [["Yield"], ["x", "Yield"], [1, first], [None, 2], [3, 3], [None, 4]]:
            sheet.append(row)
        for cells in ("A1:B1", "A3:A4", "A5:A6"):
            sheet.merge_cells(cells)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(UsageError, match=r"sheets Sheet and Final .* --sheet"):
        read_run_table(path, Request(["Yield"]))
    with pytest.raises(UsageError, match="Did you mean 'Final'"):
        read_run_table(path, Request(["Yield"], sheet="Finale"))
    runs = read_run_table(path, Request(["Yield"], sheet="final")).runs
    assert runs.to_dict("list") == {"Yield": [5, 2, 3, 4], "x": [1, 1, 3, 3]}


def test_true_and_false_are_a_response_of_one_and_zero_but_levels_of_a_factor(tmp_path):
    pd.DataFrame({"on": [True, True, False], "won": [False, True, None]}).to_parquet(tmp_path / "a")
    experiment = read_run_table(tmp_path / "a", Request(["won"]))
    np.testing.assert_array_equal(experiment.runs.won, [0, 1, np.nan])
    assert experiment.codings == [Categorical("on", ("false", "true"))]


def test_a_total_is_no_run_but_a_level_named_mean_is(read):
    totalled = read("run,x,Yield\n7,1,2\n8,2,3\nTotal,3,5\n")
    assert totalled.runs.Yield.to_dict() == {7: 2, 8: 3}
    assert "Not runs, but summaries: row 4." in totalled.remarks
    assert len(read("pooling,Yield\nmax,1\nmean,2\nmax,3\nmean,4\n").runs) == 4


def test_labels_and_notes_are_not_taken_for_factors(read):
    rows = [f"{10 + i},{i},{i % 2},{i % 3},ok,r{i},,{i % 5}\n" for i in range(12)]
    experiment = read("Run,StdOrder,a,b,Notes,tag,empty,Yield\n" + "".join(rows))
    assert experiment.remarks == [
        "Taken as factors: a and b. Choose others with --factor.",
        "Columns not used: Run, StdOrder, Notes, tag and empty.",
    ]
    assert experiment.runs.index.tolist() == list(range(10, 22))


def test_ranges_scales_and_kinds_can_be_given(read):
    experiment = read(
        "a,b,c,Yield\n1,1,1,0\n2,100,auto,1\n",
        factors={"A": (0, 4), "b": None, "c": None},
        log=["b"],
        categorical=["c"],
    )
    assert experiment.codings == [
        Numeric("a", 0, 4),
        Numeric("b", 1, 100, log=True),
        Categorical("c", ("1", "auto")),
    ]
