"""The region that a design sampled. A fitted model should not be trusted outside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from scenarios.analysis.coding import Coding, Numeric, Settings, Shape


@dataclass(frozen=True)
class Region:
    """The box that holds the runs, or the ball inside that box that passes through the star points.

    `sampled` has each numeric factor that varied, recoded so that its sampled range is -1 to +1.
    These are the *unit coordinates*, in which the box is the unit cube and the ball is the unit
    ball. `stepped` has the integer factors that were run at three levels or fewer. Their cube
    points lie at their limits, so the ball does not restrict them.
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
                sampled.append(replace(factor, low=low, high=high, when=()))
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
        """The radius within which the `free` factors may move, while the others stay as in `at`."""
        held = [f.encode(at[f.name]) for f in self.sampled if f not in (*free, *self.stepped)]
        return float(np.sqrt(max(1 - np.square(held).sum(), 0)))

    def contains(self, settings: Settings) -> bool:
        unit = np.array([factor.encode(settings[factor.name]) for factor in self.sampled])
        bound = [self.shape == "ball" and factor not in self.stepped for factor in self.sampled]
        return bool(max(np.abs(unit).max(initial=0), np.linalg.norm(unit[bound])) <= 1 + 1e-9)


def natural(factor: Numeric, unit: float) -> float:
    """A unit coordinate as a value that can be run: within the limits, and whole for an integer."""
    if abs(unit) > 1 - 1e-12:
        value = factor.high if unit > 0 else factor.low
    else:
        value = float(f"{factor.decode(unit):.15g}")
    return round(value) if factor.integer else value


def shape_of(points: pd.DataFrame, codings: Sequence[Coding]) -> Shape:
    """A ball if a factor is extreme only while the others are at their centres."""
    sampled = Region.around(points, codings, "box").sampled
    extreme, off_centre = np.zeros(len(points), bool), np.zeros(len(points), np.int16)
    for factor in sampled:
        reach = np.abs(factor.encode(points[factor.name]))
        extreme |= reach > 1 - 1e-9
        off_centre += reach > 0.02  # tables round their settings, so the centre allows a little
        if (off_centre[extreme] > 1).any():
            return "box"
    return "ball" if len(sampled) > 1 else "box"
