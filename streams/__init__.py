"""Stages that are RxPY operators, and the loop that fuses them into SIMD code."""

from streams.by_hand import ByHand
from streams.checks import StageCheckError, check_stage
from streams.compiler.fingerprint import fingerprint
from streams.errors import CompileError, GraphError, RunError
from streams.fields import data, memory, option, parameter, part, reads, size, whole_number, writes
from streams.formula import formula
from streams.large_world import is_large_world
from streams.loop import Loop, closed_loop
from streams.numerics.randomness import Random
from streams.parts import Part
from streams.plain_values import as_steps
from streams.runtime.scheduling import run
from streams.sources import from_frame
from streams.stage import BatchStage, Neighbours, Stage
from streams.step import Step
from streams.table import Table
from streams.tap import Tap

__all__ = [
    "BatchStage",
    "ByHand",
    "CompileError",
    "GraphError",
    "Loop",
    "Neighbours",
    "Part",
    "Random",
    "RunError",
    "Stage",
    "StageCheckError",
    "Step",
    "Table",
    "Tap",
    "as_steps",
    "check_stage",
    "closed_loop",
    "data",
    "fingerprint",
    "formula",
    "from_frame",
    "is_large_world",
    "memory",
    "option",
    "parameter",
    "part",
    "reads",
    "run",
    "size",
    "whole_number",
    "writes",
]
