"""The settings that an experiment's agents ran with, which may differ from domain to domain."""

from collections import defaultdict

from scenarios.comparison.cases import Panel
from scenarios.comparison.definition import ComparisonDefinition
from scenarios.comparison.names import look_up
from scenarios.report.wording import cell, listed


def shown_settings(comparison: ComparisonDefinition, panel: Panel) -> list[str]:
    """Sentences on the settings that the cases' names do not show, if there are any."""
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
    return [f"Settings: {'; '.join(settings)}.", *_shared(comparison, panel)] if settings else []


def _shared(comparison: ComparisonDefinition, panel: Panel) -> list[str]:
    """Says where a domain's setting changes an agent's, as their names may agree by chance."""
    domain, sentences = look_up("domain", panel.domain, comparison.domains), []
    for agent, cases in panel.lines().items():
        for name, usual in look_up("agent", agent, comparison.agents).defaults.items():
            if name in domain.defaults and any(case.settings[name] != usual for case in cases):
                sentences.append(
                    f"{agent} takes its {name} from the domain's setting of that name, in place "
                    f"of its own default of {cell(usual)}."
                )
    return sentences
