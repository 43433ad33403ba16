"""From stages to machine code. Nothing here is of concern to the author of a stage.

`fingerprint` names code by its content. `frontend` has numba turn each stage into LLVM IR, with
Python's arithmetic in place of numba's own. `kernel` writes the loops around the stages, and
`native` has LLVM inline and vectorise them. `cache` keeps both results on disk, so a warm start
never imports numba. docs/architecture.md gives the job of every module.
"""
