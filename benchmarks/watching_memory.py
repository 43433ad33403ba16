"""The memory of the live page over ten minutes flat out, with its tab open and closed."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from benchmarks.measuring import Row
from benchmarks.watching import tab

MINUTES, SETTLED = 10, 2
FLAT_OUT = """() => {
    const speed = Bokeh.documents[0].get_model_by_name("speed")
    speed.value = speed.end
}"""


@contextmanager
def _server() -> Iterator[tuple[psutil.Process, str]]:
    command = [sys.executable, "-m", "scenarios.watch", "--no-browser"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.terminate()


def measure() -> Iterator[Row]:
    with _server() as (watched, address), _server() as (left, other_address):
        with tab(other_address) as page:
            page.evaluate(FLAT_OUT)
            page.wait_for_function("document.querySelector('#steps').textContent.length > 8")
        with tab(address) as page:
            page.evaluate(FLAT_OUT)
            tools = page.context.new_cdp_session(page)

            def megabytes() -> dict[str, float]:
                tools.send("HeapProfiler.collectGarbage")
                return {
                    "The server, watched": watched.memory_info().rss / 1e6,
                    "The server, with its tab closed": left.memory_info().rss / 1e6,
                    "The tab's heap": tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6,
                }

            time.sleep(60 * SETTLED)
            early, steps = megabytes(), page.inner_text("#steps")
            time.sleep(60 * (MINUTES - SETTLED))
            assert page.inner_text("#steps") != steps
            for what, late in megabytes().items():
                label, before = f"{what}, after {MINUTES} minutes", f"after {SETTLED}"
                yield Row(label, late, early[what], "MB", before, at_most=1.05)
