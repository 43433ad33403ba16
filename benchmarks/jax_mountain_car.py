"""Tile-coded Sarsa(λ) on Mountain Car in JAX, with the textbook's traces and 32-bit floats.

`python -m benchmarks.jax_mountain_car` prints ns per agent-step, and the length of a late episode.
"""

from time import process_time
from timeit import repeat
from typing import Any

import jax
import jax.numpy as jnp

STEPS, RUNS = 20_000, 16
GRID = jnp.arange(8)


def tiles(position: Any, velocity: Any) -> Any:
    column = ((position + 1.2) / 1.7 * 64).astype(int) + GRID
    row = ((velocity + 0.07) / 0.14 * 64).astype(int) + 3 * GRID % 8
    return 81 * GRID + 9 * (column // 8) + row // 8


def advance(agent: Any, chances: Any) -> tuple[Any, Any]:
    w, z, position, velocity, active, action = agent
    taken = action, active
    velocity += 0.001 * (action - 1) - 0.0025 * jnp.cos(3 * position)
    velocity = velocity.clip(-0.07, 0.07)
    position += velocity
    goes_on = position < 0.5
    velocity *= goes_on & (position > -1.2)
    position = jnp.where(goes_on, position.clip(-1.2), 0.2 * chances[0] - 0.6)

    active = tiles(position, velocity)
    values = w[:, active].sum(axis=1)
    action = jnp.where(chances[1] < 0.01, (3 * chances[2]).astype(int), values.argmax())
    error = goes_on * values[action] - 1 - w[taken].sum()
    z = z.at[taken].set(1, mode="promise_in_bounds", unique_indices=True)
    w, z = w + 0.5 / 8 * error * z, z * jnp.where(goes_on, 0.9, 0)
    return (w, z, position, velocity, active, action), ~goes_on


@jax.jit
@jax.vmap
def late_episodes(key: Any) -> Any:
    zeros, car = jnp.zeros((3, 648)), (jnp.float32(-0.5), jnp.float32(0))
    first = zeros, zeros, *car, tiles(*car), jnp.int32(1)
    _, ended = jax.lax.scan(advance, first, jax.random.uniform(key, (STEPS, 3)))
    return ended[STEPS // 2 :].sum()


if __name__ == "__main__":
    keys = jax.random.split(jax.random.key(0), RUNS)
    length = STEPS / 2 / late_episodes(keys).mean()
    times = repeat(lambda: int(late_episodes(keys)[0]), timer=process_time, number=1, repeat=3)
    print(min(times) / RUNS / STEPS * 1e9, length)
