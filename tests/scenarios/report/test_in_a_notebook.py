"""What a notebook shows of an analysis and of a page. The tour's test covers the other results."""

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from scenarios.analysis.coding import Numeric
from scenarios.analysis.surface import analyze
from scenarios.report.page import Code, Heading, Page, Section, Table
from scenarios.report.screening import Screening

MARKUP = "<script>x</script>&amp;"


def shown(thing):
    return BeautifulSoup(thing._repr_html_(), "html.parser")


def test_an_analysis_and_its_screening_show_the_coefficients():
    x = np.tile([-1.0, 0, 1], 8)
    runs = pd.DataFrame({MARKUP: x, "y": 3 + 2 * x + np.repeat([0.1, -0.1], 12)})
    analysis = analyze(runs, [Numeric(MARKUP, -1, 1)], ["y"])
    screening = Screening(MARKUP, analysis, "y")
    for page in shown(analysis), shown(screening):
        header, *_, last = ([cell.text for cell in row(["th", "td"])] for row in page("tr"))
        row = dict(zip(header, last, strict=True))
        assert (row["term"], float(row["coefficient"])) == (MARKUP, pytest.approx(2))
        assert not page.script
    assert MARKUP in page.li.text
    assert page.img["src"].startswith("data:image/png")


def test_a_page_keeps_text_as_text_and_leaves_out_folded_tables():
    frame = pd.DataFrame({MARKUP: [MARKUP]})
    blocks = [Heading(MARKUP), Code(MARKUP), Table(frame, MARKUP), Table(frame, "no", folded=True)]
    page = shown(Page(MARKUP, [MARKUP], [Section(MARKUP, blocks)]))
    assert [*page.stripped_strings] == [MARKUP] * 8
