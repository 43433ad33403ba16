"""Logs under a kill, Ctrl-C, a full disk and a bad graph."""

import errno
import os
import signal
import subprocess
import sys
import time
from functools import cache
from io import BytesIO
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reactivex import operators as ops

import sinks
from scenarios.agent import curious_agent
from sinks import LogCSV, LogFrame, LogParquet, LogSteps, parquet_log
from streams import GraphError, closed_loop, run
from streams.runtime import log_buffers

READERS = {
    LogSteps: lambda file: pd.read_json(file, lines=True, precise_float=True, dtype=False),
    LogCSV: lambda file: pd.read_csv(file, engine="pyarrow"),
    LogParquet: pd.read_parquet,
}
each_sink = pytest.mark.parametrize("sink", READERS)
fused_or_not = pytest.mark.parametrize(
    "between", [(), (ops.map(lambda step: step),)], ids=["fused", "unfused"]
)
OLD = b"an earlier log"
PRELUDE = """
import sys, sinks, streams, reactivex
from scenarios.agent import curious_agent
log = getattr(sinks, sys.argv[1])(sys.argv[2])
"""
ENDLESS = "streams.run(streams.closed_loop(*curious_agent(), log))"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "log").write_bytes(OLD)
    return tmp_path / "log"


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(log_buffers, "BLOCK_CELLS", 100)
    monkeypatch.setattr(parquet_log, "ROW_GROUP", 10)


@cache
def truth(steps):
    run(closed_loop(*curious_agent(), log := LogFrame(), steps=steps))
    return log.frame


def right_rows(sink, file):
    """How many rows the file has. They must be the first of the agent's steps."""
    # Arrow keeps a file open a moment after reading it, and Windows replaces no open file.
    kept = READERS[sink](BytesIO(file.read_bytes()) if isinstance(file, Path) else file)
    expected = truth(max(4096, len(kept)))[: len(kept)]
    pd.testing.assert_frame_equal(kept, expected, check_exact=True, check_dtype=False)
    return len(kept)


def program(sink, path, body):
    return [sys.executable, "-c", PRELUDE + body, sink.__name__, path]


def wait_for(process, path, size):
    while process.poll() is None and sum(f.stat().st_size for f in path.parent.iterdir()) < size:
        time.sleep(0.002)


@each_sink
@fused_or_not
def test_a_graph_that_is_refused_leaves_an_existing_file_alone(sink, between, path):
    for logs, message in [
        ([sink(path, runs=[5])], "no run 5"),
        ([LogParquet(path), sink(path)], "Two logs would write"),
        ([sink(path), LogParquet(path.parent)], "not a regular file"),
    ]:
        with pytest.raises(GraphError, match=message):
            run(closed_loop(*curious_agent(), *between, *logs, steps=1))
        # After an Rx operator a log is opened at its first event, which the one before it has had.
        if not between or len(logs) == 1:
            assert path.read_bytes() == OLD
        assert list(path.parent.iterdir()) == [path]


@each_sink
@fused_or_not
@pytest.mark.usefixtures("small_blocks")
def test_ctrl_c_at_any_line_leaves_the_first_rows_or_the_old_file(sink, between, path):
    folder, found = str(Path(sinks.__file__).parent), set()
    for moment in np.random.default_rng(0).integers(60, 3000, 8):
        lines = count()

        def trace(frame, event, _, lines=lines, moment=moment):
            if event == "line" and next(lines) == moment:
                raise KeyboardInterrupt
            return trace if frame.f_code.co_filename.startswith(folder) else None

        path.write_bytes(OLD)
        loop, usual = closed_loop(*curious_agent(), *between, sink(path)), sys.gettrace()
        sys.settrace(trace)
        try:
            with pytest.raises(KeyboardInterrupt):
                run(loop)
        finally:
            sys.settrace(usual)
        found.add(0 if path.read_bytes() == OLD else right_rows(sink, path))
    assert len(found) > 3


@each_sink
@pytest.mark.usefixtures("small_blocks")
def test_a_full_disk_is_an_error_and_what_fitted_stays_readable(sink, path, monkeypatch):
    write, found = os.write, []

    def until_full(descriptor, content):
        if (room := limit - os.lseek(descriptor, 0, os.SEEK_CUR)) <= 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, content[:room])

    for limit in sorted(np.random.default_rng(0).integers(30_000, 400_000, 5)):
        with monkeypatch.context() as patch:
            patch.setattr(os, "write", until_full)
            with pytest.raises(OSError, match="No space left") as caught:
                run(closed_loop(*curious_agent(), sink(path)))
        assert caught.value.filename == str(path)
        assert path.stat().st_size <= limit
        found.append(right_rows(sink, path))
    assert 0 < found[0] < found[-1]


