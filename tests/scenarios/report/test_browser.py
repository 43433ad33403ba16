"""Reports in a real browser."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from components import BernoulliBandit, EpsilonGreedy, SampleAverage
from scenarios import analyze
from scenarios.comparison import Agent, Comparison, Curve, Domain, Measure
from sinks import Return

MARKUP = "</title></td><script>throw 1</script><img src=missing.png>&amp;"
UNBROKEN = "w" * 120


def screening(folder):
    runs = pd.DataFrame(list(product([0, 1, 2], repeat=2)) * 3, columns=["x", UNBROKEN])
    runs[MARKUP] = runs.x * runs[UNBROKEN] + np.random.default_rng(0).normal(0, 0.1, 27)
    runs.to_csv(folder / "runs.csv", index=False)
    assert analyze.main([f"{folder}/runs.csv", "--response", MARKUP, "--out", f"{folder}/out"]) == 0


def comparison(folder):
    def agent(epsilon=0.1):
        return [SampleAverage(), EpsilonGreedy(epsilon=epsilon)]

    Comparison(
        title=MARKUP,
        domains={"coins": Domain(lambda: [BernoulliBandit([0.7, 0.5])], MARKUP, steps=100)},
        agents={"dither": Agent(agent, MARKUP), UNBROKEN: Agent(agent)},
        sinks=lambda: [Return()],
        measures=[Measure("return", label=MARKUP)],
        curves=[Curve("return")],
    ).run(folder / "out", runs=5, workers=1)


@pytest.mark.parametrize("write", [screening, comparison])
def test_a_report_fits_a_laptop_and_a_phone_and_loads_nothing_else(browser, write, tmp_path):
    write(tmp_path)
    address = (tmp_path / "out" / "report.html").as_uri()
    page, complaints, requests = browser.new_page(offline=True), [], set()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("request", lambda request: requests.add(request.url))
    for width, side_by_side in ((1366, True), (390, False)):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(address)
        page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        loaded, widths, tops = zip(
            *page.evaluate("[...document.images].map(i => [i.naturalWidth, i.width, i.y])"),
            strict=True,
        )
        assert len(loaded) == len(list(tmp_path.glob("out/figures/*.png")))
        assert min(loaded) > 0
        assert min(widths) > 340
        assert (len(set(tops)) < len(tops)) == side_by_side
        for text in (page.title(), page.inner_text("h1"), page.inner_text("#headline")):
            assert MARKUP in text
        assert page.locator("script").count() == 0
    assert complaints == []
    assert {url for url in requests if not url.startswith("data:")} == {address}
