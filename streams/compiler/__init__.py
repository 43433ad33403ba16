"""Turns stages into machine code. The author of a stage needs nothing from this package.

`frontend` has numba translate each stage into IR, the language of the compiler LLVM. `kernel`
writes the loops around the stages, and `native` has LLVM turn the whole into vector instructions.
`cache` keeps the results on disk, under a name that `fingerprint` makes from the code, so a warm
start never imports numba. docs/architecture.md gives the job of every module.
"""
