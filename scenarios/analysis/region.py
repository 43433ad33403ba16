"""The region that a design sampled, outside which a fitted model is not to be believed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scenarios.analysis.coding import Array, Coding, Numeric, Settings, Shape


@dataclass(frozen=True)
class Region:
    """The box that holds the runs, or the ball inscribed in it, which meets their star points.

    `sampled` has each numeric factor that varied, recoded so that its own range is -1 to +1. In
    those *unit* coordinates the box is the unit cube and the ball the unit ball.

    `stepped` has those that the ball does not bind: integers run at three levels or fewer, whose
    cube is at their limits.
    """

    shape: Shape
    codings: Sequence[Coding]
    sampled: Sequence[Numeric]
    centre: Settings
    stepped: Sequence[Numeric] = ()

    @classmethod
    def around(cls, points: pd.DataFrame, codings: Sequence[Coding], shape: Shape) -> "Region":
        sampled = []
        centre: Settings = {}
        for factor in codings:
            if not isinstance(factor, Numeric):
                centre[factor.name] = factor.levels[0]
                continue
            low, high = float(points[factor.name].min()), float(points[factor.name].max())
            middle = low
            if low < high:
                sampled.append(Numeric(factor.name, low, high, factor.log, factor.integer))
                middle = float(factor.decode(0))
                if not low < middle < high:
                    middle = float(sampled[-1].decode(0))
            centre[factor.name] = round(middle) if factor.integer else float(f"{middle:.15g}")
        if shape == "box":
            return cls(shape, codings, sampled, centre)
        centre |= {factor.name: natural(factor, 0) for factor in sampled}
        stepped = [f for f in sampled if f.integer and points[f.name].nunique() <= 3]
        return cls(shape, codings, sampled, centre, stepped)

    def radius(self, free: Sequence[Numeric], at: Settings) -> float:
        """The room that the ball leaves the `free` factors, while the others are as in `at`."""
        held = [f.encode(at[f.name]) for f in self.sampled if f not in (*free, *self.stepped)]
        return float(np.sqrt(max(1 - np.square(held).sum(), 0)))

    def contains(self, settings: pd.DataFrame) -> Array:
        reach = np.abs(_unit(self.sampled, settings)).max(axis=1, initial=0)
        if self.shape == "ball":
            bound = _unit([f for f in self.sampled if f not in self.stepped], settings)
            reach = np.maximum(reach, np.linalg.norm(bound, axis=1))
        return reach <= 1 + 1e-9


def natural(factor: Numeric, unit: float) -> float:
    """A setting that can be run: whole if it must be, and never a rounding error past a limit."""
    if abs(unit) > 1 - 1e-12:
        value = factor.high if unit > 0 else factor.low
    else:
        value = float(f"{factor.decode(unit):.15g}")
    return round(value) if factor.integer else value


def _unit(sampled: Sequence[Numeric], settings: pd.DataFrame) -> Array:
    columns = [factor.encode(settings[factor.name]) for factor in sampled]
    return np.reshape(columns, (len(sampled), len(settings))).T


def shape_of(points: pd.DataFrame, codings: Sequence[Coding]) -> Shape:
    """A ball if each factor reaches its extremes only while all the others are at their centres."""
    unit = _unit(Region.around(points, codings, "box").sampled, points)
    extreme = (np.abs(unit) > 1 - 1e-9).any(axis=1)
    # Tables round their settings, so "at the centre" allows a little.
    off_centre = (np.abs(unit[extreme]) > 0.02).sum(axis=1)
    return "ball" if unit.shape[1] > 1 and (off_centre == 1).all() else "box"