@pytest.mark.skipif(sys.platform == "win32", reason="no limit on the size of a file")
def test_a_parquet_file_that_reaches_its_limit_stays_readable(path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (25_000_000,) * 2);"
    result = subprocess.run(program(LogParquet, path, limit + ENDLESS), capture_output=True)
    assert f"[Errno {errno.EFBIG}]".encode() in result.stderr.splitlines()[-1]
    assert right_rows(LogParquet, path) > 50_000


@each_sink
def test_a_kill_leaves_the_rows_so_far(sink, path):
    with subprocess.Popen(program(sink, path, ENDLESS)) as process:
        wait_for(process, path, 2e7 if sink is LogParquet else 2e6)
        process.kill()
    content = path.read_bytes()
    whole = content if sink is LogParquet else content[: content.rindex(b"\n") + 1]
    assert right_rows(sink, BytesIO(whole)) > 5000


@pytest.mark.usefixtures("small_blocks")
def test_a_parquet_file_can_be_read_in_the_middle_of_any_write(path, monkeypatch):
    write, states = os.write, []

    def in_halves(descriptor, content):
        states.append(path.read_bytes())
        return write(descriptor, content[: max(8, len(content) // 2)])

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", in_halves)
        run(closed_loop(*curious_agent(), LogParquet(path), steps=200))
    rows = [0 if each == OLD else right_rows(LogParquet, BytesIO(each)) for each in states[::3]]
    assert rows == sorted(rows)
    assert len(set(rows)) > 2
    other_reader = pytest.importorskip("duckdb").read_parquet(str(path)).df()
    pd.testing.assert_frame_equal(other_reader, truth(200), check_exact=True, check_dtype=False)


def test_a_parquet_log_has_its_rows_at_a_save_and_in_a_slow_loop(path, monkeypatch):
    def rows(then):
        def seen(step):
            then(step)
            return 0 if path.read_bytes() == OLD else right_rows(LogParquet, path)

        path.write_bytes(OLD)
        loop = closed_loop(*curious_agent(), LogParquet(path), steps=30, every=10)
        return run(loop.pipe(ops.map(seen), ops.to_list()))

    assert rows(lambda step: None) == [0, 0, 30]
    assert rows(lambda step: step.save(path.with_name("a.npz"))) == [10, 20, 30]
    clock = count(step=10)
    for module in log_buffers, parquet_log:
        monkeypatch.setattr(module, "monotonic", lambda: next(clock))
    assert rows(lambda step: None) == [10, 20, 30]


@each_sink
@fused_or_not
@pytest.mark.usefixtures("small_blocks")
def test_ctrl_c_during_a_write_loses_no_step_that_was_seen(sink, between, path, monkeypatch):
    write, seen = os.write, []

    def interrupted(descriptor, content):
        if len(seen) > 30 and next(calls) == 0:
            signal.raise_signal(signal.SIGINT)
        return write(descriptor, content)

    calls, usual = count(), signal.signal(signal.SIGINT, signal.default_int_handler)
    loop = closed_loop(*curious_agent(), *between, sink(path))
    try:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patch.setattr(os, "write", interrupted)
            run(loop.pipe(ops.do_action(lambda step: seen.append(step.t))))
    finally:
        assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler
    assert right_rows(sink, path) >= len(seen)


@pytest.mark.skipif(sys.platform == "win32", reason="no signals to a single process")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_parquet_trace_that_is_asked_to_stop_is_whole(stop, tmp_path):
    path = tmp_path / "log.parquet"
    command = [sys.executable, "-m", "scenarios.trace", "--steps", "10000000000", "--to", path]
    with subprocess.Popen(command) as process:
        wait_for(process, path, 2e7)
        process.send_signal(stop)
    assert process.returncode == 130
    times = pd.read_parquet(path).t
    assert times.tolist() == list(range(max(len(times), 1)))


@each_sink
def test_a_program_that_ends_while_still_subscribed_keeps_its_rows(sink, path):
    live = "live = reactivex.Subject(); live.pipe(log).subscribe(); [*map(live.on_next, (1, 2))]"
    subprocess.run(program(sink, path, live), check=True)
    assert READERS[sink](path).reward.tolist() == [1, 2]
