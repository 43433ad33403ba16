"""Ady and Pilarski's Figure 1 from its parts, at five values of β₀."""

import numpy as np

from components import UDE, CuriosityBandit, EpsilonGreedy, TDLambda, WatkinsQ
from sinks import ActionCounts, Return
from streams import closed_loop, run

beta_0 = np.repeat([0.01, 0.1, 0.5, 0.9, 0.99], 200)  # a value for each of 1,000 runs
steps = closed_loop(
    CuriosityBandit(),
    EpsilonGreedy(epsilon=0.1),
    TDLambda(alpha=0.5, gamma=0.9, lambda_=0.8),
    UDE(beta_0=beta_0),
    WatkinsQ(alpha=0.5, gamma=0.9, lambda_=0.8),
    ActionCounts(),
    Return(),
    steps=20_000,
)
last = run(steps)

print("beta_0  return  shares of the random, periodic and constant actions")
for value in np.unique(beta_0):
    shares = last.counts[beta_0 == value, 0].mean(axis=0) / 20_000
    print(f"{value:6}  {last.return_[beta_0 == value].mean():6.0f}  {shares.round(2)}")
