"""Recorded groups, repeated calls and live blocks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import reactivex

from benchmarks.measuring import Row, one_core, seconds
from components import UDE, TDLambda, WatkinsQ
from scenarios.agent import curious_agent
from streams import closed_loop, from_frame, run

random = np.random.default_rng(0)


def per_step(lengths: np.ndarray, settings: int) -> float:
    """Nanoseconds for each step that exists, when each subject has that many rows."""
    subject = np.arange(len(lengths)).repeat(lengths)
    rows = len(subject)
    table = {"subject": subject, "action": random.integers(2, size=rows)}
    table |= {"reward": random.random(rows)}  # type: ignore[dict-item]
    source = from_frame(table, by="subject", settings=settings, workers=1)
    learner = WatkinsQ(reward="reward", gamma=0, alpha=np.linspace(0.1, 0.9, settings))
    return seconds(lambda: run(source.pipe(learner))) / rows / settings * 1e9


def measure() -> Iterator[Row]:
    with one_core():
        for subjects, settings in (57, 64), (1000, 1):
            lengths = random.integers(80, 2001, subjects)
            even = per_step(np.full(subjects, int(lengths.mean())), settings)
            what = f"{subjects} subjects of 80 to 2,000 steps, {settings} settings each"
            yield Row(what, per_step(lengths, settings), even, "ns", "equal lengths", at_most=1.3)

        def call() -> None:
            run(closed_loop(*curious_agent(epsilon=random.random()), steps=10))

        again = seconds(call, 50) * 1e3
        yield Row("The paper's agent with new values", again, 0.4, "ms", "a limit", at_most=1)
        rewards = random.random(500_000)
        kinds: dict[str, Any] = {"dicts": dict, "DataFrames": pd.DataFrame}
        for name, kind in kinds.items():
            yield _blocks(name, kind, rewards)


def _blocks(name: str, kind: Any, rewards: np.ndarray) -> Row:
    table = kind({"reward": rewards})
    blocks = reactivex.of(*(kind({"reward": each}) for each in rewards.reshape(-1, 1000)))
    whole = seconds(lambda: run(from_frame(table).pipe(TDLambda(), UDE()))) * 1e3
    live = seconds(lambda: run(blocks.pipe(TDLambda(), UDE()))) * 1e3
    return Row(f"Live {name} of 1,000 rows, one run", live, whole, "ms", "from_frame", at_most=2)
