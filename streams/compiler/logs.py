"""Writes the part of a kernel that fills a log's buffer."""

from streams.compiler.ended_runs import EndedRuns
from streams.graph.layout import Place

LoggedFields = list[Place]
"""The fields that a log copies out. Its buffer is described by `LOG_WORDS`."""
LOG_WORDS = ("filled", "buffer", "times", "columns", "per_cell", "per_step")


def table_name(place: Place) -> str:
    """Each large table has a pointer of its own, which tells LLVM that it overlaps nothing else."""
    return f"%table{place.offset}"


class FlaggedFields(LoggedFields):
    """Numbers that a log copies only where a flag is true. Its `times` count each lane's rows."""

    def __init__(self, places: LoggedFields, flag: Place) -> None:
        super().__init__(places)
        self.flag = flag


class LogCopying(EndedRuns):
    def _log_words(self, number: int) -> dict[str, str]:
        pointers = ("buffer", "times", "columns")
        return {
            name: self._load(
                "%logs", number * len(LOG_WORDS) + at, "ptr" if name in pointers else "i64"
            )
            for at, name in enumerate(LOG_WORDS)
        }

    def _record_flagged(
        self, places: FlaggedFields, log: dict[str, str], tile: str, index: str, t: str, hint: str
    ) -> None:
        """For each lane whose flag is true, adds the step and the numbers to the lane's column."""
        width, first = self.layout.width, self._load(log["columns"], index)
        with self._for(0, width, hint) as number:
            lane, column = self._at(tile, number), self._let(f"add i64 {first}, {number}")
            is_set = self._let(f"icmp ne i64 {self._load(lane, places.flag.offset * width)}, 0")
            with self._if(is_set), self._if(self._running(lane)):
                count = self._load(log["times"], column)
                more = self._let(f"add i64 {count}, 1")
                self._emit(f"store i64 {more}, ptr {self._at(log['times'], column)}")
                row = self._at(log["buffer"], self._let(f"mul i64 {count}, {log['per_step']}"))
                target = self._at(row, column)
                for value in [t, *(self._load(lane, place.offset * width) for place in places)]:
                    self._emit(f"store i64 {value}, ptr {target}")
                    target = self._at(target, log["per_cell"])

    def _record(
        self, places: LoggedFields, log: dict[str, str], cursor: str, tile: str, index: str, t: str
    ) -> None:
        """Copies rows to `buffer[cell, step, column]`, if the log wants this step and tile."""
        filled = self._load(cursor, 0)
        column = self._load(log["columns"], index)
        due = self._let(f"icmp eq i64 {t}, {self._load(log['times'], filled)}")
        with self._if(self._let(f"and i1 {due}, {self._let(f'icmp sge i64 {column}, 0')}")):
            self._emit(f"store i64 {self._let(f'add i64 {filled}, 1')}, ptr {cursor}")
            row = self._at(log["buffer"], self._let(f"mul i64 {filled}, {log['per_step']}"))
            target = self._at(row, column)
            for place in places:
                with self._for(0, place.cells) as cell:
                    spot = self._at(target, self._let(f"mul i64 {cell}, {log['per_cell']}"))
                    self._copy_cell(place, cell, tile, index, spot)
                target = self._at(target, self._let(f"mul i64 {place.cells}, {log['per_cell']}"))

    def _copy_cell(self, place: Place, cell: str, tile: str, index: str, target: str) -> None:
        """Copies one cell of a field, for all lanes of the tile."""
        width = self.layout.width
        if place.pitch:
            first = self._at(self._table_in_tile(place, index), cell)
            with self._for(0, width) as lane:
                value = self._load(first, self._let(f"mul i64 {lane}, {place.pitch}"))
                self._emit(f"store i64 {value}, ptr {self._at(target, lane)}")
        else:
            row = self._let(f"add i64 {cell}, {place.offset}")
            source = self._at(tile, self._let(f"mul i64 {row}, {width}"))
            values = self._let(f"load <{width} x i64>, ptr {source}, align 8")
            self._emit(f"store <{width} x i64> {values}, ptr {target}, align 8")

    def _table_in_tile(self, place: Place, index: str) -> str:
        """The address of a large table in the first lane of the tile with that index."""
        cells = self._let(f"mul i64 {index}, {self.layout.rows * self.layout.width}")
        return self._at(table_name(place), cells)
