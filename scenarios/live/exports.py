"""What a page lets its reader take away: a log, a figure, and a program."""

import csv
from io import BytesIO, StringIO
from itertools import groupby
from typing import Any

import numpy as np

from scenarios.live.player import NAMES, Frame, Player
from scenarios.live.samples import HIGH, LOW, MEAN
from scenarios.live.showing import limits, lines, note, visible
from sinks.csv_log import as_text


def log(frame: Frame) -> bytes:
    """A CSV file with a row for each kept sample of each field. `t` counts from 0, as logs do."""
    rows = csv.writer(text := StringIO())
    rows.writerow(["branch", "t", "field", "mean", "low", "high"])
    for branch, story in zip(NAMES, frame.stories, strict=False):
        if sampler := story.sampler:
            labels = [as_text(label) for name in sampler.columns for label in sampler.labels(name)]
            for steps, numbers in story.history:
                for label, row in zip(labels, numbers[[MEAN, LOW, HIGH]].T, strict=True):
                    if not np.isnan(row).all():
                        rows.writerow([branch, steps - 1, label, *row.tolist()])
    return text.getvalue().encode()


def figure(frame: Frame) -> bytes:
    """The page's plots, as a PNG file."""
    from scenarios.report.style import WHOLE, canvas, panel, shortened

    fields, histories, height = frame.choices.plotted, visible(frame), 1.5
    with canvas(WHOLE, height * len(fields) + 0.15) as drawn:
        for index, field in enumerate(reversed(fields)):
            cell = 0, height * index, WHOLE - 1.3, height + 0.15
            name = f"{shortened(field)}\n{note(frame, field)}".strip()
            axes = panel(drawn, "" if index else "steps", name, left=0.85, cell=cell)
            axes.yaxis.label.set_verticalalignment("center")
            for line in (found := list(lines(frame, histories, field))):
                label = shortened(line.label, 16) + ", fork" * line.is_dashed
                style = "--" if line.is_dashed else "-"
                axes.plot(line.steps, line.mean, style, color=line.colour, label=label)
                axes.fill_between(line.steps, line.low, line.high, fc=line.colour, alpha=0.15)
            axes.set_ylim(limits(found))
            if len(found) > 1:
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.2)
        drawn.savefig(png := BytesIO(), format="png")
    return png.getvalue()


def program(player: Player, frame: Frame) -> str:
    """Python that repeats each branch up to its present step, and prints what the plots end on."""
    parts = [f"from streams import replaying, run\n{player.code}"]
    if player.has_logs:
        parts.append("from scenarios.live import without_logs\n\nloop = without_logs(loop)")
    if frame.restarted_with:
        settings = {name: _plain(value) for name, value in frame.restarted_with.items()}
        parts.append(f"loop = loop.with_parameters({settings!r})")
    for name, story in zip(NAMES, frame.stories, strict=False):
        if not story.history:
            continue
        changes = "".join(f"    {each!r},\n" for each in _moves(story.changes, frame.steerable))
        graph = "replaying(loop.operators, changes)"
        sound = f"[[each not in {name}.failures for each in {name}.run]]" * bool(story.failure)
        parts.append(
            f"changes = [  # (step, parameter, value)\n{changes}]\n"
            f"{name} = run(loop.changed({graph}, steps={story.steps}))\n"
            f"for field in {list(frame.choices.plotted)!r}:\n"
            f"    if field in {name}:\n"
            f"        print({name!r}, field, {name}[field]{sound}.mean(axis=0))"
        )
    return "\n\n".join(parts) + "\n"


def _moves(changes: tuple[Any, ...], sliders: frozenset[str]) -> list[tuple[int, str, Any]]:
    """The changes, without repeated values, and without the sliders that have never moved."""
    histories: dict[str, list[tuple[int, str, Any]]] = {}
    for t, name, value in changes:
        histories.setdefault(name, []).append((t, name, _plain(value)))
    moves = []
    for name, history in histories.items():
        distinct = [next(equal) for _, equal in groupby(history, lambda change: change[2])]
        moves += distinct if len(distinct) > 1 or name not in sliders else []
    return sorted(moves, key=lambda change: change[0])


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist()
