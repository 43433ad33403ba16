"""A horde that predicts every sensor of a recorded log, and the moments that surprise it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import find_peaks, lfilter

from components import GVF, UDE, Horde, TileCoder
from scenarios.command import UsageError
from scenarios.reading.sensor_log import SensorLog
from scenarios.report.wording import count, listed
from sinks import LogFrame
from streams import Stage, Table, from_frame, reads, run, size, writes

TIMESCALES = 0.0, 0.5, 0.8, 0.95
TILINGS, TILES, ALPHA, LAMBDA, BETA_0 = 4, 8, 0.3, 0.7, 0.15
TREND = 0.8
"""A trend is a reading less its moving average, which keeps this share of itself at each step."""
FARTHEST = 3.0
"""A reading counts as at most this many of its sensor's usual ranges from the median."""
MIN_ROWS, MAX_SENSORS, MAX_READINGS = 20, 200, 10**7


class Observed(Stage):
    """Sets the error to 0 for a sensor that has no reading at this step."""

    sensors: int = size()
    is_known: Table[bool] = reads("sensors")
    td_error: Table = reads("predictions")
    observed_error: Table = writes("predictions")

    def step(self) -> None:
        for k in range(len(self.td_error)):
            self.observed_error[k] = self.td_error[k] if self.is_known[k % self.sensors] else 0.0


@dataclass(frozen=True)
class Nexting:
    """Arrays of [step, timescale, sensor]. A prediction at step t is made before reading row t.

    `predictions` and `returns` are multiplied by 1 - γ, and so are in their sensors' units.
    """

    sensors: list[str]
    surprises: np.ndarray
    predictions: np.ndarray
    returns: np.ndarray
    remarks: list[str]

    @property
    def ude(self) -> np.ndarray:
        return self.surprises.mean(axis=(1, 2))

    @property
    def warm_up(self) -> int:
        """The first steps, at which a horde that knows nothing is surprised by everything."""
        return min(len(self.surprises) // 10, 1000)

    def moments(self, most: int = 10) -> np.ndarray:
        """The steps of the highest peaks of surprise after the warm-up, the highest first."""
        ude = np.append(self.ude, 0.0)
        ude[: self.warm_up] = 0
        peaks, _ = find_peaks(ude, distance=np.clip(len(ude) // 50, 3, 200))
        return peaks[np.argsort(-ude[peaks], kind="stable")][:most]

    def surprised(self, step: int) -> list[str]:
        """The sensors with at least half of the most surprised one's surprise, in order."""
        each = pd.Series(self.surprises[step].mean(axis=0), self.sensors)
        return list(each[each >= each.max() / 2].sort_values(ascending=False, kind="stable").index)


def predict(log: SensorLog) -> Nexting:
    """Learns the log once, in order. Each sensor's reading and trend are tile-coded together.

    The cumulants are the sensors' changes, so a horde that has learned nothing expects no change.
    """
    readings, remarks = _usable(log.readings)
    filled = readings.reset_index(drop=True).interpolate(limit_direction="both").to_numpy()
    scaled, zero, unit = _scaled(filled)
    steps, sensors = scaled.shape
    # The first row follows itself, so that each row of the log has a step.
    before = np.vstack([scaled[:1], scaled[:-1]])
    trends = scaled - lfilter([1 - TREND], [1, -TREND], scaled, axis=0)
    seen = np.hstack([scaled, trends])
    low, high = np.quantile(seen, [0.005, 0.995], axis=0)
    high = np.where(high > low, high, low + 1)
    rows = {
        "observation": np.vstack([seen[:1], seen[:-1]]),
        "next_observation": seen,
        "changes": scaled - before,
        "is_known": readings.notna().to_numpy() & ~log.follows_pause[:, None],
    }
    groups = [[], *([i, sensors + i] for i in range(sensors))]
    outputs = LogFrame(fields=["curiosities", "prediction"])
    stages = (
        TileCoder(TILINGS, TILES, low=low, high=high, groups=groups),
        Horde(
            GVF("changes", TIMESCALES),
            alpha=ALPHA / (TILINGS * len(groups)),
            lambda_=LAMBDA,
        ),
        Observed(),
        UDE(td_error="observed_error", beta_0=BETA_0, reading="white"),
        outputs,
    )
    sizes = {"sensors": sensors, "predictions": sensors * len(TIMESCALES)}
    run(from_frame(rows, sizes=sizes, workers=1).pipe(*stages))
    frame = outputs.frame
    surprises, predictions = (
        frame.filter(like=field).to_numpy().reshape(steps, -1, sensors)
        for field in ("curiosities", "prediction")
    )
    # A sensor's last reading, plus the return of its changes, is (1 - γ) times its own return.
    predictions = before[:, None] + predictions
    returns = np.stack([mean_return(filled, gamma) for gamma in TIMESCALES], axis=1)
    return Nexting(list(readings), surprises, zero + unit * predictions, returns, remarks)


def mean_return(cumulants: np.ndarray, gamma: float) -> np.ndarray:
    """(1 - γ) (cₜ + γ cₜ₊₁ + …) for each row, or NaN where over 1% of it lies beyond the log."""
    returns = lfilter([1 - gamma], [1, -gamma], cumulants[::-1], axis=0)
    returns[gamma ** np.arange(1.0, len(returns) + 1) > 0.01] = np.nan
    return returns[::-1]


def _usable(readings: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The sensors that vary, and what to tell the user about the others and about gaps."""
    rows, sensors = readings.shape
    if rows < MIN_ROWS:
        raise UsageError(f"the log has {count(rows, 'row')}, and learning needs {MIN_ROWS} or more")
    if sensors > MAX_SENSORS or readings.size > MAX_READINGS:
        raise UsageError(
            f"the log has {rows:,} rows of {sensors:,} sensors, and the limits are {MAX_SENSORS} "
            f"sensors and {MAX_READINGS:,} readings; choose some with --sensor"
        )
    varies, remarks = readings.max() > readings.min(), []
    if not varies.any():
        raise UsageError(f"no sensor ever changes: {listed(readings)}")
    if not varies.all():
        remarks.append(f"Left out, as they never change: {listed(readings.columns[~varies])}.")
    readings = readings.loc[:, varies]
    if missing := readings.isna().sum().sum():
        remarks.append(f"Missing readings ({missing:,}) are interpolated, and add no surprise.")
    return readings, remarks


def _scaled(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sensor in units of its usual range, from its first reading; then that zero and unit.

    The usual range leaves out the highest and lowest 2%, so that a glitch does not set the scale.
    """
    quarters = values / 4  # so that no difference overflows
    low, median, high = np.quantile(quarters, [0.02, 0.5, 0.98], axis=0, method="nearest")
    unit = np.where(high > low, high - low, np.ptp(quarters, axis=0))
    scaled = np.clip(quarters - median, -FARTHEST * unit, FARTHEST * unit) / unit
    return scaled - scaled[0], 4 * (median + unit * scaled[0]), 4 * unit
