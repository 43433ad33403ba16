"""List the commands."""

import ast
from pathlib import Path

from scenarios.command import print_any_letter


def commands() -> dict[str, str]:
    """The first line of each runnable module's docstring, read without importing the module."""
    found = {}
    for path in sorted(Path(__file__).parent.glob("[!_]*.py")):
        source = path.read_text(encoding="utf-8")
        if '\nif __name__ == "__main__":' in source:
            found[path.stem] = (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]
    return found


if __name__ == "__main__":
    print_any_letter()
    summaries = commands()
    width = max(map(len, summaries))
    lines = [f"python -m scenarios.{name:{width}}  {text}\n" for name, text in summaries.items()]
    print("".join(lines), end="")  # one write, so that `head` cannot close the pipe midway
