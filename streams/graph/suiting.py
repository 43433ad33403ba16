"""Lets each stage of a graph suit itself to the others, and finds the graph's sizes."""

from collections.abc import Mapping, Sequence
from typing import Any

from streams.errors import GraphError
from streams.fields import Role, whole_number
from streams.stage import Declared, Neighbours, ports
from streams.step import Step

MAX_OPERATORS = 10_000


def suited(
    operators: Sequence[Any], sizes: Mapping[str, int], upstream: Step | None = None
) -> tuple[list[Any], dict[str, int]]:
    """The operators, once each stage has suited itself to the others, and the graph's sizes."""
    whole_number("The number of operators", len(operators), 1, MAX_OPERATORS)
    writers = {port: at for at, each in enumerate(operators) for port in ports(each, Role.WRITES)}
    graph = Neighbours(operators, 0, upstream, _sizes(operators, sizes), writers)
    stages = [graph.suited_at(at) for at in range(len(operators))]
    return stages, _sizes(stages, sizes)


def _sizes(operators: Sequence[Any], given: Mapping[str, int]) -> dict[str, int]:
    sizes, owners = dict(given), dict.fromkeys(given, "the source")
    for stage in (operator for operator in operators if isinstance(operator, Declared)):
        for name in stage._roles[Role.SIZE]:
            if (value := stage._settings[name]) is not None:
                if sizes.setdefault(name, value) != value:
                    raise GraphError(
                        f"{stage.name} has {value} {name}, but {owners[name]} has {sizes[name]}."
                    )
                owners[name] = stage.name
    return sizes
