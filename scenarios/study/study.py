"""The class `Study`, which users define and run."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from scenarios.runs.workspace import Options
from scenarios.study.definition import StudyDefinition, require_known

if TYPE_CHECKING:
    from scenarios.study.results import StudyResults


@dataclass(frozen=True, kw_only=True)
class Study(StudyDefinition):
    """A designed experiment on an agent. Give either ``graph`` or ``function``.

    ``graph(**settings)`` returns the stages of a closed loop for a batch of runs. Each continuous
    factor arrives as an array with a value for each run, and any other factor as a single value. A
    response is a field of the final step, or a function of that step.

    ``function(settings, seed)`` makes one run, and returns a dict of the responses.
    """

    def run(
        self,
        out: Path | str | None = None,
        *,
        response: str | None = None,
        search: bool = False,
        report: bool = True,
        workers: int | None = None,
        scheduler: str | None = None,
        command: str = "",
        fresh: bool = False,
        unchecked: bool = False,
    ) -> StudyResults:
        """Make the runs, analyse them, and write the results to ``out`` or under ``results/``.

        If ``out`` already holds runs, a sample of them is made again, and they are reused if the
        sample agrees. ``fresh`` reuses none of them, and ``unchecked`` skips the sample.

        ``response`` is the response that the report leads with and that a search optimises. By
        default it is ``return``, or else the first. ``command`` is shown in the report as the way
        to repeat the study.
        """
        self._stop_if_only_read()
        from scenarios.study.results import run_study

        names = list(self.responses)
        response = response or ("return" if "return" in names else names[0])
        require_known("response", [response], names)
        options = Options(out, report, workers, scheduler, command, fresh, unchecked)
        return run_study(self, response, search, options)
