"""A user's table of runs, read as spreadsheets and sweep tools really save it.

`formats` and `delimited` turn a file into the cells of a `sheets.Sheet`, and `cells` turns those
into numbers. `exports` knows the tools' conventions, and `factors` finds the factors where nothing
marks them. `run_table` puts these together, and codes the factors with `scales` and `unset`.
`sensor_log` reads a table whose rows are moments in time.
"""

from scenarios.command import UsageError, shell_line

MARKS = {"point": ".", "comma": ","}
"""The choices of --decimal."""


class Doubt(UsageError):
    """A table that can be read in several ways. `flags` settle it in the way that `if_so` says."""

    def __init__(self, message: str, if_so: str, *flags: tuple[str, str | None]) -> None:
        self.question, self.if_so, self.words = message, if_so, list[str]()
        for flag, value in flags:
            is_flag_like = value is not None and value.startswith("-")
            self.words += [f"{flag}={value}"] if is_flag_like else filter(None, [flag, value])
        super().__init__(self.advice("add"))

    def advice(self, start: str) -> str:
        return f"{self.question}. {self.if_so}, {start} {shell_line(*self.words)}"
