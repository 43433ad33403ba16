"""From stages to machine code. Nothing here is of concern to the author of a stage.

`fingerprint` names code by its content. `frontend` has numba turn each stage into LLVM IR, using
`rules`, `lanes` and `tables`. `kernel` writes the loops around the stages, and `native` has LLVM
inline and vectorise them. `cache` keeps both results on disk, so a warm start never imports numba.
"""
