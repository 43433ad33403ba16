"""Stopping on a condition, and windowed statistics, with RxPY's own operators."""

import numpy as np
from reactivex import operators as ops

from scenarios.agent import curious_agent
from streams import closed_loop, run

endless = closed_loop(*curious_agent(epsilon=0.1))

rich = run(endless.pipe(ops.first(lambda step: step.return_[0] > 50)))
print(f"The return passed 50 at step {rich.t}.")

endless.pipe(
    ops.map(lambda step: step.curiosity[0]),
    ops.buffer_with_count(1000),
    ops.map(np.median),
    ops.take(5),
).subscribe(lambda median: print(f"Median curiosity over 1,000 steps: {median:.3f}"))
