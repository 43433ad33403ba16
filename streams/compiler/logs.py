"""Writes the part of a kernel that fills a log's buffer."""

from streams.compiler.assembly import Assembly
from streams.graph.layout import Layout, Place

LoggedFields = list[Place]
"""The fields that a log copies out. Its buffer is described by `LOG_WORDS`."""
LOG_WORDS = ("filled", "buffer", "times", "columns", "per_cell", "per_step")


class LogCopying(Assembly):
    layout: Layout

    def _log_words(self, number: int) -> dict[str, str]:
        pointers = ("buffer", "times", "columns")
        return {
            name: self._load(
                "%logs", number * len(LOG_WORDS) + at, "ptr" if name in pointers else "i64"
            )
            for at, name in enumerate(LOG_WORDS)
        }

    def _record(
        self, places: LoggedFields, log: dict[str, str], cursor: str, tile: str, index: str, t: str
    ) -> None:
        """Copies rows to `buffer[cell, step, column]`, if the log wants this step and tile."""
        width, filled = self.layout.width, self._load(cursor, 0)
        column = self._load(log["columns"], index)
        due = self._let(f"icmp eq i64 {t}, {self._load(log['times'], filled)}")
        with self._if(self._let(f"and i1 {due}, {self._let(f'icmp sge i64 {column}, 0')}")):
            self._emit(f"store i64 {self._let(f'add i64 {filled}, 1')}, ptr {cursor}")
            row = self._at(log["buffer"], self._let(f"mul i64 {filled}, {log['per_step']}"))
            target = self._at(row, column)
            for place in places:
                with self._for(0, place.cells) as cell:
                    source = self._at(tile, place.offset * width)
                    source = self._at(source, self._let(f"mul i64 {cell}, {width}"))
                    spot = self._at(target, self._let(f"mul i64 {cell}, {log['per_cell']}"))
                    values = self._let(f"load <{width} x i64>, ptr {source}, align 8")
                    self._emit(f"store <{width} x i64> {values}, ptr {spot}, align 8")
                target = self._at(target, self._let(f"mul i64 {place.cells}, {log['per_cell']}"))
