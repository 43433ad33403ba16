"""The steps of `arrays`, as a user would write them in loops for numba."""

from math import exp, tanh

import numpy as np
from numba import njit
from numpy import ndarray


@njit(inline="always")
def dot(a: ndarray, b: ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@njit
def td(steps: int, w: ndarray, z: ndarray, x: ndarray) -> None:
    for _ in range(steps):
        change = 1e-7 * (1 - dot(w, x))
        for i in range(len(w)):
            z[i] = 0.9 * z[i] + x[i]
            w[i] += change * z[i]


@njit
def softmax(steps: int, w: ndarray, x: ndarray) -> None:
    chances = np.empty(len(w))
    for _ in range(steps):
        best, total = w.max(), 0.0
        for i in range(len(w)):
            chances[i] = exp(w[i] - best)
            total += chances[i]
        for i in range(len(w)):
            w[i] += 1e-3 * (x[i] - chances[i] / total)


@njit
def least_squares(steps: int, m: ndarray, x: ndarray) -> None:
    gain = np.empty(len(x))
    for _ in range(steps):
        for i in range(len(x)):
            gain[i] = dot(m[i], x)
        spread = 1e9 + dot(x, gain)
        for i in range(len(x)):
            share = gain[i] / spread
            for j in range(len(x)):
                m[i, j] -= share * gain[j]


@njit
def network(steps: int, m: ndarray, x: ndarray, w: ndarray) -> None:
    hidden = np.empty(len(w))
    for _ in range(steps):
        for i in range(len(w)):
            hidden[i] = tanh(dot(m[i], x))
        change = 1e-6 * (1 - dot(w, hidden))
        for i in range(len(w)):
            back = change * w[i] * (1 - hidden[i] ** 2)
            for j in range(len(x)):
                m[i, j] += back * x[j]
            w[i] += change * hidden[i]


@njit
def product(steps: int, m: ndarray, mixing: ndarray) -> None:
    mixed = np.empty_like(m)
    for _ in range(steps):
        mixed[:] = 0
        for i in range(len(m)):
            for k in range(len(m)):
                share = mixing[i, k]
                for j in range(len(m)):
                    mixed[i, j] += share * m[k, j]
        m, mixed = mixed, m


@njit
def row(steps: int, m: ndarray, x: ndarray) -> None:
    for t in range(steps):
        action = t % len(m)
        change = 1e-7 * (1 - dot(m[action], x))
        for i in range(len(x)):
            m[action, i] += change * x[i]


@njit
def sparse(steps: int, w: ndarray, active: ndarray) -> None:
    for _ in range(steps):
        total = 0.0
        for i in active:
            total += w[i]
        for i in active:
            w[i] += 1e-3 * (1 - total)
