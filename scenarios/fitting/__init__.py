"""Agents fitted to recorded choices: a third use of `scenarios.runs`. See docs/fitting.md.

- `trials` tidies a recording, and `definition` declares an agent. A `model` is the two together.
- `scoring` gives its log-likelihoods, `search` their maxima, and `uncertainty` the errors.
- `simulating` lets it choose for itself. A `recipe` makes these the runner's runs.
- `running` goes from start to finish, and writes the `results` and the `report`.
"""

from scenarios.fitting.definition import Agent, Free
from scenarios.fitting.results import Fits
from scenarios.fitting.running import fit_agents
from scenarios.fitting.scoring import log_likelihoods
from scenarios.fitting.trials import Trials, read_trials

__all__ = ["Agent", "Fits", "Free", "Trials", "fit_agents", "log_likelihoods", "read_trials"]
