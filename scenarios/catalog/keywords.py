"""Gymnasium's keywords, as they are typed in a domain's name: ``desc=[SF,FG]``."""

import ast
from collections.abc import Mapping
from typing import Any

from scenarios.command import UsageError

WORDS = {"None": None, "null": None, "true": True, "false": False}


class _Unquoted(ast.NodeTransformer):
    """A shell takes the quotes from ``["SF","FG"]``, so a bare word is text."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(WORDS.get(node.id, node.id))


def gym_keywords(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, with text that spells a list, a tuple, a dict or None read as that value."""
    return {name: _value(name, value) for name, value in settings.items()}


def _value(name: str, typed: Any) -> Any:
    if not isinstance(typed, str) or not (typed in WORDS or typed.startswith(tuple("[({"))):
        return typed
    try:
        return ast.literal_eval(_Unquoted().visit(ast.parse(typed, mode="eval")))
    except (SyntaxError, TypeError, ValueError):
        raise UsageError(
            f"{name}={typed} is not a list, tuple or dict of plain values, such as [SF,FG]"
        ) from None
