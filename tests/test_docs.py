"""The docs' links lead somewhere, their Python blocks run, and so does every example."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.M | re.S)
FENCED = re.compile(r"^```.*?^```", re.M | re.S)
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
WITH_CODE = [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))]


def label(path):
    return path.relative_to(ROOT).as_posix()


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them: a heading's text in lower case, less punctuation, with hyphens."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"\]\(.*?\)|[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def execute(script, folder):
    result = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("page", PAGES, ids=label)
def test_a_pages_links_lead_somewhere(page):
    assert not list(broken_links(page))


def test_a_missing_file_or_heading_is_a_broken_link(tmp_path):
    page = tmp_path / "a.md"
    links = "[1](#runscsv-in-full) [2](a.md#runscsv-in-full) [3](a.md#comment) [4](#b) [5](b.md)"
    page.write_text(f"# `runs.csv`, in full\n```sh\n# comment\n```\n{links}", encoding="utf-8")
    assert list(broken_links(page)) == ["a.md#comment", "#b", "b.md"]


@pytest.mark.parametrize("page", WITH_CODE, ids=label)
def test_a_pages_code_runs(page, tmp_path):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    for mention, library in ("components.deep", "torch"), ("tensorboardX", "tensorboardX"):
        if any(mention in block for block in blocks):
            pytest.importorskip(library)
    (tmp_path / "page.py").write_text("\n".join(blocks), encoding="utf-8")
    execute("page.py", tmp_path)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/[0-9]*.py")), ids=lambda p: p.name)
def test_an_example_runs_and_prints_its_result(example, tmp_path):
    assert execute(example, tmp_path).strip()


def test_the_notebook_runs_and_displays_its_results(tmp_path):
    nbclient = pytest.importorskip("nbclient", reason="needs the dev extra")
    pytest.importorskip("bokeh", reason="needs the live extra")
    import nbformat

    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [cell.outputs[-1].data for cell in notebook.cells if cell.cell_type == "code"]
    assert "UDE" in shown[0]["image/svg+xml"]
    pages = [each["text/html"] for each in shown[1:]]
    _, step, _, comparison, study, _, fit, live = pages
    assert "with 100 runs" in step
    assert "<iframe" in live
    findings = {comparison: "drift", study: "ecommended", fit: "drift_seeker fits best"}
    for page, finding in findings.items():
        assert all(part in page for part in (finding, "<table", "<img"))
