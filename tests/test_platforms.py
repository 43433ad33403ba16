"""What differs on Windows and macOS, and can be imitated on any system."""

import os
import subprocess
import sys

HOMEBREW = """
import sys
sys.base_prefix = "another path to the same folder"
import math, random
from scenarios.runs.users_code import is_users
from streams.compiler.origins import is_library
print(is_users(random), is_library("random"), is_library("math"))
"""


def test_pythons_modules_are_not_taken_for_the_users_under_homebrew():
    printed = subprocess.check_output([sys.executable, "-c", HOMEBREW], text=True)
    assert printed.split() == ["False", "True", "True"]


def test_the_commands_are_listed_in_a_pipe_that_has_no_greek():
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([sys.executable, "-m", "scenarios"], env=windows)
    assert rb"\u03b2/\u221an" in printed
