"""Turns an error into one line that points to the user's own code or setting."""

import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from scenarios.command import PACKAGES, STANDARD_LIBRARY, UsageError

Made = TypeVar("Made")


@contextmanager
def users_code() -> Iterator[None]:
    """Turn an exception into a message that names the user's own line at which it arose."""
    try:
        yield
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        root = Path(__file__).parents[2]
        libraries = [STANDARD_LIBRARY, *(root / package for package in PACKAGES)]
        libraries += [Path(sysconfig.get_path(name)) for name in ("purelib", "platlib")]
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


def blaming(
    make: Callable[[dict[str, Any]], Made], settings: Mapping[str, Any], usual: Mapping[str, Any]
) -> Made:
    """Return ``make(settings)``. If that raises, name the settings that caused the error.

    The error itself names a stage's parameter, which is seldom what the user called the setting. So
    each changed setting is put back to its ``usual`` value in turn, and is blamed if the error then
    changes or goes away.
    """
    from streams import SettingError  # a command's --help does not wait for NumPy

    def attempt(changes: Mapping[str, Any]) -> Made:
        with users_code():
            return make({**settings, **changes})

    def complaint(name: str) -> str:
        try:
            attempt({name: usual[name]})
        except UsageError as error:
            return str(error)
        return ""

    try:
        return attempt({})
    except UsageError as error:
        message = str(error)
        changed = [name for name, value in settings.items() if value != usual.get(name, value)]
        causes = {name: settings[name] for name in changed if complaint(name) != message}
        refusal = error.__cause__
        for name, value in causes.items():
            if isinstance(refusal, SettingError) and refusal.value == value:
                raise UsageError(f"{name} {refusal.complaint}") from error
        if not causes:
            raise
        named = ", ".join(f"{name}={value}" for name, value in causes.items())
        raise UsageError(f"with {named}: {message}") from error
