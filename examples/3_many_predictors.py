"""Predictors at four timescales, whose surprises together drive one controller."""

from components import UDE, CuriosityBandit, EpsilonGreedy, TDLambda, WatkinsQ
from sinks import ActionCounts
from streams import closed_loop, formula, run

horde = []
for name, gamma in {"now": 0, "soon": 0.5, "later": 0.9, "distant": 0.99}.items():
    error = f"{name}_error"
    horde += [TDLambda(gamma=gamma, td_error=error), UDE(td_error=error, curiosity=name)]


@formula
def curiosity(now, soon, later, distant):
    return (now + soon + later + distant) / 4


controller = curiosity(), WatkinsQ()
steps = closed_loop(
    CuriosityBandit(), EpsilonGreedy(), *horde, *controller, ActionCounts(), runs=100, steps=20_000
)
print(steps)
print("shares of the actions:", run(steps).counts.mean(axis=(0, 1)) / 20_000)
