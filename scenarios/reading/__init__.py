"""Reads a user's table of runs, in the many forms that spreadsheets and sweep tools save.

`formats` and `delimited` turn a file into the text cells of a `sheets.Sheet`, and `cells` turns
that text into numbers. `exports` knows each tool's conventions, and `factors` finds the factors
when no tool has marked them. `run_table` puts these steps together, and codes the factors with the
help of `scales` and `unset`. `sensor_log` reads a table whose rows are moments in time.
"""

from scenarios.command import UsageError, shell_line

MARKS = {"point": ".", "comma": ","}
"""The choices of --decimal."""


class Doubt(UsageError):
    """The error for a table that can be read in several ways.

    Its message offers one reading, which `if_so` describes, and the `flags` that choose it.
    """

    def __init__(self, message: str, if_so: str, *flags: tuple[str, str | None]) -> None:
        self.question, self.if_so, self.words = message, if_so, list[str]()
        for flag, value in flags:
            is_flag_like = value is not None and value.startswith("-")
            self.words += [f"{flag}={value}"] if is_flag_like else filter(None, [flag, value])
        super().__init__(self.advice("add"))

    def advice(self, start: str) -> str:
        return f"{self.question}. {self.if_so}, {start} {shell_line(*self.words)}"
