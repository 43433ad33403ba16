"""How every plot looks, and its one rendering.

Margins are set in inches, because matplotlib's layout engines draw each figure twice.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from scenarios.report.page import Plot

INK, GREY, PALE = "#1d2430", "#8792a3", "#cfd5de"
BLUE, SKY, ORANGE = "#1f5fa8", "#93bbe6", "#d9601a"
HALF, WHOLE = 3.8, 7.9  # inches: a column of a paper, and its page
LONGEST_NAME = 30

RC: Any = {
    "figure.dpi": 200,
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
    "axes.formatter.limits": (-4, 6),
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "text.color": INK,
    "lines.linewidth": 1.3,
    "lines.markeredgewidth": 0,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
}


@contextmanager
def canvas(width: float = HALF, height: float = 2.6) -> Iterator[Figure]:
    """A figure of this size in inches. Draw it, and call `plot`, within the block."""
    with rc_context(RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Figure((width, height))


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
    across, up = figure.get_size_inches()
    x, y, width, height = cell or (0, 0, across, up)
    x, y, width, height = x + left, y + 0.42, width - left - 0.18, height - 0.42 - top
    axes = figure.add_axes((x / across, y / up, width / across, height / up))
    # Text in fixed places spares matplotlib measuring every tick label to avoid it.
    axes.set_xlabel(xlabel)
    axes.set_ylabel(ylabel)
    axes.xaxis.set_label_coords(0.5, -0.25 / height)
    axes.yaxis.set_label_coords((0.16 - left) / width, 0.5)
    axes.set_title("", y=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return axes


@contextmanager
def named_rows(
    names: Sequence[str], xlabel: str, top: float = 0.1, spacing: float = 0.135
) -> Iterator[Axes]:
    """Axes with a row for each name, the first at the top: row i is at y = i."""
    names = [shortened(name) for name in names]
    left = 0.15 + 0.06 * max(map(len, names))
    with canvas(HALF, 0.5 + top + spacing * len(names)) as figure:
        axes = panel(figure, xlabel, left=left, top=top)
        axes.set(ylim=(len(names) - 0.3, -0.7), yticks=[])
        beside = axes.get_yaxis_transform()
        for row, name in enumerate(names):
            axes.text(-0.02, row, name, transform=beside, ha="right", va="center", size=7)
        yield axes


def shortened(name: object, longest: int = LONGEST_NAME) -> str:
    text = " ".join(str(name).split())
    keep = (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:keep]}…{text[-keep:]}"


def plot(figure: Any, name: str, caption: str) -> Plot:
    """Render the figure. `name` becomes a file's name, so it must not come from a user."""
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    png = BytesIO()
    image = Image.frombuffer("RGBA", size, pixels).convert("RGB")
    image.save(png, "png", compress_level=1, dpi=(figure.dpi, figure.dpi))
    return Plot(name, caption, png.getvalue(), figure.get_figwidth())
