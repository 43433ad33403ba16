"""Hands the few angles that are too large for `trigonometry` to the C library.

`curiosity_sin(x, usual)` is `usual`, unless x is such an angle. A branch to the library would stop
runs from sharing vectors. So the vectoriser sees only a function that comes in every width, and
the branch is put in afterwards, where one test serves a whole vector.
"""

from struct import pack

FAR = 2.0**40
SYMBOLS = {name: f"curiosity_{name}" for name in ("sin", "cos")}
_WIDTHS = (2, 4, 8)
_PURE = "nounwind willreturn nosync speculatable memory(none)"


def declarations() -> str:
    lines, kept = [], []
    for symbol in SYMBOLS.values():
        variants = ",".join(f"_ZGV_LLVM_N{n}vv_{symbol}({symbol}.{n})" for n in _WIDTHS)
        lines.append(f"declare {_signature(symbol, 1)} {_PURE}")
        lines.append(f'  "vector-function-abi-variant"="{variants}"')
        lines += [f"declare {_signature(symbol, n)} {_PURE}" for n in _WIDTHS]
        kept += [f"ptr @{symbol}.{n}" for n in _WIDTHS]
    lines.append(f"@llvm.compiler.used = appending global [{len(kept)} x ptr] [{', '.join(kept)}],")
    return "\n".join([*lines, '  section "llvm.metadata"'])


def definitions() -> str:
    return "\n".join(_definition(name, width) for name in SYMBOLS for width in (1, *_WIDTHS))


def _signature(symbol: str, width: int) -> str:
    kind, name = ("double", symbol) if width == 1 else (f"<{width} x double>", f"{symbol}.{width}")
    return f"{kind} @{name}({kind} %x, {kind} %usual)"


def _definition(name: str, width: int) -> str:
    limit = f"0x{pack('>d', FAR).hex()}"
    kind, flags, suffix = "double", "i1", "f64"
    if width > 1:
        kind, flags, suffix = f"<{width} x double>", f"<{width} x i1>", f"v{width}f64"
        limit = f"splat (double {limit})"
    return f"""
define linkonce_odr {_signature(SYMBOLS[name], width)} alwaysinline {{
  %size = call {kind} @llvm.fabs.{suffix}({kind} %x)
  %far = fcmp ogt {kind} %size, {limit}
  %bits = bitcast {flags} %far to i{width}
  %any = icmp ne i{width} %bits, 0
  br i1 %any, label %seldom, label %done, !prof !{{!"branch_weights", i32 1, i32 100000}}
seldom:
  %theirs = call {kind} @llvm.{name}.{suffix}({kind} %x)
  %either = select {flags} %far, {kind} %theirs, {kind} %usual
  ret {kind} %either
done:
  ret {kind} %usual
}}"""
