"""The paper's agent in tuned JAX. `python -m benchmarks.jax_agent` prints ns per agent-step.

What makes it fast on a CPU: one scan over time, a separate vector for each action instead of
gathers, a counter hash instead of JAX's generator, and a batch that fits the cache.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.measuring import seconds

jax.config.update("jax_enable_x64", True)
STEPS, RUNS = 20_000, 1024


def two_uniforms(counter: Any) -> tuple[Any, Any]:
    """The halves of SplitMix64's output for this counter."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        counter = (counter ^ counter >> shift) * np.uint64(factor)
    counter ^= counter >> 31
    high, low = ((half >> 12) | np.uint64(1023 << 52) for half in (counter, counter << 32))
    return high.view(float) - 1, low.view(float) - 1


def at(action: Any, options: Any) -> Any:
    return jnp.where(action < 1, options[0], jnp.where(action < 2, options[1], options[2]))


def learned(learner: Any, action: Any, change: Any, decay: Any) -> Any:
    values, trace = learner
    trace = [jnp.where(action == k, 1.0, trace[k]) for k in range(3)]
    return [values[k] + change * trace[k] for k in range(3)], [decay * each for each in trace]


@jax.jit
def simulate(keys: Any, p: dict[str, Any]) -> Any:
    def step(s: dict[str, Any], clock: Any) -> Any:
        n, sine, offsets = clock
        noise, _ = two_uniforms(keys + offsets[0])
        chance, pick = two_uniforms(keys + offsets[1])
        action, predictions, values = s["action"], s["predictor"][0], s["learner"][0]
        reward = at(action, [2 * noise - 1, sine, 0.0])

        best = jnp.maximum(values[0], jnp.maximum(values[1], values[2]))
        floor = jnp.where(chance < p["epsilon"], -jnp.inf, best)
        one, two, three = (jnp.where(value >= floor, 1.0, 0.0) for value in values)
        rank = pick * (one + two + three)
        upcoming = jnp.where(rank < one, 0.0, jnp.where(rank < one + two, 1.0, 2.0))

        delta = reward + p["gamma_p"] * at(upcoming, predictions) - at(action, predictions)
        tau = s["tau"] + p["beta_0"] * (1 - s["tau"])
        xi = s["xi"] + p["beta_0"] / tau * (delta - s["xi"])
        mean = s["mean"] + (delta - s["mean"]) * (1 / n)
        squares = s["squares"] + (delta - s["mean"]) * (delta - mean)
        curiosity = abs(xi / (squares * (1 / jnp.maximum(n - 1, 1)) + 1e-4))

        error = curiosity + p["gamma_c"] * best - at(action, values)
        kept = jnp.where(at(upcoming, values) == best, p["gamma_c"] * p["lambda_c"], 0.0)
        fading = p["gamma_p"] * p["lambda_p"]
        return {
            "action": upcoming,
            "predictor": learned(s["predictor"], action, p["alpha_p"] * delta, fading),
            "learner": learned(s["learner"], action, p["alpha_c"] * error, kept),
            "counts": [s["counts"][k] + (action == k) for k in range(2)],
            "return": s["return"] + reward,
            "tau": tau,
            "xi": xi,
            "mean": mean,
            "squares": squares,
        }, None

    zero = jnp.zeros(len(keys))
    state: dict[str, Any] = dict.fromkeys(["return", "tau", "xi", "mean", "squares"], zero)
    state |= dict.fromkeys(["predictor", "learner"], ([zero] * 3, [zero] * 3))
    state |= {"action": (keys % 3).astype(float), "counts": [zero] * 2}
    n = jnp.arange(1.0, STEPS + 1)
    offsets = jnp.arange(2 * STEPS, dtype=np.uint64).reshape(-1, 2) * np.uint64(0x9E3779B97F4A7C15)
    last, _ = jax.lax.scan(step, state, (n, jnp.sin(0.001 * n), offsets))
    return last["return"], last["counts"]


if __name__ == "__main__":
    from benchmarks.engine import centre

    arguments = np.random.default_rng(0).integers(2**64, size=RUNS, dtype=np.uint64), centre(RUNS)
    print(seconds(lambda: jax.block_until_ready(simulate(*arguments))) / RUNS / STEPS * 1e9)
