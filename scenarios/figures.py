"""Any figure of a report, drawn on your own matplotlib axes.

::

    figure, (left, right) = plt.subplots(1, 2)
    draw(results, "experiment-1-means", left)
    draw("results/cci-1f0c2a", "contours-1", right)
"""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from scenarios.command import UsageError
from scenarios.report.page import SKETCHES

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def captions(source: Any) -> dict[str, str]:
    """The caption of each figure, by its name. ``source`` is as in `draw`."""
    return {name: each["caption"] for name, each in _sketches(source).items()}


def draw(
    source: Any, name: str, ax: Axes | None = None, labels: Mapping[str, str] | None = None
) -> Axes:
    """Draw a figure on ``ax``, or else on pyplot's current axes, and return those axes.

    ``source`` is the results of a comparison or a study, or the path of any results folder.
    ``name`` is that of the figure's files in the folder's ``figures/``, such as ``"contours-1"``.
    ``labels`` gives new text for any of the figure's labels, such as an agent's name.
    """
    from scenarios.report.sketch import redraw, relabelled

    sketches = _sketches(source)
    if name not in sketches:
        raise UsageError(f"there is no figure {name!r}. The choices are {', '.join(sketches)}.")
    if ax is None:
        from matplotlib.pyplot import gca

        ax = gca()
    redraw(relabelled(sketches[name], labels or {}), ax)
    return ax


def _sketches(source: Any) -> dict[str, Any]:
    if hasattr(source, "page"):
        lines = source.page.sketches()
    elif not isinstance(source, str | PathLike):
        raise UsageError(f"give results, or the path of a results folder, not {source!r:.60}")
    elif not Path(source).is_dir():
        raise UsageError(f"there is no folder {source}")
    elif not (file := Path(source, SKETCHES)).is_file():
        raise UsageError(
            f"{source} has no {SKETCHES}, which is written with the report. Repeat its command "
            "with this folder as --out, and without --no-report. Its saved runs will be reused."
        )
    else:
        lines = file.read_bytes()
    try:
        return {each["name"]: each for each in map(orjson.loads, lines.splitlines())}
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{SKETCHES} in {source} is damaged. Repeat its command.") from None
