"""bsuite's deep-sea experiment: its seas, its score and its plot."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from components import DeepSea
from scenarios.catalog.mdps import DEEP_SEA
from scenarios.comparison import Measure
from scenarios.comparison.cases import Case, Panel
from scenarios.comparison.findings import cautions, size
from scenarios.comparison.recipe import CaseGraph
from scenarios.comparison.results import Results
from scenarios.report.page import Plot, Section
from scenarios.report.terminal import text
from scenarios.report.wording import count, with_error
from streams import Stage, parameter, reads, writes

SIZES = range(10, 51, 2)


def dithering(size: Any) -> Any:
    """The episodes that an agent must beat. Random actions find the treasure once in 2^size."""
    return 2.0 ** np.minimum(size, 1000) + 100


class Verdict(Stage):
    """Ends a run once its sea is solved, and says whether that took fewer than `limit` episodes."""

    limit: float = parameter(0.0)
    solved: bool = reads()
    episodes_to_solve: int = reads()
    score: bool = writes()
    run_ended: bool = writes()

    def step(self) -> None:
        self.run_ended = self.solved
        self.score = self.solved and self.episodes_to_solve < self.limit


SEAS = replace(
    DEEP_SEA,
    build=lambda size=10, mapping_seed=0: [
        DeepSea(size, mapping_seed=mapping_seed, room=SIZES[-1])
    ],
    series=("size", SIZES),
    runs=5,
    sinks=lambda size: [Verdict(limit=dithering(size))],
    measures=[Measure("score", label="share of runs solved in time"), *DEEP_SEA.measures],
)


def only_the_score(graph: CaseGraph, case: Case, folder: Path | None) -> CaseGraph:
    """A run that ends once it is solved has no use for learning curves, or for a greedy test."""
    final = [measure for measure in graph.declared if measure.name in graph.measures]
    return replace(graph, declared=final, curves=[])


def score(results: Results, cases: list[Case]) -> tuple[float, float]:
    """The mean over sizes of the share of runs solved in time, and its standard error."""
    shares = [results.estimate(case, "score") for case in cases]
    error = np.linalg.norm([share.std_error for share in shares]) / len(shares)
    return float(np.mean([share.mean for share in shares])), float(error)


def _ranked(results: Results, panel: Panel) -> list[tuple[str, str]]:
    scores = {agent: score(results, cases) for agent, cases in panel.lines().items()}
    return [(a, with_error(*scores[a])) for a in sorted(scores, key=lambda a: -scores[a][0])]


def _seas(panel: Panel) -> str:
    sizes = sorted({case.settings["size"] for case in panel.cases})
    span = f"from {sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else f"({sizes[0]})"
    return f"{count(len(sizes), 'size')} {span}"


def _seas_of(results: Results) -> list[Panel]:
    """The experiments that have a score. A user's own domain has none."""
    return [p for p in results.panels if "score" in results.graphs[p.cases[0].key].measures]


def findings(results: Results) -> list[str]:
    return [
        f"Over {_seas(panel)}, the deep-sea score is "
        f"{'; '.join(f'{value} for {agent}' for agent, value in _ranked(results, panel))}."
        for panel in _seas_of(results)
    ]


def summary(results: Results) -> str:
    lines: list[Any] = []
    for panel in _seas_of(results):
        lines += [f"{panel.domain}, {_seas(panel)}: {size(panel)}"]
        lines += [[["agent", "score"], *map(list, _ranked(results, panel))], ""]
    return text([*lines, *cautions(results)])


def sections(results: Results) -> list[Section]:
    panels = [panel for panel in _seas_of(results) if panel.is_series]
    plots = [_episodes_plot(results, p, f"episodes-by-size-{n}") for n, p in enumerate(panels, 1)]
    return [Section("Episodes against size", plots)]


def _episodes_plot(results: Results, panel: Panel, name: str) -> Plot:
    from scenarios.comparison.drawing import colours, finish  # only a report needs matplotlib
    from scenarios.report import style

    lines, limit = panel.lines(), "2^size + 100"
    with style.chart("size of the sea", "episodes to solve it", key=[*lines, limit]) as axes:
        for (agent, cases), ink in zip(lines.items(), colours(results, [*lines]), strict=True):
            cases = sorted(cases, key=lambda case: case.settings["size"])
            x = np.array([case.settings["size"] for case in cases])
            y = np.array([results.estimate(case, "episodes_to_solve").mean for case in cases])
            is_solved = np.array([results.values(case, "solved").all() for case in cases])
            axes.plot(x, y, "o-", color=ink, label=agent, markersize=3.5, markevery=list(is_solved))
            axes.plot(x[~is_solved], y[~is_solved], "^", color=ink, markersize=4.5)
        axes.set_yscale("log")
        axes.set_ylim(axes.get_ylim())
        sizes = np.linspace(x[0], min(x[-1], 40), 100)
        axes.plot(sizes, dithering(sizes), "--", color=style.GREY, linewidth=1, label=limit)
        axes.yaxis.set_major_formatter(style.WholeValues())
        caption = (
            "The mean number of episodes until a sea is solved. A triangle means that some runs "
            "never solved it, and count as their length. Runs score only below the dashed line."
        )
        return finish(axes, name, caption)
