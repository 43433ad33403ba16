"""Many predictions that are learned at once, from one stream of experience."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from components.features.encoder import Given
from components.features.many_weights import ManyCorrections, ManyWeights, many_weights
from components.features.representation import Features, LinearRule, features_for
from components.predictors.gvf import FOLLOWED, GVF, ROLES, Questions
from streams import GraphError, Neighbours, Table, memory, option, parameter, reads, writes


class Horde(LinearRule):
    """Learns the answer to each of many `GVF`s, by TD(λ), or off-policy by GTD(λ).

        δ = c + γ' w · x' - w · x;  z ← ρ (γλ z + x);  w ← w + α δ z
        off-policy, also  w ← w - α γ' (1 - λ) (z · h) x';  h ← h + β (δ z - (h · x) x)

    Sutton et al., 2011. c is a GVF's cumulant, γ' its continuation, and γ that of the step before.
    ρ is its target policy's chance of the action, divided by the field `probability`, which is the
    chance under the policy followed. The outputs have a cell for each prediction: `prediction` is
    w · x, and `td_error` is ρ δ, which is 0 on average once the prediction is right.
    """

    gvfs: Given = option(Given(("gvfs",), ([],)))
    alpha: float = parameter(0.1, above=0, high=1)
    """Left at its default, it is divided by the number of features that can be active at once."""
    beta: float = parameter(0.01, low=0, high=1)
    """The step size of h. Left at its default, it is divided in the same way."""
    lambda_: float = parameter(0.9, low=0, high=1)
    """With a target policy it is 0 by default, because a long trace multiplies many ratios ρ."""
    count: int = option(1)
    is_off_policy: bool = option(False)
    state: int = reads()
    next_state: int = reads()
    terminated: bool = reads(default=False)
    probability: float = reads()
    prediction: Table = writes("count")
    td_error: Table = writes("count")
    gamma: Table = memory("count")
    """The continuation of the step before."""

    # `among` declares these. `Questions` explains the last five.
    weights: ManyWeights
    corrections: ManyCorrections
    sense: Any
    signals: Table
    cumulants: Table[int]
    continuations: Table[int]
    targets: Table[int]

    def __init__(self, *gvfs: GVF | Iterable[GVF], **settings: Any) -> None:
        listed = [each for g in gvfs for each in (g if isinstance(g, Iterable) else [g])]
        if not listed or not all(isinstance(each, GVF) for each in listed):
            raise GraphError('A Horde takes GVFs, as in Horde(GVF("reward", continuation=0.9)).')
        is_off_policy = any(each.policy is not None for each in listed)
        if is_off_policy:
            settings.setdefault("lambda_", 0.0)
        super().__init__(gvfs=Given(("gvfs",), (listed,)), is_off_policy=is_off_policy, **settings)
        self._unset = {n: getattr(self, n) for n in ("alpha", "beta") if n not in settings}

    def __repr__(self) -> str:
        return super().__repr__().replace("gvfs=gvfs=", "gvfs=")

    def with_features(self, features: Features) -> Self:
        kept = {n: value for n, value in self._unset.items() if getattr(self, n) is value}
        divided = {name: value / features.length for name, value in kept.items()}
        return super().with_features(features).changed(**divided)

    def among(self, neighbours: Neighbours) -> Self:
        questions = Questions(self.gvfs.values[0], self.name, neighbours)
        features = features_for(self, neighbours)
        # Predictions with one continuation and one target policy have the same trace.
        groups = np.unique(questions.cells[:, 1:], axis=0, return_inverse=True)[1].ravel()
        members = questions.members() | {"weights": many_weights(ManyWeights, features, groups)}
        if self.is_off_policy:
            members["corrections"] = many_weights(ManyCorrections, features, groups)
        else:
            members |= {"correct": _nothing, "probability": 1.0}
        stage = (self.with_features(features) if features else self).redeclared(**members)
        return stage.changed(count=len(groups), **dict(zip(ROLES, questions.cells.T, strict=True)))

    def reset(self) -> None:
        self.gamma.fill(0.0)  # which clears the traces at the next step

    def step(self) -> None:
        w, x, next_x = self.weights, self.state, self.next_state
        cumulant, gamma, ratio = self.ask()
        decay = ratio * self.gamma * self.lambda_
        w.fade(decay)
        self.prediction = w.visit(x, ratio)  # z ← z + ρ x, and gives w · x
        delta = cumulant + gamma * w[next_x] - self.prediction
        w.follow_trace(self.alpha * delta)
        self.correct(delta, gamma, ratio, decay)
        self.td_error = ratio * delta
        self.gamma = gamma

    def correct(self, delta: Any, gamma: Any, ratio: Any, decay: Any) -> None:
        """What GTD(λ) adds to TD(λ). A prediction about the policy followed keeps h at 0."""
        w, h, x, next_x = self.weights, self.corrections, self.state, self.next_state
        h.fade(decay)
        expected = h.visit(x, ratio)
        w.add(next_x, -self.alpha * gamma * (1 - self.lambda_) * h.along_trace)
        h.add(x, -self.beta * expected)
        h.follow_trace(self.beta * delta * (self.targets != FOLLOWED))

    def ask(self) -> tuple[Any, Any, Any]:
        """Each prediction's c, γ' and ρ at this step."""
        self.sense()
        self.signals[FOLLOWED] = self.probability
        gamma, chance = self.signals[self.continuations], self.signals[self.targets]
        if not 0 < self.probability <= 1:
            raise ValueError("The probability of the action taken must be above 0, and at most 1.")
        if ((gamma < 0) | (gamma > 1) | (chance < 0) | (chance > 1)).any():
            raise ValueError("A continuation or a target policy's chance is not from 0 to 1.")
        return (
            self.signals[self.cumulants],
            gamma * (not self.terminated),
            chance / self.probability,
        )


def _nothing(self: Horde, delta: Any, gamma: Any, ratio: Any, decay: Any) -> None:
    """TD(λ) needs no correction."""
