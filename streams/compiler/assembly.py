"""Writes LLVM IR as text, which then also serves as the key of the cache."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count


class Assembly:
    """Collects the lines of a module. All addresses count in 8-byte cells."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._globals: list[str] = []
        self._numbers = count()

    def _emit(self, instruction: str) -> None:
        self._lines.append(f"  {instruction}")

    def _let(self, expression: str) -> str:
        name = f"%v{next(self._numbers)}"
        self._emit(f"{name} = {expression}")
        return name

    def _at(self, base: str, cells: str | int) -> str:
        return self._let(f"getelementptr inbounds i64, ptr {base}, i64 {cells}")

    def _load(self, base: str, cells: str | int, kind: str = "i64") -> str:
        return self._let(f"load {kind}, ptr {self._at(base, cells)}")

    def _constants(self, words: Sequence[int]) -> str:
        name, values = f"@words{next(self._numbers)}", ", ".join(f"i64 {w}" for w in words)
        self._globals.append(f"{name} = private constant [{len(words)} x i64] [{values}]")
        return name

    def _return_if(self, condition: str, status: str | int) -> None:
        with self._if(condition):
            self._emit(f"ret i64 {status}")

    def _call(self, name: str, arguments: str) -> None:
        """Calls a function of ours, and hands on any status but 0."""
        status = self._let(f"call i64 @{name}({arguments})")
        self._return_if(self._let(f"icmp ne i64 {status}, 0"), status)

    @contextmanager
    def _function(self, header: str, end: str = "ret i64 0") -> Iterator[None]:
        self._lines.append(f"define {header} {{")
        yield
        self._emit(end)
        self._lines.append("}")

    @contextmanager
    def _if(self, condition: str) -> Iterator[None]:
        n = next(self._numbers)
        self._emit(f"br i1 {condition}, label %then{n}, label %end{n}\nthen{n}:")
        yield
        self._emit(f"br label %end{n}\nend{n}:")

    @contextmanager
    def _for(self, start: str | int, stop: str | int, hint: str = "") -> Iterator[str]:
        """A loop that runs at least once."""
        n = next(self._numbers)
        self._emit(f"br label %before{n}\nbefore{n}:\n  br label %loop{n}\nloop{n}:")
        index = self._let(f"phi i64 [{start}, %before{n}], [%next{n}, %again{n}]")
        yield index
        self._emit(f"br label %again{n}\nagain{n}:\n  %next{n} = add nuw nsw i64 {index}, 1")
        more = self._let(f"icmp slt i64 %next{n}, {stop}")
        self._emit(f"br i1 {more}, label %loop{n}, label %after{n}{hint}\nafter{n}:")
