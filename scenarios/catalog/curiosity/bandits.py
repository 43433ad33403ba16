"""Two bandits whose arms are signals to predict. The agent is not rewarded by what they pay."""

from components import CuriosityBandit, DrifterDistractor
from scenarios.agent import share
from scenarios.catalog.curiosity.agents import ON_A_BANDIT
from scenarios.comparison import Curve, Domain, Measure
from sinks import ActionCounts, RMSError, TrackingError

_SETTINGS = {"*": ON_A_BANDIT}
# With one state there is no transition to be curious about.
_AGENTS = (
    "none",
    "absolute-error",
    "error-reduction",
    "learning-progress",
    "bayesian-surprise",
    "uncertainty-change",
    "weight-change",
    "ude",
)
_ERROR = Measure("rms_td_error", label="RMS error on the arms pulled", best="low")


def _pulls(name: str, *arms: int) -> Curve:
    return Curve(
        f"share_{name}",
        "counts",
        label=f"share of steps on the {name}",
        per_step=True,
        of=lambda counts: counts[:, :, 0, list(arms)].sum(axis=2),
    )


CURIOSITY_BANDIT = Domain(
    lambda: [CuriosityBandit()],
    "Ady and Pilarski's arms: noise, a slow sine and a constant.",
    steps=20_000,
    runs=100,
    settings=_SETTINGS,
    agents=_AGENTS,
    sinks=lambda: [ActionCounts(), RMSError()],
    measures=[
        Measure("share_random", share(0), label="share of steps on the noise", best="low"),
        Measure("share_periodic", share(1)),
        Measure("share_constant", share(2)),
        _ERROR,
    ],
    curves=[_pulls("noise", 0)],
)
DRIFTER_DISTRACTOR = Domain(
    lambda: [DrifterDistractor()],
    "Two noises, a drifter and a constant. Only the drifter repays lasting attention.",
    steps=20_000,
    runs=100,
    settings=_SETTINGS,
    agents=_AGENTS,
    sinks=lambda: [ActionCounts(), RMSError(), TrackingError()],
    measures=[
        Measure("share_drifter", share(2), label="share of steps on the drifter"),
        Measure("share_distractors", share(0, 1), best="low"),
        Measure("share_constant", share(3)),
        Measure("late_error", "tracking_error", label="late error", best="low", late=0.2),
        _ERROR,
    ],
    curves=[
        _pulls("drifter", 2),
        Curve("tracking_error", label="RMS error of all four predictions", per_step=True),
    ],
)
