"""Surprise in a recorded series: the Nile's yearly flow at Aswan, which fell around 1899.

The data are Cobb's (1978), as shipped with statsmodels.
"""

from statsmodels.datasets import nile

from components import UDE, TDLambda
from sinks import LogFrame
from streams import from_frame, run

flow = nile.load_pandas().data
flow["anomaly"] = flow.volume - flow.volume[:10].mean()

log = LogFrame(fields=["year", "td_error", "curiosity"])
surprise = TDLambda(alpha=0.05, gamma=0), UDE(beta_0=0.2, reading="white")
run(from_frame(flow, reward="anomaly", year="year").pipe(*surprise, log))

print(log.frame[10:].nlargest(5, "curiosity").to_string(index=False))
