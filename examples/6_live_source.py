"""A live sensor on asyncio's event loop, and an alarm for when it does something new."""

import asyncio
import random

from reactivex import operators as ops
from reactivex.scheduler.eventloop import AsyncIOScheduler
from reactivex.subject import Subject

from components import UDE, TDLambda


async def main() -> None:
    sensor, noise = Subject(), random.Random(0)
    sensor.pipe(
        ops.observe_on(AsyncIOScheduler(asyncio.get_running_loop())),
        TDLambda(alpha=0.02, gamma=0),  # a bare number is taken as the field `reward`
        UDE(beta_0=0.2, reading="white"),
        ops.skip(50),
        ops.first(lambda step: step.curiosity[0] > 2),
    ).subscribe(lambda step: print(f"Something changed by reading {step.t}."))

    for reading in range(300):
        sensor.on_next(noise.gauss(0 if reading < 200 else 5, 1))
        await asyncio.sleep(0.001)


asyncio.run(main())
