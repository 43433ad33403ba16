"""Hypothesis is seeded and keeps no state, and parallel tests do not fight over the cores."""

import gc
import os
import signal

from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "agg")  # on Windows and macOS, pyplot would make windows
# A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The imported libraries hold no garbage, and each collection would go through them again."""
    gc.freeze()
