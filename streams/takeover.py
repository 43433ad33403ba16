"""Finds the parameters that an Observable can take over in the middle of a run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from reactivex import never

from streams.errors import GraphError
from streams.fields import Role
from streams.graph.binding import Binding
from streams.graph.drivers import is_driver
from streams.graph.suiting import suited
from streams.graph.wiring import Wiring
from streams.mentions import used_from
from streams.parameter_list import count_runs, parameters, with_parameters
from streams.saving.inventory import first_settings
from streams.stage import BatchStage


def steerable(operators: Sequence[Any], sizes: Mapping[str, int]) -> list[str]:
    """The names of the parameters that are numbers, and of which nothing is worked out in advance.

    A learner's `optimism` is not one, as only `start` uses it. Nor is a planner's `gamma`, if the
    planner works out its optimism from it as the graph is wired.
    """
    wiring = Wiring(*suited(operators, sizes))
    early = {*first_settings(wiring, count_runs(operators))}
    for stage in (each for each in operators if isinstance(each, BatchStage)):
        # Its constructor or `start` may have put a parameter's value where it would stay.
        later = used_from(type(stage), "reset", "step") - used_from(type(stage), "__init__")
        early |= {each.name for each in parameters([stage]) if each.declared.name not in later}

    def changes_nothing_else(name: str) -> bool:
        try:
            other = Wiring(*suited(with_parameters(operators, {name: never()}), sizes))
        except (GraphError, TypeError):  # a stage calculates with the number
            return False
        is_taken_over = any(driver.name == name for driver in other.drivers())
        return is_taken_over and _form(other, name) == _form(wiring, name)

    numbers = [each.name for each in parameters(operators) if isinstance(each.setting, np.ndarray)]
    return [name for name in numbers if name not in early and changes_nothing_else(name)]


def _form(wiring: Wiring, without: str) -> list[Any]:
    """The options, shapes and parameter values of a wired graph, but for one parameter."""
    stages = (stage for _, stage in wiring.bindings() if not is_driver(stage))
    form: list[Any] = []
    for member in (member for stage in stages for member in stage.walk()):
        if isinstance(member, Binding):
            form.append((member.key, repr(member.constants)))
        elif member.key != without:
            is_number = member.role is Role.PARAMETER
            form.append((member.key, member.shape, is_number and member.value.tobytes()))
    return form
