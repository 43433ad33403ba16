"""Tests of the greedy policy, made on a copy of a run so that its training is not disturbed."""

from collections.abc import Iterable, Set
from typing import Any

from components.learners.value_sum import Combination
from components.policies.epsilon_greedy import Greedy
from streams import GraphError, Stage, Step, closed_loop, frozen, run, unpacked, whole_number

WORLD = ("reward", "next_state", "terminated", "truncated")
MOST_STEPS = 10_000
"""The default cap on a test, for each episode. A greedy policy may never reach the goal."""


def evaluate(
    step: Step,
    graph: Iterable[Any],
    *measures: Any,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> Step:
    """The last event of a test in which each run acts greedily on its values, and learns nothing.

    The test begins a new episode in a copy of each run's world, with random numbers of its own.

    - `step`: an event of the training loop.
    - `graph`: the operators of that loop. Its logs and Rx operators take no part.
    - `measures`: the sinks and logs of the test, such as `Return()`.
    - `steps`, `episodes`: the length of the test. With `episodes` alone, the test is capped at
      10,000 steps for each episode.
    - `seed`: it decides the random numbers of the test. So does the step's `t`, unless the graph
      counts episodes or ends its runs.
    """
    if steps is None and episodes is None:
        raise GraphError("A test needs a length: give steps= or episodes=.")
    stages, copied = _test_graph(step, unpacked(list(graph)), unpacked(measures))
    # Where runs end at different steps, `t` depends on the rest of the batch.
    time = 0 if "run_ended" in step or "episode" in step else step.t
    loop = closed_loop(
        *stages,
        *measures,
        runs=step.run,
        steps=MOST_STEPS * whole_number("episodes", episodes) if steps is None else steps,
        episodes=episodes,
        seed=(time + 1) * 2**64 + whole_number("seed", seed, 0, 2**128) % 2**64,
        initial=dict.fromkeys(copied, step),
        on_failure="flag" if step.failures else "raise",
        workers=workers,
    )
    return run(loop)


def _test_graph(step: Step, graph: Any, measures: Any) -> tuple[list[Any], list[str]]:
    """The stages of the test, and the names of the stages and tables that need their state."""
    replaced = {getattr(each, "name", None) for each in measures}
    stages = [each for each in graph if hasattr(each, "among") and each.name not in replaced]
    trained = _writers(closed_loop(*stages, runs=step.run).wiring).get("next_action")
    place = next((at for at, each in enumerate(stages) if each.name == trained), None)
    values = "values" if place is None else getattr(stages[place], "values", "values")
    if place is None or values not in step:
        raise GraphError("A greedy test needs a graph with a policy and a learner of `values`.")
    names = {"values": values, "next_state": getattr(stages[place], "next_state", "next_state")}
    stages[place] = policy = Greedy(**names)

    wiring = closed_loop(*stages, *measures, runs=step.run).wiring
    writers = _writers(wiring)
    roots = {policy.name, *replaced, *(writers.get(field) for field in WORLD)}
    learned = _learned(values, {each.name: each for each in stages}, writers)
    acting = _with_suppliers(roots, wiring, without={writers[table] for table in learned})
    wired = _with_suppliers(roots, wiring)
    kept = [each for each in stages if each.name in wired]
    copied = [each.name for each in kept if each.name in acting and isinstance(each, Stage)]
    test = [each if each.name in acting else frozen(each, idle=True) for each in kept]
    return test, [*(name for name in copied if name != policy.name), *learned]


def _learned(table: str, stages: dict[str, Any], writers: dict[str, str]) -> list[str]:
    """The table itself, or if it is worked out from other tables, those that learners write."""
    writer = stages.get(writers[table])
    if not isinstance(writer, Combination):
        return [table]
    return [found for each in writer.tables() for found in _learned(each, stages, writers)]


def _writers(wiring: Any) -> dict[str, str]:
    """The name of the stage that writes each field or shared part."""
    owners = {name: port.owner for name, port in wiring.ports.items()}
    return {name.partition(".")[0]: owner for name, owner in owners.items()} | owners


def _with_suppliers(names: set[Any], wiring: Any, without: Set[str] = frozenset()) -> set[Any]:
    """These stages, and all whose fields they read, directly or through other stages."""
    reads = {
        stage.key: {
            wiring.ports[slot.key].owner for slot in stage.slots() if slot.key in wiring.ports
        }
        for _, stage in wiring.bindings()
    }
    found, pending = set(), set(names)
    while pending:
        found.add(name := pending.pop())
        pending |= reads.get(name, set()) - found - without
    return found
