"""One run of a comparison, found again by its id."""

from collections.abc import Mapping
from typing import Any

from scenarios.comparison.cases import Case
from scenarios.comparison.definition import Comparison
from scenarios.comparison.recipe import case_graph
from scenarios.study.blame import users_code
from scenarios.study.jobs import Jobs
from scenarios.study.recipes import Graph


def rebuilt(
    comparison: Comparison, settings: Mapping[str, Any], job: Jobs
) -> tuple[Graph, dict[str, Any], bool]:
    """The run's graph, its settings, and whether the code has changed since it was made."""
    saved = settings["cases"][job.shared()["case"]]
    case = Case(saved["domain"], saved["agent"], saved["settings"], saved["steps"], runs=1)
    graph = case_graph(comparison, case)
    with users_code():
        is_same = graph.code(job) == {saved["code"]} and graph.check(job) == saved["parameters"]
    return graph, {"domain": case.domain, "agent": case.agent, **case.settings}, not is_same
