import io
import json

import numpy as np
import pandas as pd
import pytest
import reactivex
import structlog
from hypothesis import given
from hypothesis import strategies as st
from reactivex import operators as ops
from reactivex.subject import Subject

from scenarios.agent import curious_agent
from sinks import LogCSV, LogFrame, LogParquet, LogSteps, columns
from streams import GraphError, Stage, as_steps, closed_loop, run, writes
from streams.runtime import log_buffers

FILES = {
    "jsonl": (
        LogSteps,
        lambda path: pd.read_json(path, lines=True, precise_float=True, dtype=False),
    ),
    "csv": (LogCSV, lambda path: pd.read_csv(path, engine="pyarrow")),
    "parquet": (LogParquet, pd.read_parquet),
}
files = pytest.mark.parametrize(("sink", "read"), FILES.values(), ids=FILES)
THROUGH = ops.map(lambda step: step)


def logged(*between, runs=3, steps=40, **chosen):
    log = LogFrame(**chosen)
    run(closed_loop(*curious_agent(), *between, log, runs=runs, steps=steps))
    return log.frame


def test_a_frame_holds_what_the_events_hold():
    frame = logged(fields=["reward", "action", "values", "UDE.xi"])
    events = run(closed_loop(*curious_agent(), runs=3, steps=40).pipe(ops.to_list()))
    rows = [
        [id, e.t, e.reward[id], e.action[id], *e.values[id, 0], e["UDE.xi"][id]]
        for e in events
        for id in range(3)
    ]
    assert frame.to_numpy().tolist() == rows
    assert list(frame)[:5] == ["run", "t", "reward", "action", "values_0_0"]
    assert frame.action.dtype == np.int64


@given(
    runs=st.sets(st.integers(0, 39), min_size=1),
    every=st.sampled_from([1, 2, 7, 500, "log"]),
    cells=st.sampled_from([50, 5000, 2**20]),
    between=st.sampled_from([(), (THROUGH,)]),
)
def test_any_choice_of_runs_and_steps_is_a_slice_of_the_whole(runs, every, cells, between):
    whole = logged(runs=40, steps=101)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(log_buffers, "BLOCK_CELLS", cells)
        log = LogFrame(runs=runs, every=every)
        run(closed_loop(*curious_agent(), *between, log, runs=40, steps=101))
    spaced = {round(10 ** (k / 20)) - 1 for k in range(41)}
    times = spaced if every == "log" else range(0, 101, every)
    expected = whole[whole.run.isin(runs) & whole.t.isin(times)].reset_index(drop=True)
    pd.testing.assert_frame_equal(log.frame, expected, check_exact=True)


def test_a_log_sees_the_stream_where_it_stands():
    *before, learner = curious_agent()[:5]
    early, late = LogFrame(fields=["values"]), LogFrame(fields=["values"])
    run(closed_loop(*before, early, learner, late, steps=20))
    assert early.frame.values_0_0[1:].tolist() == late.frame.values_0_0[:-1].tolist()


@files
@pytest.mark.parametrize("between", [(), (THROUGH,)], ids=["fused", "unfused"])
def test_a_file_reads_back_exactly(sink, read, between, tmp_path):
    path = tmp_path / "new folder" / "log"
    run(closed_loop(*curious_agent(), *between, sink(path), runs=3, steps=40))
    pd.testing.assert_frame_equal(read(path), logged(), check_exact=True)


class Runaway(Stage):
    level: float = writes(initial=1)

    def step(self):
        self.level = self.level * -1e200 if self.t < 3 else self.level - self.level


def test_lines_are_strict_json_after_divergence():
    text = io.StringIO()
    run(closed_loop(Runaway(), LogSteps(text), steps=4, on_failure="flag"))
    rows = [json.loads(line, parse_constant=pytest.fail) for line in text.getvalue().splitlines()]
    assert [row["level"] for row in rows] == [-1e200, "Infinity", "-Infinity", "NaN"]
    levels = pd.read_json(io.StringIO(text.getvalue()), lines=True).level
    np.testing.assert_array_equal(levels[1:], [np.inf, -np.inf, np.nan])


