"""Stages that are RxPY operators, and the loop that fuses them into SIMD code."""

from streams.by_hand import ByHand
from streams.checks import StageCheckError, check_stage
from streams.compiler.fingerprint import fingerprint
from streams.environments import MAX_ENVIRONMENTS, Environments
from streams.errors import CompileError, GraphError, RunError, SettingError, suggest
from streams.fields import (
    Role,
    data,
    memory,
    option,
    parameter,
    part,
    reads,
    size,
    whole_number,
    writes,
)
from streams.formula import formula
from streams.graph.freezing import frozen
from streams.graph.layout import WIDE_TILE
from streams.interrupts import uninterrupted
from streams.loop import Loop, closed_loop, usable_cores
from streams.notebook import card
from streams.numerics.choosing import any_best
from streams.numerics.randomness import Random
from streams.numerics.vector_math import library_sin
from streams.parameter_list import Parameter, parameters, replaying, with_parameters
from streams.parts import Part, declarations, is_part
from streams.pipeline import unpacked
from streams.plain_values import as_steps
from streams.runtime.events import FOREVER
from streams.runtime.scheduling import run
from streams.saving.archive import read_archive, write_archive
from streams.saving.checkpoint import Checkpoint, fork
from streams.sources import from_frame
from streams.stage import BatchStage, Declared, Neighbours, Stage
from streams.step import Step
from streams.table import Table
from streams.takeover import steerable
from streams.tap import Block, FirstStep, Tap, Write
from streams.varying import Varying, for_all_runs

__all__ = [
    "FOREVER",
    "MAX_ENVIRONMENTS",
    "WIDE_TILE",
    "BatchStage",
    "Block",
    "ByHand",
    "Checkpoint",
    "CompileError",
    "Declared",
    "Environments",
    "FirstStep",
    "GraphError",
    "Loop",
    "Neighbours",
    "Parameter",
    "Part",
    "Random",
    "Role",
    "RunError",
    "SettingError",
    "Stage",
    "StageCheckError",
    "Step",
    "Table",
    "Tap",
    "Varying",
    "Write",
    "any_best",
    "as_steps",
    "card",
    "check_stage",
    "closed_loop",
    "data",
    "declarations",
    "fingerprint",
    "for_all_runs",
    "fork",
    "formula",
    "from_frame",
    "frozen",
    "is_part",
    "library_sin",
    "memory",
    "option",
    "parameter",
    "parameters",
    "part",
    "read_archive",
    "reads",
    "replaying",
    "run",
    "size",
    "steerable",
    "suggest",
    "uninterrupted",
    "unpacked",
    "usable_cores",
    "whole_number",
    "with_parameters",
    "write_archive",
    "writes",
]
