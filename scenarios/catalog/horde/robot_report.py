"""Runs the curious robot, and says what happened."""

import numpy as np
import pandas as pd

from scenarios.catalog.horde.plots import beside_returns, explained, over_time
from scenarios.catalog.horde.robot import POLICIES, QUESTIONS, curious_robot, true_returns
from scenarios.command import progress_bar
from scenarios.report.page import Content, Section, Table
from scenarios.report.wording import number
from sinks import LogFrame
from streams import closed_loop, run

POSE = ["PenRobot.x", "PenRobot.y", "PenRobot.heading"]
WINDOW, SAMPLES = 500, 2000
"""The steps over which a phase is averaged, and the steps at which true returns are found."""


class Experiment:
    """One run, in which the robot is loaded half-way. `log` has a row for each step."""

    def __init__(self, steps: int, seed: int) -> None:
        self.change, self.window = steps // 2, max(min(WINDOW, steps // 20), 1)
        log = LogFrame(fields=["curiosity", "action", "is_curious", "prediction", *POSE])
        with progress_bar(steps, "step") as progress:
            graph = *curious_robot(loaded_at=self.change), log
            run(closed_loop(*graph, steps=steps, seed=seed, workers=1, progress=progress))
        self.log = log.frame.rename(columns={"curiosity": "ude"})
        self.log.loc[0, "ude"] = 0.0  # one error has no spread to be measured against

    def compared(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The predictions at these steps, and the true returns from where those steps began."""
        rows = self.log.iloc[steps]
        returns = true_returns(self.log[POSE].to_numpy()[steps - 1], steps >= self.change)
        return rows.filter(like="prediction").to_numpy(), returns

    def spread(self, first: int, end: int) -> np.ndarray:
        return np.unique(np.linspace(max(first, 1), end - 1, SAMPLES).astype(int))

    def tables(self) -> dict[str, pd.DataFrame]:
        log, change, window = self.log, self.change, self.window
        starts = {"before the load": change - window, "just after": change}
        starts["at the end"] = len(log) - window
        phases = pd.DataFrame(
            [log[["ude", "action", "is_curious"]][t : t + window].mean() for t in starts.values()]
        ).set_axis(["ude", "turning", "curious"], axis=1)
        phases.insert(0, "phase", list(starts))
        predictions, returns = self.compared(self.spread(len(log) * 9 // 10, len(log)))
        accuracy = pd.DataFrame(
            [(POLICIES[action], gamma, sensor) for action, gamma, sensor in QUESTIONS],
            columns=["policy", "gamma", "sensor"],
        ).assign(
            mean_return=returns.mean(axis=0),
            rms_error=np.sqrt(np.square(predictions - returns).mean(axis=0)),
            explained=explained(predictions, returns),
        )
        surprise = log[["t", "ude", "action", "is_curious"]].astype({"is_curious": int})
        return {"surprise": surprise, "phases": phases, "predictions": accuracy}

    def findings(self, phases: pd.DataFrame) -> list[str]:
        before, after, end = (row for _, row in phases.iterrows())
        return [
            f"Surprise goes from {number(before.ude, 2)} to {number(after.ude, 2)} when the robot "
            f"is loaded at step {self.change:,}, and ends at {number(end.ude, 2)}.",
            f"The robot turns on {before.turning:.0%} of its steps before the load, on "
            f"{after.turning:.0%} just after, and on {end.turning:.0%} at the end.",
            f"Each figure is a mean over {self.window:,} steps.",
        ]

    def sections(self, frames: dict[str, pd.DataFrame]) -> list[Section]:
        log, marks, span = self.log, [self.change], max(self.window // 2, 1)
        ude, turning = log[["ude", "action"]].rolling(span, min_periods=1).mean().to_numpy().T
        averaged = f"Each point is the average over the last {span} steps."
        surprise: list[Content] = [
            f"A robot in a pen learns {len(QUESTIONS)} predictions off-policy: what each of its "
            "sensors would read if it kept driving forward, or kept turning. Half-way, a load "
            "doubles the current that turning draws. Surprise is the unexpected demon error (UDE): "
            "a prediction's recent mean error, divided by the usual spread of its errors. When one "
            "prediction's surprise is high, the robot follows that prediction's policy. This is "
            "the design of White, Modayil and Sutton (2014), whose robot was a real one.",
            over_time(ude, "mean UDE", "surprise", f"{averaged} Dashes mark the load.", marks),
            over_time(turning, "share of turns", "behaviour", averaged, marks),
            Table(frames["phases"], "Surprise, and the shares of turning and of curious steps."),
        ]
        predictions: list[Content] = [
            "A true return comes from a copy of the robot, which starts where the robot is and "
            "follows the prediction's policy."
        ]
        whole, late = self.spread(1, len(log)), np.arange(max(len(log) - 150, 1), len(log))
        shown = [(1, "current", whole), (0, "front", late), (0, "bump", late), (1, "left", late)]
        for place, (action, sensor, steps) in enumerate(shown):
            predicted, actual = (
                each[:, QUESTIONS.index((action, 0.8, sensor))] for each in self.compared(steps)
            )
            caption = f"The sensor {sensor}, if the robot kept {POLICIES[action]}, at γ = 0.8."
            predictions.append(beside_returns(steps, predicted, actual, place, caption))
        caption = (
            "Every prediction in the last tenth of the run. The last column is the share of the "
            "true return's variance that it explains."
        )
        predictions.append(Table(frames["predictions"].round(3), caption, folded=True))
        return [
            Section("Surprise and behaviour", surprise),
            Section("Predictions and true returns", predictions),
        ]
