"""A self-contained HTML page: findings first, then sections of text, tables and plots."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import chain, groupby
from textwrap import indent
from typing import TYPE_CHECKING, Any

from scenarios.report.terminal import text
from scenarios.report.wording import cell

# pandas and Jinja are imported late, because a replay imports this module and needs neither.
if TYPE_CHECKING:
    import pandas as pd

SKETCHES = "figures/sketches.jsonl"


@dataclass(frozen=True)
class Plot:
    """A figure, as `style` renders it. It is saved as `figures/NAME.png`, and is `inches` wide.

    `vectors` has it in other formats, by their endings. `sketch` is the figure as a line of JSON.
    """

    name: str
    caption: str
    png: Future[bytes]
    inches: float
    vectors: Mapping[str, bytes] = field(default_factory=dict)
    sketch: bytes = b""


@dataclass(frozen=True)
class Table:
    """A table, without its index. A `folded` one shows only its caption until it is clicked."""

    frame: pd.DataFrame
    caption: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Heading:
    text: str


# A string is a paragraph, and a list has bullets. Neighbouring plots share a row if there is room.
Content = str | list[str] | Heading | Code | Table | Plot


@dataclass(frozen=True)
class Section:
    """A section with no blocks is left off the page."""

    title: str
    blocks: Sequence[Content]


def how_to_repeat(
    command: str, facts: Iterable[tuple[str, object]] = (), replay: str = ""
) -> Section:
    """A report's last section. `replay` is a command that shows every step of one run."""
    import pandas as pd

    blocks: list[Content] = [Code(command)] if command else []
    if rows := [(label, str(value)) for label, value in facts]:
        blocks.append(Table(pd.DataFrame(rows, columns=["", ""])))
    if replay:
        blocks += ["To see every step of a run, give its id from runs.csv:", Code(replay)]
    return Section("How to repeat it", blocks)


def _plain(block: Content) -> list[Any]:
    """The block as `streams.card` takes it."""
    if isinstance(block, Table):
        return [] if block.folded else [block.caption, block.frame.astype(object).map(cell)]
    if isinstance(block, Plot):
        return [block.png.result(), block.caption]
    if isinstance(block, Code | Heading):
        return [indent(block.text, "    " * isinstance(block, Code))]
    return [block]


@dataclass(frozen=True, repr=False)
class Page:
    """The first of the `findings` is the headline. All text is escaped."""

    title: str
    findings: Sequence[str]
    sections: Sequence[Section]
    subtitle: str = ""

    @property
    def plots(self) -> list[Plot]:
        return [b for section in self.sections for b in section.blocks if isinstance(b, Plot)]

    def sketches(self) -> bytes:
        return b"".join(plot.sketch for plot in self.plots)

    def files(self, for_papers: bool = False) -> dict[str, bytes]:
        """The page and its PNGs. `for_papers` adds PDFs, SVGs and the data to redraw them from."""
        figures = {f"figures/{plot.name}.png": plot.png.result() for plot in self.plots}
        if for_papers and figures:
            figures[SKETCHES] = self.sketches()
            for plot in self.plots:
                figures |= {
                    f"figures/{plot.name}.{end}": made for end, made in plot.vectors.items()
                }
        return figures | {"report.html": self.html().encode()}

    def __repr__(self) -> str:
        return text([self.title, *self.findings])

    def _repr_html_(self) -> str:
        """The page in a notebook, without its folded tables."""
        from streams import card

        cards = [card(self.title, [self.subtitle, [*self.findings]])]
        for section in (section for section in self.sections if section.blocks):
            cards.append(card(section.title, chain.from_iterable(map(_plain, section.blocks))))
        return "\n".join(cards)

    def html(self) -> str:
        from jinja2 import Environment, PackageLoader, StrictUndefined

        environment = Environment(
            loader=PackageLoader("scenarios.report", "templates"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return environment.get_template("page.html").render(
            page=self,
            sections=[section for section in self.sections if section.blocks],
            by_kind=lambda blocks: groupby(blocks, lambda block: type(block).__name__),
            base64=lambda png: b64encode(png.result()).decode(),
            rows=lambda frame: [map(cell, row) for row in frame.to_numpy(dtype=object)],
        )
