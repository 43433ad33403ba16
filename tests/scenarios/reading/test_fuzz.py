"""Random tables read back exactly, and random damage or flags get a result or one line."""

import csv
import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenarios.analyze import main
from scenarios.reading.run_table import Request, read_run_table

pytestmark = pytest.mark.filterwarnings("error")

TABLE = pd.DataFrame(
    {
        "a": [1, 2, 3] * 4,
        "b=c": [0.5] * 6 + [1.5] * 6,
        "day": ["p", "q"] * 6,
        "y": np.sin(range(12)),
    }
)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-999, 999).map(float)
WORDS = st.sampled_from(["adam", "a b", "x,y", "p;q", 'say "so"', "größe", "l|r", "two\nlines"])


@settings(max_examples=100)
@given(
    rows=st.lists(st.tuples(st.integers(0, 5), WORDS, NUMBERS), min_size=3, max_size=20),
    delimiter=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    above=st.lists(st.sampled_from([[], ["Results of May"], ["", "", ""]]), max_size=3),
    gap=st.sampled_from([None, [], ["", "", ""], [" "]]),
)
def test_a_table_reads_back_exactly(rows, delimiter, mark, quoting, ending, encoding, above, gap):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending)
    writer.writerows([*above, ["x", "rule", "y"]])
    for x, rule, y in rows:
        writer.writerows([[x, rule, repr(y).replace(".", mark)], *[gap] * (gap is not None)])
    request = Request(["y"], {"x": None, "rule": None}, decimal=mark)
    with TemporaryDirectory() as folder:
        (path := Path(folder, "table")).write_bytes(text.getvalue().encode(encoding))
        runs = read_run_table(path, request).runs
    assert list(zip(runs.x, runs.rule, runs.y, strict=True)) == rows


def ends_cleanly(content, flags):
    with TemporaryDirectory() as folder:
        (path := Path(folder, "table")).write_bytes(content)
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as error:
            status = main([str(path), *flags, "--no-report", "--out", f"{folder}/out"])
        assert status in (0, 2)
        assert Path(folder, "out", "effects.csv").exists() == (status == 0)
        assert error.getvalue().count("\n") == status // 2


def saved(write):
    write(buffer := io.BytesIO(), index=False)
    return buffer.getvalue()


PIECES = [b'"', b",", b";", b"\n", b"\r", b" ", b"e308", b"e-320", b"-", b"nan", b"inf", b"%", b""]
DAMAGE = st.tuples(
    st.floats(0, 1), st.integers(0, 9), st.sampled_from(PIECES) | st.binary(max_size=3)
)


@pytest.mark.parametrize("write", [TABLE.to_csv, TABLE.to_parquet], ids=["csv", "parquet"])
@settings(max_examples=60)
@given(damage=st.lists(DAMAGE, min_size=1, max_size=3), named=st.booleans())
def test_a_damaged_file_gets_a_result_or_one_line(write, damage, named):
    content = bytearray(saved(write))
    for where, length, piece in damage:
        first = int(where * len(content))
        # A binary file that changes its length is refused at once, which would test little.
        content[first : first + (length if write == TABLE.to_csv else len(piece))] = piece
    ends_cleanly(content, ["--response", "y", *["--factor", "a", "--factor", "day"] * named])


NAMES = st.sampled_from([*TABLE, "A", " Y ", "b", ""]) | st.text(max_size=4)
ENDS = st.floats().map(repr) | st.sampled_from(["0", "1", "3", "", "1,5", "1_0", "x"])
FACTORS = NAMES | st.builds("{}={}:{}".format, st.sampled_from([*TABLE]), ENDS, ENDS)
OTHERS = st.sampled_from(["response", "block", "log", "categorical", "minimize", "sheet"])


@settings(max_examples=150)
@given(
    st.lists(FACTORS.map("--factor={}".format), max_size=2),
    st.lists(st.builds("--{}={}".format, OTHERS, NAMES), max_size=2),
)
def test_any_flags_get_a_result_or_one_line(factors, others):
    ends_cleanly(saved(TABLE.to_csv), ["--response=y", *factors, *others])
