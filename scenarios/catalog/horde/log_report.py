"""What `scenarios.horde` shows of a user's log."""

import numpy as np
import pandas as pd

from scenarios.catalog.horde.nexting import TIMESCALES, Nexting
from scenarios.catalog.horde.plots import beside_returns, explained, over_time
from scenarios.reading.sensor_log import SensorLog
from scenarios.report.page import Content, Section, Table
from scenarios.report.wording import count, listed, number

SHOWN_TIMESCALE, MOST_PLOTS = 2, 6


def tables(log: SensorLog, nexting: Nexting) -> dict[str, pd.DataFrame]:
    surprise = pd.DataFrame({"t": range(len(log.readings)), "ude": nexting.ude})
    surprise["row"] = log.readings.index
    if log.times is not None:
        surprise["time"] = log.times.fillna("").to_numpy()
    moments = surprise.iloc[nexting.moments()]
    moments = moments.assign(sensors=[listed(nexting.surprised(t), 5) for t in moments.t])
    half = len(surprise) // 2
    fits = explained(nexting.predictions[half:], nexting.returns[half:])
    questions = pd.MultiIndex.from_product([TIMESCALES, nexting.sensors], names=["gamma", "sensor"])
    accuracy = pd.DataFrame({"explained": fits.ravel()}, questions).reset_index()
    return {"surprise": surprise, "moments": moments, "predictions": accuracy}


def findings(nexting: Nexting, moments: pd.DataFrame) -> list[str]:
    steps, _, sensors = nexting.surprises.shape
    size = (
        f"The horde made {count(sensors * len(TIMESCALES), 'prediction')} about "
        f"{count(sensors, 'sensor')}, over {count(steps, 'step')}."
    )
    if moments.empty:
        return ["No moment stands out as surprising.", size]
    top = moments.iloc[0]
    when = f"row {top.row}" + (f" (time {top.time})" if top.get("time") else "")
    usual = np.median(nexting.ude[nexting.warm_up :])
    return [
        f"The most surprising moment is {when}, in {top.sensors}: surprise is "
        f"{number(top.ude, 2)} there, and {number(usual, 2)} at the median step.",
        size,
    ]


def sections(nexting: Nexting, frames: dict[str, pd.DataFrame]) -> list[Section]:
    moments, gamma = frames["moments"], TIMESCALES[SHOWN_TIMESCALE]
    surprise: list[Content] = [
        "Surprise is the unexpected demon error (UDE): a prediction's recent mean error, divided "
        "by the usual spread of its errors. Every log has peaks, so compare their heights with "
        f"the rest of the curve. The list leaves out the first {count(nexting.warm_up, 'step')}, "
        "in which everything is new to the horde.",
        over_time(nexting.ude, "mean UDE", "surprise", "Dashes mark the top three.", moments.t[:3]),
        Table(moments, "The most surprising moments. t is the step, and row is the file's row."),
    ]
    centre = moments.t.iloc[0] if len(moments) else len(nexting.ude)
    steps = np.arange(len(nexting.ude))[max(centre - 200, 0) : centre + 200]
    first = [name for t in moments.t for name in nexting.surprised(t)]
    predictions: list[Content] = [
        "A true return is the discounted sum of a sensor's later readings. Here it is multiplied "
        "by 1 − γ, which makes it an average in the sensor's own units. The plots show the steps "
        "around the most surprising moment."
    ]
    for place, name in enumerate(list(dict.fromkeys(first + nexting.sensors))[:MOST_PLOTS]):
        cells = steps, SHOWN_TIMESCALE, nexting.sensors.index(name)
        series = nexting.predictions[cells], nexting.returns[cells]
        predictions.append(beside_returns(steps, *series, place, f"{name}, at γ = {gamma}."))
    fits = frames["predictions"].explained.to_numpy().reshape(len(TIMESCALES), -1).round(2)
    columns = {f"γ = {each:g}": fit for each, fit in zip(TIMESCALES, fits, strict=True)}
    caption = (
        "The share of each true return's variance that the predictions explain, in the second "
        "half of the log. 1 is perfect, and 0 or less is no better than the mean, as with noise."
    )
    predictions.append(Table(pd.DataFrame({"sensor": nexting.sensors} | columns), caption))
    return [Section("Surprise", surprise), Section("Predictions and true returns", predictions)]
