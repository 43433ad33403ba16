"""The settings that an experiment's agents ran with, which may differ from domain to domain."""

from collections import defaultdict

from scenarios.comparison.cases import Panel
from scenarios.report.wording import cell, listed


def shown_settings(panel: Panel) -> list[str]:
    """A sentence on the settings that the cases' names do not show, if there are any."""
    agents: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for agent, case in zip(panel.agents, panel.cases, strict=True):
        in_names = f"{case.domain},{case.agent}".replace(":", ",")
        for name, value in case.settings.items():
            is_set = value is not None and str(value) != ""
            if is_set and f",{name}=" not in in_names and name not in case.tuned:
                agents[name][cell(value)].append(agent)
    settings = [
        f"{name}={value}" + (f" for {listed([*dict.fromkeys(having)])}" if len(values) > 1 else "")
        for name, values in agents.items()
        for value, having in values.items()
    ]
    return [f"Settings: {'; '.join(settings)}."] if settings else []
