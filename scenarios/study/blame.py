"""Errors in a user's code, told in one line."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scenarios.command import PACKAGES, UsageError


@contextmanager
def users_code() -> Iterator[None]:
    """Turn an exception into a message that names the user's own line at which it arose."""
    try:
        yield
    except (Exception, SystemExit) as error:
        root = Path(__file__).parents[2]
        libraries = [root / package for package in PACKAGES]
        libraries += [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
        places = [
            f"{frame.filename}, line {frame.lineno}: "
            for frame in traceback.extract_tb(error.__traceback__)
            if not frame.filename.startswith(("<string>", "<frozen"))
            and not any(map(Path(frame.filename).is_relative_to, libraries))
        ]
        kind = (
            "" if type(error).__module__.split(".")[0] in PACKAGES else f"{type(error).__name__}: "
        )
        raise UsageError(f"{''.join(places[-1:])}{kind}{error}") from error
