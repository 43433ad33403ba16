"""The style of every plot, and the code that renders it.

Margins are set by hand, in inches, because matplotlib's automatic layouts draw each figure twice.
"""

import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
import orjson
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, MaxNLocator
from PIL import Image

from scenarios.report.page import Plot
from scenarios.report.sketch import sketch
from scenarios.report.wording import ticks

INK, GREY, PALE = "#1d2430", "#8792a3", "#cfd5de"
BLUE, SKY, ORANGE = "#1f5fa8", "#93bbe6", "#d9601a"
# After our two, Okabe and Ito's colours, which suit colour-blind readers; then spares.
COLOURS = [BLUE, ORANGE, "#009e73", "#cc79a7", "#e6ab00", "#56b4e9", "#6b4c9a", INK]
COLOURS += ["#a6761d", "#9acd32", "#8b0a1a", GREY]
HALF, WHOLE = 3.8, 7.9  # inches: a column of a paper, and its page
LONGEST_NAME = 30
MOST_DOTS = 2000
"""In a PDF or an SVG, a line of more points is kept as pixels, so that the file opens quickly."""

RC: Any = {
    "figure.dpi": 200,
    "savefig.dpi": "figure",
    "savefig.bbox": None,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 8,
    "font.family": "DejaVu Sans",
    # Names come from users, and a "$" in one is not mathematics.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "text.color": INK,
    "lines.linewidth": 1.3,
    "lines.markeredgewidth": 0,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    # Text stays text, which a reader can search and an author can edit. Journals refuse Type 3.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "the same ids in every run",
}


class WholeValues(Formatter):
    """Labels ticks with full values. The margins have no room for a separate factor such as 1e6."""

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        return ticks(values)


@contextmanager
def canvas(width: float = HALF, height: float = 2.6) -> Iterator[Figure]:
    """A figure of this size in inches. Draw it, and call `plot`, within the block."""
    with rc_context(RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Figure((width, height))


def placed(figure: Figure, x: float, y: float, width: float, height: float) -> Axes:
    """Bare axes, placed in inches from the bottom left."""
    across, up = figure.get_size_inches()
    return figure.add_axes((x / across, y / up, width / across, height / up))


def panel(
    figure: Figure,
    xlabel: str = "",
    ylabel: str = "",
    *,
    left: float = 0.68,
    top: float = 0.15,
    cell: tuple[float, float, float, float] | None = None,
) -> Axes:
    """Axes with margins, filling the figure or a `cell` of it: x, y, width and height in inches."""
    x, y, width, height = cell or (0, 0, *figure.get_size_inches())
    width, height = width - left - 0.22, height - 0.42 - top
    axes = placed(figure, x + left, y + 0.42, width, height)
    # Fix the labels' positions, or matplotlib would measure every tick label to place them.
    axes.set_xlabel(xlabel)
    axes.set_ylabel(ylabel)
    axes.xaxis.set_label_coords(0.5, -0.25 / height)
    axes.yaxis.set_label_coords((0.16 - left) / width, 0.5)
    axes.set_title("", y=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(WholeValues())
    return axes


@contextmanager
def chart(
    xlabel: str = "", ylabel: str = "", *, height: float = 2.6, key: Sequence[str] = ()
) -> Iterator[Axes]:
    """The axes of a half-width figure, with room above them for a `legend` of `key`."""
    room = 0.15 * -(-len(key) // _columns(key))
    with canvas(HALF, height + room) as figure:
        yield panel(figure, xlabel, ylabel, left=0.75, top=0.15 + room)


def legend(axes: Axes, lines: Sequence[Any], key: Sequence[str]) -> None:
    """Name the lines, above the axes."""
    axes.figure.legend(
        lines,
        [shortened(label, 55) for label in key],
        loc="upper center",
        ncols=_columns(key),
        columnspacing=1,
        handlelength=1.4,
        handletextpad=0.5,
        labelspacing=0.4,
        borderaxespad=0,
    )


def _columns(key: Sequence[str]) -> int:
    longest = max(map(len, key), default=0)
    return 4 if longest <= 10 else 3 if longest <= 16 else 2 if longest <= 27 else 1


@contextmanager
def named_rows(
    names: Sequence[str], xlabel: str, top: float = 0.1, spacing: float = 0.135
) -> Iterator[Axes]:
    """Axes with a row for each name, the first at the top: row i is at y = i."""
    names = [shortened(name) for name in names]
    left = 0.15 + 0.064 * max(map(len, names))
    with canvas(HALF, 0.5 + top + spacing * len(names)) as figure:
        axes = panel(figure, xlabel, left=left, top=top)
        axes.set(ylim=(len(names) - 0.3, -0.7), yticks=[])
        beside = axes.get_yaxis_transform()
        for row, name in enumerate(names):
            axes.text(-0.02, row, name, transform=beside, ha="right", va="center", size=7.5)
        yield axes


def shortened(name: object, longest: int = LONGEST_NAME) -> str:
    text = " ".join(str(name).split())
    keep = (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:keep]}…{text[-keep:]}"


def plot(axes: Axes, name: str, caption: str) -> Plot:
    """Render the figure of these axes. `name` becomes a file name, so never pass a user's text."""
    figure: Any = axes.figure
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    shown = picture([Image.frombuffer("RGBA", size, pixels)], name, caption, figure.dpi)
    for line in axes.lines:
        line.set_rasterized(np.size(line.get_xdata()) > MOST_DOTS)
    vectors = {"pdf": _saved(figure, "pdf", "CreationDate"), "svg": _saved(figure, "svg", "Date")}
    sketched = {"name": name, "caption": caption, **sketch(figure)}
    as_json = orjson.dumps(sketched, lambda numbers: np.asarray(numbers).tolist()) + b"\n"
    return replace(shown, vectors=vectors, sketch=as_json)


def _saved(figure: Figure, ending: str, date: str) -> bytes:
    """With no date in it, the same figure gives the same file."""
    figure.savefig(file := BytesIO(), format=ending, metadata={date: None})
    return file.getvalue()


def picture(frames: Sequence[Image.Image], name: str, caption: str, dpi: float) -> Plot:
    """A plot made from images. Several frames make an animation."""

    def compressed() -> bytes:
        first, *rest = (frame.convert("RGB") for frame in frames)
        film: Any = {"save_all": True, "append_images": rest, "duration": 80} if rest else {}
        png = BytesIO()
        first.save(png, "png", compress_level=6 if rest else 1, dpi=(dpi, dpi), **film)
        return png.getvalue()

    # Compress in a thread while the next plot is drawn, since it takes a quarter of a plot's time.
    # Each plot gets a new thread, because a shared pool would hang in a forked process.
    beside = ThreadPoolExecutor(1)
    png = beside.submit(compressed)
    beside.shutdown(wait=False)
    return Plot(name, caption, png, frames[0].width / dpi)
