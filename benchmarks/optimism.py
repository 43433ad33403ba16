"""The optimism command on the authors' data. Set TIDYDATA to the path of their tidydata.CSV."""

import os
import subprocess
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from benchmarks.measuring import Row, seconds


def measure() -> Iterator[Row]:
    if "TIDYDATA" not in os.environ:
        print("Not measured, as TIDYDATA is not set. docs/people.md says where to get the file.")
        return
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "scenarios.optimism", os.environ["TIDYDATA"], "--out", out]
        took = seconds(lambda: subprocess.run(command, check=True, capture_output=True), 1)
    yield Row("Six agents, 57 people, three folds", took, 300, "s", "five minutes", at_most=1)
