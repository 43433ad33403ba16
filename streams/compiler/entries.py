"""Writes the outside of a kernel: its entry points, and their loops over tiles and steps."""

from collections.abc import Iterable

from streams.compiler.failures import Failures
from streams.compiler.logs import FlaggedFields, LogCopying, LoggedFields, table_name
from streams.graph.binding import Slot
from streams.graph.faults import FAILED
from streams.graph.layout import FAULT_ROW, Place

INTERLEAVED = ", !llvm.loop !0"
"""Tells LLVM to step two vectors of runs at a time, so that one can work while the other waits
for a result. It also forbids unrolling the loop, which would keep it from being vectorised."""
SERIAL = ", !llvm.loop !3"
"""Tells LLVM not to vectorise a loop. It can take many minutes to find out that it cannot."""


class Entries(LogCopying, Failures):
    _shared: str
    """The declaration of the argument that points to the shared settings."""
    _tables: dict[str, list[Place]]
    """The large tables that each function of a tile takes."""
    _all_tables: list[Place]

    def _entry(self, name: str) -> None:
        """Writes the function that Python calls, with the address of the arguments for `_tiles`."""
        with self._function(f"i64 @{name}(ptr %job) #0", end="ret i64 %status"):
            kinds = ["i64"] * 4 + ["ptr"] * 3
            words = ", ".join(f"{k} {self._load('%job', at, k)}" for at, k in enumerate(kinds))
            memory, width = self._load("%job", kinds.index("ptr"), "ptr"), self.layout.width
            words += passed([self._at(memory, p.offset * width) for p in self._all_tables])
            self._emit("%thread = call ptr @PyEval_SaveThread()")
            self._emit("%mode = call i32 @flush_subnormals()")
            self._emit(f"%status = call i64 @{name}.tiles({words})")
            self._emit("call void @restore(i32 %mode)")
            self._emit("call void @PyEval_RestoreThread(ptr %thread)")

    def _tiles(self, name: str, body: list[str | LoggedFields], checked: list[Slot]) -> None:
        """Runs tiles [%first, %last) for steps [%start, %stop)."""
        width, ranges = self.layout.width, "i64 %start, i64 %stop, i64 %first, i64 %last"
        arrays = f"ptr noalias %memory, {self._shared}, ptr noalias %logs"
        arrays += pointers(self._all_tables)
        header = f"internal i64 @{name}.tiles({ranges}, {arrays}) noinline #0"
        with self._function(header, end="ret i64 %status"):
            self._emit("%seen = alloca i64\n  store i64 0, ptr %seen")
            logs = {
                at: self._let("alloca i64")
                for at, item in enumerate(body)
                if isinstance(item, list)
            }
            words = {at: self._log_words(number) for number, at in enumerate(logs)}
            room = self._room_for_copy() if name == "advance" else None
            with self._for("%first", "%last", SERIAL) as index:
                tile = self._at(
                    "%memory", self._let(f"mul i64 {index}, {self.layout.rows * width}")
                )
                for at, cursor in logs.items():
                    self._emit(f"store i64 {words[at]['filled']}, ptr {cursor}")
                with self._steps(tile, SERIAL, room) as t:
                    for at, item in enumerate(body):
                        if isinstance(item, str):
                            places = self._tables.get(item, ())
                            tables = passed([self._table_in_tile(p, index) for p in places])
                            self._call(item, f"ptr {tile}, ptr %shared, i64 {t}{tables}")
                        elif isinstance(item, FlaggedFields):
                            self._record_flagged(item, words[at], tile, index, t, SERIAL)
                        else:
                            self._record(item, words[at], logs[at], tile, index, t)
                with self._for(FAULT_ROW * width, (FAULT_ROW + 1) * width) as lane:
                    self._note(self._let(f"icmp ne i64 {self._load(tile, lane)}, 0"), FAILED)
                if checked:
                    waived = self._load("%shared", self.layout.shared_cells)
                    with self._if(self._let(f"icmp eq i64 {waived}, 0")):
                        self._look_through(tile, checked)
            self._emit("%status = load i64, ptr %seen")


def passed(addresses: Iterable[str]) -> str:
    return "".join(f", ptr {address}" for address in addresses)


def pointers(tables: Iterable[Place] | None) -> str:
    return "".join(f", ptr noalias {table_name(place)}" for place in tables or ())


def footer(width: int) -> str:
    """A tile of fewer than 16 runs may not fill two vectors."""
    return _FOOTER.replace("VECTORS", "2" if width >= 16 else "1").replace("WIDTH", str(width))


_FOOTER = """
declare i1 @llvm.expect.i1(i1, i1)
declare iWIDTH @llvm.cttz.iWIDTH(iWIDTH, i1)
declare double @llvm.fabs.f64(double)
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i32 @flush_subnormals()
declare void @restore(i32)
; Vectors that spill to an unaligned stack cost up to a fifth more, by the luck of the thread.
attributes #0 = { nounwind alignstack=64
  "prefer-vector-width"="512" "min-legal-vector-width"="512" }
!0 = distinct !{!0, !{!"llvm.loop.interleave.count", i32 VECTORS}, !2, !1}
!1 = !{!"llvm.loop.vectorize.followup_all", !{!"llvm.loop.isvectorized", i32 1}, !2}
!2 = !{!"llvm.loop.unroll.disable"}
!3 = distinct !{!3, !{!"llvm.loop.isvectorized", i32 1}, !2}
"""
