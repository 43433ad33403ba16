"""Figures for papers: real text in PDF and SVG, and any figure on a user's own axes."""

from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import components as c
from scenarios.command import UsageError
from scenarios.comparison import Agent, Comparison, Curve, Domain, Measure
from scenarios.figures import captions, draw
from scenarios.report.sketch import relabelled
from scenarios.study import CentralComposite, Linear, Study
from sinks import ActionCounts, Return

NAME = "$a_$"  # which is not mathematics


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return Comparison(
        domains={"arms": Domain(lambda: [c.GaussianBandit([0, 0.5, 1.0])], steps=50)},
        agents={NAME: Agent(lambda: [c.SampleAverage(), c.EpsilonGreedy()])},
        sinks=lambda: [Return(), ActionCounts()],
        measures=[Measure("return"), Measure("counts")],
        curves=[Curve("return", log_time=True)],
    ).run(tmp_path_factory.mktemp("arms"), runs=3, workers=1)


def drawn(source, name):
    axes = draw(source, name, Figure().subplots())
    axes.figure.draw_without_rendering()
    return axes


def test_text_is_text_in_the_pdf_and_the_svg(results):
    stem = results.folder / "figures/experiment-1-return"
    svg = ElementTree.parse(stem.with_suffix(".svg"))
    assert {"steps", "return", NAME} <= {each.text for each in svg.iterfind(".//{*}text")}
    pdf = stem.with_suffix(".pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_a_curve_on_other_axes_has_the_numbers_of_curves_csv(results):
    for source in (results, results.folder, str(results.folder)):
        axes = drawn(source, "experiment-1-return")
        (line,), labels = axes.get_legend_handles_labels()
        assert np.array_equal(line.get_xydata(), results.curves[["steps", "mean"]])
        assert (labels, axes.get_xlabel(), axes.get_xscale()) == ([NAME], "steps", "log")


def test_labels_get_new_text(results):
    labels = {NAME: "Mine", "steps": "time", "log": "not a label"}
    curve = draw(results, "experiment-1-return", Figure().subplots(), labels)
    assert [text.get_text() for text in curve.get_legend().get_texts()] == ["Mine"]
    assert (curve.get_xlabel(), curve.get_xscale()) == ("time", "log")
    assert relabelled({"ticks": [[0, 1], [NAME, "b"]]}, labels)["ticks"] == [[0, 1], ["Mine", "b"]]


def test_a_vector_measure_has_one_panel(results):
    dots = drawn(results.folder, "experiment-1-vector-1").lines[0]
    means = results.values(results.cases[0], "counts").mean(axis=0)
    assert dots.get_ydata() == pytest.approx(means[0])


def test_every_figure_of_a_study_can_be_drawn_even_without_a_report(tmp_path):
    def hill(settings, seed):
        return seed % 7 / 70 - (settings["x"] - 0.4) ** 2 - (settings["y"] - 0.6) ** 2

    factors = [Linear("x", 0, 1), Linear("y", 0, 1)]
    study = Study(function=hill, factors=factors, design=CentralComposite(), responses=["z"])
    results = study.run(tmp_path, report=False, workers=1)
    assert {"contours-1", "main-effects-1", "residuals-full"} <= captions(results).keys()
    for name in captions(results):
        axes = drawn(results, name)
        assert all(each.lines for each in axes.child_axes or [axes])
    with pytest.raises(UsageError, match="without --no-report"):
        draw(tmp_path, "contours-1")
    with pytest.raises(UsageError, match=r"no figure 'contour'.*contours-1"):
        draw(results, "contour")
