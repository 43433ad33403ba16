"""What runs did over time: their actions, TD error, curiosity and values."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from components import CuriosityBandit
from scenarios.command import UsageError
from scenarios.report.style import COLOURS, INK, PALE, WHOLE, canvas, panel
from sinks import LogFrame
from streams import Loop, Stage, Table, reads, writes

ENDINGS = (".png", ".svg", ".pdf")
MOST_LINES = 8
WINDOWS, ROWS, MAX_RUNS = 100, 500_000, 20_000
LINES = {"td_error": "TD error", "curiosity": "curiosity"}


class Taken(Stage):
    """How often each action was taken, in any state."""

    action: int = reads()
    times_taken: Table = writes("actions")

    def step(self) -> None:
        self.times_taken[self.action] += 1


class Timeline:
    """A plot of runs over time. Add `operators` to the end of the loop, run it, and call `save`.

    Each of the `chosen` fields that is one number gets a panel too.
    """

    def __init__(
        self, loop: Loop, runs: list[int] | None, path: Path, chosen: Sequence[str] = ()
    ) -> None:
        self.loop, self.path, self.runs = loop, path, len(runs or loop.batch.run)
        if path.suffix.lower() not in ENDINGS:
            raise UsageError(f"--plot {path}: the name must end in {', '.join(ENDINGS)}")
        if self.runs > MAX_RUNS:
            raise UsageError(f"--plot draws at most {MAX_RUNS:,} runs, not {self.runs:,}")
        path.parent.mkdir(parents=True, exist_ok=True)
        ports = loop.wiring.ports
        own = {name: name for name in chosen if name in ports and not ports[name].shape}
        self._lines = own | {name: label for name, label in LINES.items() if name in ports}
        fields = list(self._lines)
        if "values" in ports and np.prod(ports["values"].shape) <= MOST_LINES:
            fields.append("values")
        counts = "action" in ports and loop.batch.sizes.get("actions", np.inf) <= 1000
        if not (fields or counts):
            raise UsageError("--plot: this graph has no action, td_error, curiosity or values")
        samples = 20_000 if self.runs == 1 else int(np.clip(ROWS // self.runs, WINDOWS, 500))
        every = -(-loop.steps // samples)
        self._log = LogFrame(fields=fields + ["times_taken"] * counts, runs=runs, every=every)
        self.operators = [Taken()] * counts + [self._log]

    def save(self, settings: Mapping[str, Any]) -> None:
        frame = self._log.frame
        t = frame.t.to_numpy()[:: self.runs]

        def series(field: str) -> list[np.ndarray]:
            """A [time, run] array for each column of the field."""
            columns = frame.filter(regex=rf"^{re.escape(field)}(_\d+)*$")
            return [columns[c].to_numpy(float).reshape(len(t), -1) for c in columns]

        rows = [(label, t, series(name)) for name, label in self._lines.items()]
        rows.append(("learner's values", t, series("values")))
        if taken := series("times_taken"):
            ends = np.unique(np.linspace(0, len(t) - 1, WINDOWS + 1).round().astype(int)[1:])
            spans = np.diff(t[ends], prepend=-1)
            shares = [np.diff(each[ends], axis=0, prepend=0) / spans[:, None] for each in taken]
            rows.insert(0, ("share of actions", t[ends] - (spans - 1) / 2, shares[:MOST_LINES]))
        rows = [row for row in rows if row[2]]

        with canvas(WHOLE, 0.55 + 1.5 * len(rows)) as figure:
            for index, (label, times, lines) in enumerate(rows):
                cell = 0, 1.5 * (len(rows) - 1 - index), WHOLE - 0.75, 1.65
                axes = panel(figure, "step" * (index == len(rows) - 1), label, cell=cell)
                axes.set_xlim(0, max(self.loop.steps - 1, 1))
                self._draw(axes, label, times, lines)
            figure.text(0.01, 0.99, self._title(settings), va="top")
            # Write a draft first, so that a full disk or a kill leaves no incomplete plot.
            with TemporaryDirectory(prefix=".draft-", dir=self.path.parent) as aside:
                figure.savefig(draft := Path(aside, self.path.name))
                draft.replace(self.path)

    def _draw(self, axes: Axes, label: str, t: np.ndarray, lines: list[np.ndarray]) -> None:
        bandit = next((s for s in self.loop.operators if isinstance(s, CuriosityBandit)), None)
        names = ["random", "periodic", "constant"] if bandit else range(len(lines))
        shown = []
        for values, colour, name in zip(lines, COLOURS, names, strict=False):
            values = np.where(abs(values) < 1e150, values, np.nan)  # a diverged run leaves a gap
            low, middle, high = np.quantile(values, [0.1, 0.5, 0.9], axis=1)
            colour = colour if len(lines) > 1 else INK
            axes.plot(t, middle, color=colour, label=name, linewidth=1.2 if len(t) < 999 else 0.4)
            if self.runs > 1:
                axes.fill_between(t, low, high, color=colour, alpha=0.2, linewidth=0)
            shown += [low, high]
        if label == "share of actions":
            axes.set_ylim(-0.02, 1.02)
            if bandit and bandit.sine.advance == "always" and np.ptp(bandit.sine.frequency) == 0:
                wave = np.sin(np.max(bandit.sine.frequency) * (t + 1))
                axes.plot(t, (1 + wave) / 2, color=PALE, label="sine", zorder=0, linewidth=2.5)
        else:
            _fit(axes, np.array(shown))
        if len(lines) > 1:
            for line in axes.legend(loc="upper left", bbox_to_anchor=(1, 1)).get_lines():
                line.set_linewidth(1.5)

    def _title(self, settings: Mapping[str, Any]) -> str:
        shown = ", ".join(
            f"{k} = {f'{v:.3g}' if isinstance(v, float) else v}" for k, v in settings.items()
        )
        runs = "One run" if self.runs == 1 else f"Median and 10-90% band of {self.runs:,} runs"
        return textwrap.fill(f"{runs}: {shown}", 125, max_lines=2)


def _fit(axes: Axes, values: np.ndarray) -> None:
    """Scale the y axis without the first 5% of steps, where UDE is thousands of times higher."""
    later = values[:, values.shape[1] // 20 :]
    if len(finite := later[np.isfinite(later)]) and (span := np.ptp(finite)):
        axes.set_ylim(finite.min() - span / 20, finite.max() + span / 20)
