"""The reference says what the code says. Without an extra, its entries go unchecked."""

from importlib import import_module

import pytest

import sinks
from docs.make_reference import DOCS, Export, entry, exports, pages, public_modules
from streams import Stage, Table, memory, option, parameter, reads, writes

STALE = "The reference is stale: run `make docs`."


def is_importable(module):
    try:
        return bool(import_module(module))
    except ModuleNotFoundError:
        return False


@pytest.fixture(scope="module")
def found():
    return exports([*filter(is_importable, public_modules())])


def test_every_export_has_a_docstring_and_a_fresh_entry(found):
    assert {"UDE", "Noise", "gym_domain", *sinks.__all__} < {export.name for export in found}
    for export in found:
        page = (DOCS / "reference" / f"{export.page}.md").read_text(encoding="utf-8")
        assert f"{entry(export, found)}\n\n## " in f"{page}\n## ", STALE


def test_the_pages_hold_nothing_else(found):
    if not all(map(is_importable, public_modules())):
        pytest.skip("needs the deep extra")
    paths = [DOCS / "reference.md", *DOCS.glob("reference/*.md")]
    assert {path: path.read_text(encoding="utf-8") for path in paths} == pages(found), STALE


class Base(Stage):
    """Not listed.

    - `mode` is inherited.
    """

    mode: str = option("a", choices=("a", "b"))


class Example(Base):
    """A bonus, like μ* < ν*.

        c = β / n

    Someone, 2001.
    """

    beta: float = parameter(0.5, above=0, high=1)
    reward: float = reads(field="drive", default=0)
    curiosity: float = writes()
    visits: Table = memory("states", 2)


def test_an_entry_by_hand():
    assert entry(Export("Example", "mine", Example), []).split("\n\n") == [
        "## Example",
        r"A bonus, like μ\* \< ν\*.",
        "```text\nc = β / n\n```",
        "Someone, 2001.",
        "- `mode` is inherited.",
        "A compiled stage of `mine`.",
        "| setting | kind | default | values |\n| --- | --- | --- | --- |\n"
        "| `mode` | option | `'a'` | `'a'`, `'b'` |\n"
        "| `beta` | parameter | `0.5` | above 0, at most 1 |",
        "- **Reads** `drive` (keyword `reward`; else 0.0)\n"
        "- **Writes** `curiosity`\n"
        "- **Keeps** `visits[states, 2]`",
    ]


def test_a_stage_without_a_docstring_of_its_own_is_refused():
    with pytest.raises(ValueError, match="Bare has no docstring"):
        entry(Export("Bare", "mine", type("Bare", (Example,), {})), [])