@pytest.mark.parametrize("kind", [float, np.float32, np.uint8, bool])
def test_a_table_is_a_nested_list_in_json(kind):
    text, tables = io.StringIO(), (np.arange(12).reshape(2, 3, 2).T / 3).astype(kind)
    log = LogSteps(text, fields=["table"])
    run(reactivex.of({"table": tables}).pipe(as_steps(runs=2), log))
    assert [json.loads(line)["table"] for line in text.getvalue().splitlines()] == tables.tolist()


def test_the_console_has_aligned_columns(capsys):
    run(closed_loop(Runaway(), LogSteps(format="console"), steps=1))
    assert capsys.readouterr().out == "  run       t       level\n    0       0     -1e+200\n"


def test_an_applications_own_structlog_set_up_gets_the_rows(capsys):
    try:
        with structlog.testing.capture_logs() as events:
            run(closed_loop(Runaway(), LogSteps(), steps=1))
            run(closed_loop(Runaway(), LogSteps(format="json"), steps=1))
    finally:
        structlog.reset_defaults()
    assert events == [{"event": "step", "log_level": "info", "run": 0, "t": 0, "level": -1e200}]
    assert json.loads(capsys.readouterr().out) == {"run": 0, "t": 0, "level": -1e200}


def test_a_field_name_is_not_a_formula_in_a_spreadsheet(tmp_path):
    run(closed_loop(Runaway(level="=1+1"), LogCSV(tmp_path / "log"), steps=1))
    assert list(pd.read_csv(tmp_path / "log")) == ["run", "t", "'=1+1"]


def test_a_log_after_sparse_events_takes_the_first_that_is_due():
    log = LogFrame(every=100)
    run(closed_loop(*curious_agent(), steps=300, every=10).pipe(log))
    assert log.frame.t.tolist() == [9, 109, 209]


def test_a_frame_of_a_live_source_can_be_read_as_it_grows():
    live, log = Subject(), LogFrame(fields=["reward"])
    live.pipe(log).subscribe()
    for count in (1, 2):
        live.on_next(0.5)
        assert log.frame.reward.tolist() == [0.5] * count


def test_text_and_times_stay_text(tmp_path):
    records = [{"note": note, "day": np.datetime64("2020-01-02", "ns")} for note in ('a,"b"', "=1")]
    logs = (sink(tmp_path / name, fields=["note", "day"]) for name, (sink, _) in FILES.items())
    run(reactivex.from_iterable(records).pipe(*logs))
    for name, (_, read) in FILES.items():
        table = read(tmp_path / name)
        assert table.note.tolist() == ['a,"b"', "'=1" if name == "csv" else "=1"]
        assert (pd.to_datetime(table.day) == "2020-01-02").all()


def test_csv_keeps_whole_floats_and_divergence(tmp_path):
    path = tmp_path / "log"
    run(closed_loop(Runaway(), LogCSV(path), steps=4, on_failure="flag"))
    for engine in ("c", "pyarrow"):
        levels = pd.read_csv(path, engine=engine).level
        np.testing.assert_array_equal(levels, [-1e200, np.inf, -np.inf, np.nan])
    run(reactivex.of(1.0, 2.0).pipe(LogCSV(path)))
    assert pd.read_csv(path).reward.dtype == float


def test_two_columns_cannot_share_a_name(tmp_path):
    log = LogCSV(tmp_path / "log", fields=["values", "values_0_0"])
    with pytest.raises(GraphError, match="two columns called values_0_0"):
        run(closed_loop(*curious_agent(), Runaway(level="values_0_0"), log, steps=1))


def test_wide_rows_are_gathered_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(columns, "MAX_CELLS", 1000)
    written = []
    gatherer = columns.Gatherer(written.append, rows=50)
    for t in range(25):
        gatherer.add({"t": np.array([t]), "values": np.zeros((1, 9, 11))})
    assert [len(block["t"]) for block in written] == [10, 10]
