"""The live page in a real browser, against the same loop with nobody watching."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import Any

from playwright.sync_api import sync_playwright

from benchmarks.measuring import Row
from components import CountModel, EpsilonGreedy, FourRooms, Novelty, WatkinsQ
from scenarios.agent import curious_agent
from scenarios.live import watch
from streams import Loop, closed_loop, formula, run

SECONDS, TRIES = 3, 3
DRAWN = "Bokeh.documents[0].get_model_by_name('post').tags[0]"
FRAMES_TO_EFFECT = """async (value) => {
    const page = Bokeh.documents[0], post = page.get_model_by_name("post")
    const latest = () => JSON.parse(post.data.frame[0]), first = latest().number
    page.get_model_by_name("echo.level").value = value
    while (latest().values.echo != value) await new Promise((go) => setTimeout(go, 2))
    return latest().number - first
}"""


@contextmanager
def tab(address: str) -> Iterator[Any]:
    """The page in Chromium at a laptop's size, once it has drawn a few frames."""
    path = shutil.which(os.environ.get("CURIOSITY_BROWSER", "chromium"))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=path).new_page(
            viewport={"width": 1366, "height": 768}
        )
        page.goto(address)
        page.wait_for_function(f"Bokeh.documents.length && {DRAWN} > 3", timeout=120_000)
        yield page


def _flat_out(name: str, loop: Loop) -> Iterator[Row]:
    """Each try gives nanoseconds for a step of one run, by the clock and of this process."""
    runs, watched, alone, frames = len(loop.batch.run), [], [], []

    def clocks(began: tuple[float, float], steps: int) -> tuple[float, float]:
        scale = 1e9 / steps / runs
        return (time.perf_counter() - began[0]) * scale, (time.process_time() - began[1]) * scale

    run(loop.changed(steps=1))
    with watch(loop) as view, tab(view.address) as page:
        for _ in range(TRIES):
            view.player.play(inf).result()
            time.sleep(1)
            drawn, first = page.evaluate(DRAWN), view.player.frame.stories[0].steps
            began = time.perf_counter(), time.process_time()
            time.sleep(SECONDS)
            steps = view.player.frame.stories[0].steps - first
            watched.append(clocks(began, steps))
            drawn = page.evaluate(DRAWN) - drawn
            frames.append((time.perf_counter() - began[0]) / drawn * 1000)
            view.player.pause().result()
            began = time.perf_counter(), time.process_time()
            run(loop.changed(steps=steps))
            alone.append(clocks(began, steps))
    for clock, label in enumerate(("", ", in processor time")):
        ours, theirs = (min(each[clock] for each in tries) for tries in (watched, alone))
        yield Row(f"Watching {name} flat out{label}", ours, theirs, "ns", "unwatched", speedup=0.8)
    yield Row(f"A frame of {name}, flat out", min(frames), 100, "ms", "ten a second", at_most=1)


@formula
def echo(level=0.0):
    return level


def _slider() -> Row:
    loop = closed_loop(*curious_agent(), echo(), runs=100, workers=1)
    with watch(loop) as view, tab(view.address) as page:
        view.player.play(inf)
        frames = []
        for tenths in range(1, 10):
            time.sleep(0.3 + tenths / 100)  # so that the moves fall anywhere within a frame
            frames.append(page.evaluate(FRAMES_TO_EFFECT, tenths / 10))
    return Row(
        "From a slider to its effect, at worst", max(frames), 2, "frames", "limit", at_most=1
    )


def measure() -> Iterator[Row]:
    """The loop has one thread, which leaves the browser a core, but for the last case."""
    rooms = FourRooms(), CountModel(), Novelty(), WatkinsQ(), EpsilonGreedy()
    for name, graph, sizes in [
        ("the paper's agent", curious_agent(), (1, 100, 5600, 100_000)),
        ("four rooms", rooms, (100, 2000)),
    ]:
        for runs in sizes:
            yield from _flat_out(f"{name} × {runs:,}", closed_loop(*graph, runs=runs, workers=1))
    yield from _flat_out("two threads", closed_loop(*curious_agent(), runs=5600, workers=2))
    yield _slider()
