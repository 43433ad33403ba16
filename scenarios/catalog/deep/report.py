"""The parts of the deep report that show who solved the maze, maps of visits, and episodes."""

from typing import Any

import numpy as np
from PIL import Image

from components.domains.pixel_maze import SIGHT, PixelMaze
from scenarios.catalog.deep.journal import RECENT, SOLVED
from scenarios.comparison.cases import Case
from scenarios.comparison.plots import map_plot
from scenarios.comparison.results import Results
from scenarios.report import style
from scenarios.report.page import Content, Plot, Section
from scenarios.report.wording import listed

PIXELS = 190
"""The height of an animation, in pixels."""


def findings(results: Results) -> list[str]:
    """How much the agents watched the TV and how many runs solved the maze."""
    found = []
    for panel in results.panels:
        measured = {each.name for each in results.numbers(*panel.cases)}
        if "late_share_tv" in measured:
            late = {case.agent: results.values(case, "late_share_tv") for case in panel.cases}
            shares = [f"{each.mean():.0%} for {name}" for name, each in late.items() if len(each)]
            found.append(
                f"On {panel.domain}, the share of steps spent at the TV in the last fifth of a run "
                f"is {listed(shares)}."
            )
        if "solved" in measured:
            solved = {case.agent: results.values(case, "solved") for case in panel.cases}
            tally = [f"{each.sum():.0f} of {len(each)} for {name}" for name, each in solved.items()]
            found.append(
                f"A run solves {panel.domain} when {SOLVED:.0%} of its last {RECENT} episodes "
                f"end at the goal. Runs that did so: {listed(tally)}."
            )
    return found


def sections(results: Results) -> list[Section]:
    maps: list[Content] = []
    films: list[Content] = []
    for number, panel in enumerate(results.panels, 1):
        cases = [case for case in panel.cases if len(results.values(case, "return"))]
        if cases and any(each.name == "visited" for each in results.numbers(*cases)):
            caption = f"Mean steps spent in each place on {panel.domain}. White was never visited."
            visits = _visits(results, cases)
            maps.append(map_plot(visits, "steps", f"visits-{number}", caption, log=True))
        films += [
            _animation(results, case, f"episode-{number}-{index}")
            for index, case in enumerate(cases, 1)
            if results.values(case, "film_length")[0]
        ]
    return [Section("Where each agent went", maps), Section("A late episode", films)]


def _world(results: Results, case: Case) -> Any:
    return results.graphs[case.key].world  # type: ignore[attr-defined]


def _visits(results: Results, cases: list[Case]) -> dict[str, np.ndarray]:
    """Each agent's mean visits: over a whole maze, or over the visited part of another world."""
    means = {case.key: results.values(case, "visits").mean(0) for case in cases}
    rows, columns = np.sum(list(means.values()), 0).nonzero()
    maps = {}
    for case in cases:
        world, visits = _world(results, case), means[case.key]
        if isinstance(world, PixelMaze):
            plan: Any = world.plan
            maps[case.key] = np.where(plan < 0, np.nan, visits[: len(plan), : len(plan)])
        else:
            maps[case.key] = visits[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    is_one_domain = len({case.domain for case in cases}) == 1
    return {case.agent if is_one_domain else case.key: maps[case.key] for case in cases}


def _animation(results: Results, case: Case, name: str) -> Plot:
    """A film of what the agent saw in its first run. In a maze, the whole map is beside it."""
    world, length = _world(results, case), int(results.values(case, "film_length")[0])
    frames = []
    for row, column, *seen in results.values(case, "film")[0, :length].astype(np.uint8):
        frame = _enlarged(np.reshape(seen, (world.height, world.width, 1)).repeat(3, 2))
        if isinstance(world, PixelMaze):
            picture: Any = world.picture
            whole = picture[SIGHT // 2 : -(SIGHT // 2), SIGHT // 2 : -(SIGHT // 2), None].repeat(
                3, 2
            )
            whole[row, column] = 255, 90, 0
            frame = np.hstack([_enlarged(whole.astype(np.uint8)), frame])
        frames.append(Image.fromarray(frame))
    shown = "the map, and its view" if isinstance(world, PixelMaze) else "its view"
    caption = f"{case.key}, first run, {length} steps: {shown}."
    return style.picture(frames, name, caption, dpi=110)


def _enlarged(pixels: np.ndarray) -> np.ndarray:
    size = PIXELS * pixels.shape[1] // len(pixels), PIXELS
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST))
