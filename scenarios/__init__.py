"""Commands and studies. `python -m scenarios` lists the commands."""

import sys
from importlib.util import find_spec
from pathlib import Path

_ROOT = Path(__file__).parent.parent


def require_own_packages() -> None:
    """Refuses to go on if a user's file or folder has the name of one of our other packages."""
    for name in ("streams", "components", "sinks"):
        found = find_spec(name)
        if found and found.origin and Path(found.origin).parent.parent != _ROOT:
            own = Path(found.origin).parent if found.submodule_search_locations else found.origin
            raise ImportError(
                f"{own} hides the package {name!r} of curiosity-streams, as Python finds it first. "
                "Rename it, or work in another folder."
            )


try:
    require_own_packages()
except ImportError as clash:
    if sys.argv[:1] != ["-m"]:
        raise
    print(f"error: {clash}", file=sys.stderr)
    raise SystemExit(2) from None
