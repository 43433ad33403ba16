"""Reads the factors' coding and the model's order from a study's folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from scenarios.analysis.coding import Categorical, Coding, Numeric, Order, Shape
from scenarios.command import UsageError
from scenarios.storage.record import RECORD, read_record


@dataclass(frozen=True)
class Design:
    """A study's factors and model. A table from elsewhere has the defaults."""

    codings: Mapping[str, Coding] = field(default_factory=dict)
    less_is_better: Mapping[str, bool] = field(default_factory=dict)
    region: Shape | None = None
    order: Order = "quadratic"


def design_of(path: Path) -> Design:
    """The design in a study's summary.json. `path` is the study's folder, or its runs.csv."""
    folder = path if path.is_dir() else path.parent
    if not (path.is_dir() or (path.name == "runs.csv" and (folder / RECORD).is_file())):
        return Design()
    if not read_record(folder).get("complete"):
        raise UsageError(f"the study in {folder} is not finished; run its command again")
    if not (folder / "summary.json").exists():  # a comparison, which has no design
        return Design()
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
        optima = {name: each["optimum"] for name, each in summary["responses"].items()}
        region, order = optima[summary["response"]]["region"], summary["order"]
        if region not in get_args(Shape) or order not in get_args(Order):
            raise ValueError
        codings = {
            name: Categorical(name, tuple(f["levels"])) if "levels" in f else Numeric(name, **f)
            for name, f in summary["factors"].items()
        }
        lower = {name: optimum["goal"] == "minimum" for name, optimum in optima.items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UsageError(f"{folder / 'summary.json'} is damaged") from None
    return Design(codings, lower, region, order)
