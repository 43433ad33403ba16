"""A horde's predictions, against loops that visit every weight. The predictions must agree."""

from collections.abc import Callable, Iterator
from time import process_time
from typing import Any

import numba
import numpy as np
from scipy.linalg.blas import dger

from benchmarks.measuring import Row, one_core
from components import GVF, Horde, TileCoder
from sinks import LogFrame
from streams import from_frame, run

LAMBDA = 0.9
TIMESCALES = [0, 0.8, 0.95, 0.9875]


def robot_log(sensors: int, tiles: int, tilings: int, targets: int, steps: int) -> dict[str, Any]:
    """Sensors that wander slowly, each tile-coded alone, and targets that repeat the sensors."""
    turns = np.random.default_rng(0).normal(0, 0.05, (steps + 1, sensors)).cumsum(axis=0)
    readings, log = 0.5 + 0.499 * np.sin(turns), LogFrame(fields=["features"])
    coder = TileCoder(tilings, tiles, low=0, high=1, groups=[[i] for i in range(sensors)])
    run(from_frame({"observation": readings, "next_observation": readings}).pipe(coder, log))
    active = log.frame.filter(like="features").to_numpy()
    repeated = readings[1:].take(range(targets), axis=1, mode="wrap")
    return {"features": active[:-1], "next_features": active[1:], "targets": repeated}


def rank_one(rows: dict[str, Any], features: int, alpha: float) -> np.ndarray:
    """TD(λ), with one call of BLAS for each timescale and step."""
    weights = np.zeros((len(TIMESCALES), features, rows["targets"].shape[1]))
    traces, latest = np.zeros(weights.shape[:2]), np.zeros(weights.shape[::2])
    for x, next_x, targets in zip(*rows.values(), strict=True):
        for gamma, w, z, prediction in zip(TIMESCALES, weights, traces, latest, strict=True):
            prediction[:] = w[x].sum(axis=0)
            z *= gamma * LAMBDA
            z[x] += 1
            error = targets + gamma * w[next_x].sum(axis=0) - prediction
            dger(alpha, error, z, a=w.T, overwrite_a=True)
    return latest.ravel()


@numba.njit
def every_weight(
    rows: Any, ratios: Any, features: int, gamma: float, alpha: float, beta: float
) -> np.ndarray:
    """GTD(λ). The predictions about one target policy share a trace."""
    present, upcoming, targets = rows
    shape = ratios.shape[1], targets.shape[1]
    weights, corrections = np.zeros((*shape, features)), np.zeros((*shape, features))
    traces, latest = np.zeros((shape[0], features)), np.zeros(shape)
    for t in range(len(targets)):
        for policy in range(shape[0]):
            z = traces[policy]
            z *= ratios[t, policy] * gamma * LAMBDA
            for i in present[t]:
                z[i] += ratios[t, policy]
            for k in range(shape[1]):
                w, h = weights[policy, k], corrections[policy, k]
                now, then, expected, along_trace = 0.0, 0.0, 0.0, z @ h
                for i, j in zip(present[t], upcoming[t]):  # noqa: B905
                    now, then, expected = now + w[i], then + w[j], expected + h[i]
                error, latest[policy, k] = targets[t, k] + gamma * then - now, now
                for i in range(features):
                    w[i] += alpha * error * z[i]
                    h[i] += beta * error * z[i]
                for i, j in zip(present[t], upcoming[t]):  # noqa: B905
                    w[j] -= alpha * gamma * (1 - LAMBDA) * along_trace
                    h[i] -= beta * expected
    return latest.ravel()


def side_by_side(
    rows: dict[str, Any], horde: Horde, features: int, baseline: Callable[[], np.ndarray]
) -> tuple[float, float]:
    """The CPU microseconds of a step of ours, and of the baseline: the best of three."""
    loop = from_frame(rows, sizes={"features": features}, workers=1).pipe(horde)
    times, results = np.zeros((3, 2)), {}
    for trial in range(3):
        for side, method in enumerate([lambda: run(loop).prediction[0], baseline]):
            began = process_time()
            results[side] = method()
            times[trial, side] = process_time() - began
    np.testing.assert_allclose(results[0], results[1], rtol=1e-6)
    ours, theirs = times.min(axis=0) * 1e6 / len(rows["targets"])
    return ours, theirs


def nexting() -> Row:
    rows, alpha = robot_log(sensors=56, tiles=12, tilings=8, targets=560, steps=400), 0.1 / 448
    horde = Horde(GVF("targets", TIMESCALES), alpha=alpha, lambda_=LAMBDA)
    times = side_by_side(rows, horde, 5824, lambda: rank_one(rows, 5824, alpha))
    return Row("2,240 predictions from 5,824 features", *times, "µs a step", "BLAS", speedup=8)


def off_policy(what: str, policies: np.ndarray) -> Row:
    steps, gamma, alpha, beta = 20_000, 0.9, 0.01 / 32, 0.001 / 32
    rows = robot_log(sensors=4, tiles=8, tilings=8, targets=50, steps=steps)  # 288 of the 300
    actions = np.random.default_rng(1).integers(4, size=steps)
    plain = tuple(map(np.ascontiguousarray, rows.values())), policies.T[actions] / 0.25
    rows |= {"action": actions, "probability": np.full(steps, 0.25)}
    gvfs = [GVF("targets", gamma, policy) for policy in policies]
    horde = Horde(gvfs, alpha=alpha, beta=beta, lambda_=LAMBDA)
    times = side_by_side(rows, horde, 300, lambda: every_weight(*plain, 300, gamma, alpha, beta))
    return Row(f"200 GTD(λ) predictions, {what}", *times, "µs a step", "numba", speedup=3)


def measure() -> Iterator[Row]:
    with one_core():
        yield nexting()
        yield off_policy("four stochastic policies", 0.2 + 0.2 * np.eye(4))
        yield off_policy("four deterministic policies", np.eye(4))
