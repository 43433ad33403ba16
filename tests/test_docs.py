"""Every Python block of the docs runs, and so does every example."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.M | re.S)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def execute(script, folder):
    result = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere_and_its_code_runs(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", BLOCK.sub("", text)):
        assert (page.parent / target).exists(), target
    if blocks := BLOCK.findall(text):
        if any("components.deep" in block for block in blocks):
            pytest.importorskip("torch", reason="needs the deep extra")
        (tmp_path / "page.py").write_text("\n".join(blocks), encoding="utf-8")
        execute("page.py", tmp_path)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/[0-9]*.py")), ids=lambda p: p.name)
def test_an_example_runs_and_prints_its_result(example, tmp_path):
    assert execute(example, tmp_path).strip()
