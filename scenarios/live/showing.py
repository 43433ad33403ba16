"""Turns a frame into what the page shows: lines, pictures and words."""

from base64 import b64encode
from collections.abc import Iterator
from io import BytesIO
from math import inf
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from scenarios.live.branch import Story
from scenarios.live.player import NAMES, Frame
from scenarios.live.samples import HIGH, LOW, MEAN, RECENT, SHOWN, History

BRANCH_COLOURS = ("#1f5fa8", "#d9601a")
CELL_COLOURS = ("#009e73", "#a3467f", "#c99700", "#56b4e9", "#6b4c9a", "#a6761d", "#8b0a1a", "#555")
NOTE_LETTERS = 17


class Line(NamedTuple):
    """A field's mean over the runs, and its band, after each number of `steps`."""

    label: str
    colour: str
    is_dashed: bool
    steps: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def visible(frame: Frame) -> list[History]:
    """Each branch's samples on the screen. The window narrows at once if the speed is lowered."""
    longest = max((story.history for story in frame.stories), key=lambda h: h[-1].steps if h else 0)
    first = 0
    if len(longest) > 1 and not frame.choices.is_whole:
        steps = [sample.steps for sample in longest[-RECENT:]]
        first = max(steps[0], steps[-1] - RECENT * np.diff(steps[-4:]).max())
    firsts = zip(frame.stories, (first, max(first, frame.forked_at)), strict=False)
    return [tuple(s for s in story.history if s.steps >= start) for story, start in firsts]


def lines(frame: Frame, histories: list[History], field: str) -> Iterator[Line]:
    """A line for each branch, or for each branch and each cell of a small table."""
    for index, history in enumerate(histories):
        sampler = frame.stories[index].sampler
        if not (sampler and history and field in sampler.columns):
            continue
        steps, labels = np.array([sample.steps for sample in history]), sampler.labels(field)
        numbers = sampler.lines(history, field)
        numbers = np.where(abs(numbers) < 1e150, numbers, np.nan)  # a diverging run leaves a gap
        is_table = len(labels) > 1
        for label, colour, rows in zip(labels, CELL_COLOURS, numbers, strict=False):
            yield Line(
                label if is_table else NAMES[index],
                colour if is_table else BRANCH_COLOURS[index],
                is_table and index == 1,
                steps,
                *rows[[MEAN, LOW, HIGH]],
            )


def content(frame: Frame) -> dict[str, Any]:
    """What `page.js` puts on the page."""
    histories, stories = visible(frame), frame.stories
    names = [f"The {name}: " if len(stories) > 1 else "" for name in NAMES]
    faults = [
        name + story.failure for name, story in zip(names, stories, strict=False) if story.failure
    ]
    return {
        "steps": frame.steps,
        "status": _status(frame),
        "faults": "\n".join(filter(None, [*faults, frame.notice])),
        "chosen": NAMES[frame.chosen] if len(stories) > 1 else "",
        "values": _values(stories[frame.chosen]),
        "worlds": [_world(story) for story in stories if story.shot],
        "plots": [
            _plot(list(lines(frame, histories, field))) | {"note": note(frame, field)}
            for field in frame.choices.plotted
        ],
    }


def _plot(drawn: list[Line]) -> dict[str, Any]:
    """Numbers are sent as distances from the least of them, for which seven digits are enough."""
    least = min((np.fmin.reduce(line.low, initial=np.inf) for line in drawn), default=0)
    least = float(least) if np.isfinite(least) else 0.0
    sent = []
    for line in drawn:
        rows = np.array([line.mean, line.low, line.high]) - least
        rows = rows.astype(np.float32) if not (abs(rows) > 1e38).any() else rows
        sent.append([line.label, line.colour, line.is_dashed, line.steps, *rows])
    return {"least": least, "lines": sent, "limits": limits(drawn)}


def note(frame: Frame, field: str) -> str:
    sampler = frame.stories[0].sampler
    return (
        "mean of cells" if sampler and field in sampler.shapes and sampler.is_large(field) else ""
    )


def limits(drawn: list[Line]) -> tuple[float, float]:
    """The ends of a plot's vertical axis. A start far above the rest, as UDE's, is cut off."""
    rows = [np.array([line.mean, line.low, line.high]) for line in drawn]
    whole, later = _ends(rows), _ends([each[:, each.shape[1] // 5 :] for each in rows])
    return later if whole[1] - whole[0] > 30 * (later[1] - later[0]) else whole


def _ends(rows: list[np.ndarray]) -> tuple[float, float]:
    low = float(min((np.fmin.reduce(each, None, initial=inf) for each in rows), default=inf))
    high = float(max((np.fmax.reduce(each, None, initial=-inf) for each in rows), default=-inf))
    if low > high:
        return 0, 1
    room = 0.05 * (high - low) or abs(high) / 10 or 1
    return low - room, high + room


def _status(frame: Frame) -> str:
    if all(story.is_over for story in frame.stories):
        return "failed" if any(story.failure for story in frame.stories) else "finished"
    if not frame.stories[0].history:
        return "compiling" if frame.is_playing else "ready"
    return f"{frame.pace:,.0f} steps a second" if frame.is_playing else "paused"


def _values(story: Story) -> dict[str, str]:
    """The shown run's public fields, in a few letters each."""
    if not (sampler := story.sampler):
        return {}
    texts, numbers = {}, story.history[-1].numbers[SHOWN]
    for name in (name for name in sampler.columns if "." not in name):
        cells = numbers[sampler.columns[name]].tolist()
        if sampler.is_large(name):
            texts[name] = " × ".join(map(str, sampler.shapes[name])) + " cells"
        else:
            text = "  ".join(number(cell, 4 if len(cells) == 1 else 2) for cell in cells)
            texts[name] = text if len(cells) <= 3 else "  ".join(text.split()[:3]) + " …"
    return texts


def number(value: float, digits: int = 4) -> str:
    """A short form. A whole number that fits is written in full."""
    is_short = abs(value) < 10 ** (2 * digits) and value == int(value)
    return (
        f"{value:.0f}"
        if is_short
        else f"{value:.{digits}g}".replace("e+0", "e").replace("e-0", "e-")
    )


def _world(story: Story) -> dict[str, str]:
    assert story.shot
    picture, least, most = story.shot
    Image.fromarray(picture).save(png := BytesIO(), "png", compress_level=1)
    return {
        "image": f"data:image/png;base64,{b64encode(png.getvalue()).decode()}",
        "range": "" if np.isnan(least) else f"pale {number(least)}, dark {number(most)}",
    }
