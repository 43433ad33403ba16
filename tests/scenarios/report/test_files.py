import json
import re
from base64 import b64decode
from html import escape
from io import BytesIO
from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from scenarios.analysis.coding import Categorical, Numeric
from scenarios.analysis.sobol import sobol_indices
from scenarios.analysis.surface import analyze
from scenarios.report.files import result_files
from scenarios.report.page import Code, Page, Section, Table
from scenarios.report.screening import Published, Screening, Trial, surface_plots

FORMULA, TAG, MATHS = "=1+1", "<b>size</b>", r"$\nosuchcommand{$"

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def screening():
    design = list(product([0, 1, 2], [1, 10, 100], ["_p", "q"])) * 4
    runs = pd.DataFrame(design, columns=[FORMULA, TAG, MATHS])
    noise = np.random.default_rng(0).normal(size=(2, 72)) / 10
    runs["y"] = 3 * runs[FORMULA] - (np.log10(runs[TAG]) - 1) ** 2 + noise[0]
    runs["error"] = runs[FORMULA] + noise[1]
    runs.loc[[5, 6], "y"] += [3, np.nan]
    codings = [Numeric(FORMULA, 0, 2), Numeric(TAG, 1, 100, True), Categorical(MATHS, ("_p", "q"))]
    analysis = analyze(runs, codings, ["y", "error"], minimize=["error"])
    model = analysis.responses["y"].full
    return Screening(
        TAG,
        analysis,
        "y",
        confirmed={"y": Trial({}, 6.0, 0.1, 10)},
        search=Trial({FORMULA: np.float64(2)}, 7.0, 0.2, 10),
        published=Published("Us", "y", dict(zip(model.labels, model.coefficients, strict=True)), 1),
        sobol=sobol_indices(runs, [TAG], ["y"], runs.index % 18),
        failures={6: "ZeroDivisionError"},
        command="repeat --this",
        replay=lambda run: f"replay --run {run}",
    )


@pytest.fixture(scope="module")
def files(screening):
    return result_files(screening)


def test_the_tables_have_the_documented_columns_and_exact_floats(screening, files):
    effects, anova = (
        pd.read_csv(BytesIO(files[name]), converters={"coefficient": float})
        for name in ("effects.csv", "anova.csv")
    )
    assert ",".join(effects) == (
        "response,model,term,coefficient,std_error,t,p,robust_std_error,p_adjusted"
    )
    assert ",".join(anova) == "response,model,source,ss,df,ms,f,p"
    assert anova.source.tolist()[-4:] == ["Residual", "Lack of fit", "Pure error", "Total"]
    assert set(zip(effects.response, effects.model, strict=True)) == set(
        product(["y", "error"], ["full", "reduced"])
    )
    assert effects.coefficient.tolist() == screening.analysis.effects.coefficient.tolist()
    assert effects.term[1] == "'=1+1"


def test_the_summary_has_the_documented_entries(files):
    y, error = json.loads(files["summary.json"])["responses"].values()
    assert y["r2"] > 0.9
    assert set(y["optimum"]["settings"]) == set(y["stationary_point"]["settings"])
    assert (y["optimum"]["settings"][FORMULA], error["optimum"]["settings"][FORMULA]) == (2, 0)
    assert (y["optimum"]["confirmed"], y["optimum"]["confirmed_std_error"]) == (6, 0.1)
    assert (y["search"]["settings"], y["search"]["confirmed"]) == ({FORMULA: 2}, 7)
    assert (y["outliers"], y["failed_runs"]) == ([5], [6])
    assert y["published"]["chi_squared"] == 0
    assert "confirmed" not in error["optimum"]


def test_the_page_is_self_contained_and_shows_the_figures_that_are_saved(files):
    html = files["report.html"].decode()
    figures = {name: png for name, png in files.items() if name.endswith(".png")}
    links = re.findall(r'(?:src|a href)="([^#][^"]*)"', html)
    assert [b64decode(link.removeprefix("data:image/png;base64,")) for link in links] == list(
        figures.values()
    )
    kinds = "published sobol pareto main-effects interaction contours normal run-order residuals"
    for kind in [*kinds.split(), "predicted-observed"]:
        assert any(name.startswith(f"figures/{kind}") for name in figures)
    for png in figures.values():
        pixels = np.asarray(Image.open(BytesIO(png)), dtype=int)
        assert (pixels[..., 2] - pixels[..., 0] > 40).sum() > 20  # data is drawn in blue


def test_the_page_keeps_names_as_text_and_says_how_to_repeat_things(files):
    html = files["report.html"].decode()
    assert "<b>" not in html
    for text in (escape(TAG), "repeat --this", "replay --run 5", "ZeroDivisionError"):
        assert text in html


def test_tables_alone_can_be_had(screening):
    names = {"effects.csv", "anova.csv", "summary.json", "sobol.csv"}
    assert set(result_files(screening, report=False)) == names


def test_any_page_escapes_every_part_and_drops_empty_sections():
    blocks = [TAG, [TAG], Code(TAG), Table(pd.DataFrame({TAG: [TAG]}), TAG)]
    html = Page(TAG, [TAG], [Section(TAG, blocks), Section("Empty", [])]).html()
    assert html.count(escape(TAG)) == 11
    assert "Empty" not in html


@pytest.mark.parametrize(
    ("x", "y", "headline"),
    [
        ([0], [1], "can be estimated"),
        ([0, 1], [1, 2], "Nothing can be tested"),
        ([0, 0, 1, 1], [0, 0, 0, 0], "the same value"),
        (np.arange(30_000) % 3, np.arange(30_000) % 3 + np.arange(30_000) % 2, "rises with x"),
        ([0, 1, 2] * 2, [0, 1, 2] * 2, "highest y predicted is 2, at x = 2"),
    ],
    ids=["one run", "saturated", "constant", "many runs", "exact runs"],
)
def test_a_degenerate_study_still_gets_a_page(x, y, headline):
    analysis = analyze(pd.DataFrame({"x": x, "y": y}), [Numeric("x", 0, 2)], ["y"])
    html = result_files(Screening("A study", analysis, "y"))["report.html"].decode()
    assert headline in html
    assert not re.search(r"\bnan\b", re.sub('src="[^"]*"', "", html))


def test_an_interaction_plot_shows_integers_at_whole_values(monkeypatch):
    runs = pd.DataFrame(product([0, 0.5, 1], [1, 5, 10]), columns=["x", "n"]).eval("y = x * n")
    codings = [Numeric("x", 0, 1), Numeric("n", 1, 10, integer=True)]
    surface = analyze(runs, codings, ["y"], region="ball").responses["y"]
    monkeypatch.setattr(surface_plots, "plot", lambda axes, *_: axes.figure.legends[0])
    (legend,) = surface_plots.interactions(surface)
    assert [text.get_text() for text in legend.texts] == ["n = 2", "9"]
