"""`python -m benchmarks [NAME]...` prints a Markdown table for each named module, or for all."""

import sys
from importlib import import_module
from pathlib import Path

import llvmlite.binding as llvm

from benchmarks.measuring import HEADER
from streams.loop import usable_cores

files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
known = [file.stem for file in files if "\ndef measure(" in file.read_text(encoding="utf-8")]
if unknown := set(sys.argv[1:]) - set(known):
    sys.exit(f"No benchmark is called {', '.join(unknown)}. There are: {', '.join(known)}.")
print(f"Processor: {llvm.get_host_cpu_name()}, {usable_cores()} cores")
for name in sys.argv[1:] or known:
    module = import_module(f"benchmarks.{name}")
    print(f"\n### {name.capitalize()}\n\n{getattr(module, 'HEADER', HEADER)}")
    for row in module.measure():
        print(row, flush=True)
