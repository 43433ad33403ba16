"""The live page in a real browser, and its server."""

import subprocess
import sys
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import pandas as pd
import pytest

from components import EpsilonGreedy, GridWorld, WatkinsQ
from scenarios.command import UsageError
from scenarios.live import watch
from streams import Checkpoint, Stage, closed_loop, parameter, reads, writes

pytest.importorskip("bokeh", reason="needs the live extra")
expect = pytest.importorskip("playwright.sync_api", reason="needs the dev extra").expect
expect.set_options(timeout=60_000)
MARKUP = "</title><script>throw 1</script><img src=x>&amp;$$x$${{ 1 }}"
STUDY = """
from components import BernoulliBandit, EpsilonGreedy, SampleAverage
from sinks import Return
from scenarios.study import FullFactorial, Linear, Study
def graph(epsilon):
    return [BernoulliBandit([0.7, 0.4]), SampleAverage(), EpsilonGreedy(epsilon=epsilon), Return()]
study = Study(graph=graph, factors=[Linear("epsilon", 0.1, 0.9)], design=FullFactorial(),
              replicates=2, steps=50, responses=["return"])
study.run("study", report=False, workers=1)
"""


class Halved(Stage):
    divisor: float = parameter(2.0, low=0, high=10)
    next_state: int = reads()
    total: float = writes()

    def step(self):
        self.total += (1 + self.next_state) / self.divisor


@pytest.fixture(scope="module")
def loop():
    agent = WatkinsQ(reward="reward"), EpsilonGreedy(epsilon=0.3)
    return closed_loop(GridWorld("S..\n..G"), *agent, Halved(name="Mine", total=MARKUP), runs=20)


def test_a_reader_steps_forks_copies_saves_and_meets_a_failure(browser, loop, tmp_path):
    page, complaints, requests = browser.new_page(viewport={"width": 1366, "height": 768}), [], []
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    button = lambda name: page.get_by_role("button", name=name, exact=True)  # noqa: E731
    with watch(loop) as view:
        own = view.address, f"blob:{view.address}", "data:"
        view.player.pause()
        view.player.restart()
        view.player.step(40)
        page.set_content(view._repr_html_())
        expect(page.frame_locator("iframe").locator("#steps")).to_have_text("40")
        page.goto(view.address)
        button("One step").click()
        expect(page.locator("#steps")).to_have_text("41")
        expect(page.locator("#diagram")).to_contain_text(MARKUP)

        button("Fork at this step").click()
        expect(page.locator("#worlds img").nth(1)).to_be_visible()
        slider = page.locator('[data-parameter="Mine.divisor"]')
        slider.locator(".noUi-handle").press("ArrowRight")
        expect(slider.locator("input")).to_have_value("2.1")
        button("Play").click()
        expect(page.locator("#steps")).not_to_have_text("41")
        button("Copy Python").click()
        expect(page.locator("#program")).to_contain_text("(41, 'Mine.divisor', 2.1)")
        expect(page.locator("#status")).to_have_text("paused")
        exec(page.inner_text("#program"), names := {"loop": loop})
        means = page.evaluate(
            "Bokeh.documents[0].get_model_by_name('plot_1').children[1].renderers[1].data_source"
            ".data.y.map(line => line.at(-1))"
        )
        assert means == pytest.approx([names[n][MARKUP].mean() for n in ("original", "fork")])
        assert means[0] != means[1]
        button("Close").click()

        for label in ("state", "log", "figure"):
            with page.expect_download() as download:
                page.get_by_text(f"Save {label}").click()
            download.value.save_as(tmp_path / label)
        assert (Checkpoint.of(tmp_path / "state")[MARKUP] == names["fork"][MARKUP]).all()
        assert MARKUP in (tmp_path / "log").read_text()
        assert (tmp_path / "figure").read_bytes().startswith(b"\x89PNG")

        slider.locator("input").fill("0")
        slider.locator("input").press("Enter")
        button("One step").click()
        expect(page.locator("#faults")).to_contain_text("The fork: Run 0 failed")
        for width, height in (1366, 768), (1920, 1080):
            page.set_viewport_size({"width": width, "height": height})
            size = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
            assert page.evaluate(size) == [width, height]

        page.evaluate("window.requestAnimationFrame = () => {}")  # as in a hidden tab
        number = "JSON.parse(Bokeh.documents[0].get_model_by_name('post').data.frame[0]).number"
        before = page.evaluate(number)
        for _ in range(10):
            view.player.step(100).result()
            page.wait_for_timeout(80)
        assert page.evaluate(number) <= before + 1
        assert [url for url in requests if not url.startswith(own)] == []
    expect(page.get_by_text("connection was lost")).to_be_visible()
    page.close()
    assert complaints == []


def test_a_notebooks_cell_that_is_run_again_closes_its_page_and_no_other(loop, monkeypatch):
    ipython = pytest.importorskip("IPython")
    from IPython.core.events import EventManager, available_events

    shell = SimpleNamespace(events=EventManager(None, available_events))
    monkeypatch.setattr(ipython, "get_ipython", lambda: shell)

    def run_cell(name):
        shell.events.trigger("pre_run_cell", cell := SimpleNamespace(cell_id=name))
        view = watch(loop)
        shell.events.trigger("post_run_cell", SimpleNamespace(info=cell))
        return view

    with run_cell("a") as first, run_cell("b") as other, run_cell("a") as second:
        for view in other, second:
            view.player.step().result()
        with pytest.raises(UsageError, match="closed"):
            first.player.step()


def test_the_server_refuses_other_origins_and_a_port_in_use(loop):
    with watch(loop) as view:
        address = urlsplit(view.address)

        def status(path, **headers):
            connection = HTTPConnection(address.hostname, address.port)
            connection.request("GET", path, headers=headers)
            with connection.getresponse() as response:
                connection.close()
                return response.status

        assert address.hostname == "127.0.0.1"
        assert status("/save/log.csv", Origin=view.address.rstrip("/")) == 200
        for path in ("/", "/ws", "/autoload.js", "/save/log.csv"):
            assert status(path, Origin="http://other.invalid") == 403
            assert status(path, Host=f"other.invalid:{address.port}") == 403
        with pytest.raises(UsageError, match="cannot listen on port"):
            watch(loop, address.port)


def test_the_command_replays_a_run_of_a_study(browser, tmp_path):
    (tmp_path / "mine.py").write_text(STUDY)
    subprocess.run([sys.executable, "mine.py"], cwd=tmp_path, check=True)
    recorded = pd.read_csv(tmp_path / "study" / "runs.csv").iloc[-1]
    command = [sys.executable, "-m", "scenarios.watch", "--no-browser", "--study", "study", "--run"]
    command.append(str(int(recorded["run"])))
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = browser.new_page()
            page.goto(server.stdout.readline())
            expect(page.locator("#status")).to_have_text("finished")
            expect(page.locator("[data-field=return]")).to_have_text(f"{recorded['return']:.4g}")
        finally:
            server.terminate()
