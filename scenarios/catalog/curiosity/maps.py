"""Where each agent spent its time."""

from components import GridWorld
from scenarios.comparison.results import Results
from scenarios.report.page import Section


def visit_maps(results: Results) -> list[Section]:
    """Heat maps for each experiment on a grid, sweeps aside."""
    from scenarios.comparison.plots import map_plot  # only a report needs matplotlib

    plots = []
    for index, panel in enumerate(results.panels, 1):
        world = results.graphs[panel.cases[0].key].build()[0]
        if panel.sweep or not isinstance(world, GridWorld):
            continue
        maps = {
            case.agent: world.picture(visits.mean(axis=0))
            for case in panel.cases
            if "visits" in results.outcomes[case.key].measures
            if len(visits := results.values(case, "visits"))
        }
        caption = f"Mean visits in a run on {panel.domain}. Grey is wall, and white is never."
        if maps:
            plots.append(map_plot(maps, "visits", f"experiment-{index}-visits", caption, log=True))
    return [Section("Where each agent went", plots)] if plots else []
