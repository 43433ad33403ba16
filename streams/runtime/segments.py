"""Cuts a graph into segments, which a simulation calls in turn."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from itertools import groupby
from typing import Any

from streams.graph.binding import Binding, Slot
from streams.graph.episodes import LENGTH
from streams.graph.wiring import is_compiled
from streams.runtime.field_store import FieldStore
from streams.runtime.interpreter import InterpretedSegment
from streams.runtime.kernel_segment import KernelSegment, Segment
from streams.runtime.log_buffers import LogBuffer, log_buffer
from streams.runtime.python_segments import BatchSegment, LogSegment, RxSegment
from streams.tap import Tap

Needs = list[tuple[Binding, Slot]]
"""The inputs of a segment that an Rx operator must add at every step, each with its reader."""


def fused(
    store: FieldStore, threads: Executor | None, endings: Sequence[str], steps: int
) -> KernelSegment:
    """One kernel for a graph that needs no Python. It can take many steps in one call."""
    wiring, state = store.wiring, store.state
    steps = 0 if LENGTH in state.places else steps
    nodes: list[Any] = [
        log_buffer(node, wiring.logged(node, at), state, steps) if isinstance(node, Tap) else node
        for at, node in enumerate(wiring.nodes)
    ]
    flags = [state.places[name] for name in endings]
    return KernelSegment(nodes, state, threads, store.batch.workers, flags)


def split(
    store: FieldStore, threads: Executor | None, resources: ExitStack, logs: list[LogBuffer]
) -> list[tuple[Segment, Needs]]:
    """A kernel for each row of compiled stages, and a segment for every other operator.

    Each log adds its buffer to `logs` at the first step.
    """
    wiring, state, batch = store.wiring, store.state, store.batch

    def needs(*nodes: Any) -> Needs:
        inputs = ((n, slot) for n in nodes if isinstance(n, Binding) for slot in n.slots())
        return [
            (n, slot) for n, slot in inputs if slot.key in wiring.expected and slot.value is None
        ]

    def alone(position: int, node: Any) -> Segment:
        if is_compiled(node):
            return InterpretedSegment(node, state, batch.on_failure == "flag")
        if isinstance(node, Binding):
            return BatchSegment(node, store, resources)
        if isinstance(node, Tap):
            return LogSegment(node, position, store, resources, logs)
        return RxSegment(node, position, store, resources)

    segments: list[tuple[Segment, Needs]] = []
    for compiled, group in groupby(enumerate(wiring.nodes), lambda at: is_compiled(at[1])):
        nodes: dict[int, Any] = dict(group)
        if compiled and not batch.debug:
            kernel = KernelSegment([*nodes.values()], state, threads, batch.workers)
            segments.append((kernel, needs(*nodes.values())))
        else:
            segments += [(alone(at, node), needs(node)) for at, node in nodes.items()]
    return segments
