"""`python -m benchmarks [NAME]...` prints a Markdown table for each named module, or for all."""

import subprocess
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
if len(names := sys.argv[1:] or known) > 1:
    for name in names:  # a process each, so that none meets another's imports or threads
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
else:
    module = import_module(f"benchmarks.{names[0]}")
    print(f"\n### {names[0]}, on {llvm.get_host_cpu_name()} with {usable_cores()} cores\n")
    print(getattr(module, "HEADER", HEADER))
    for row in module.measure():
        print(row, flush=True)
