"""Many predictions that are learned at once, from one stream of experience."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from components.features.encoder import Given
from components.features.many_weights import ManyCorrections, ManyWeights, many_weights
from components.features.representation import LinearRule, features_for
from components.predictors.gvf import GVF, Questions
from streams import GraphError, Neighbours, Table, memory, option, parameter, part, reads, writes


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
    beta: float = parameter(0.001, low=0, high=1)
    lambda_: float = parameter(0.9, low=0, high=1)
    count: int = option(1)
    is_off_policy: bool = option(False)
    state: int = reads()
    next_state: int = reads()
    terminated: bool = reads(default=False)
    probability: float = reads()
    prediction: Table = writes("count")
    td_error: Table = writes("count")
    weights: ManyWeights = part()
    corrections: ManyCorrections = part()
    cumulant: Table = memory("count")
    gamma: Table = memory("count")
    ratio: Table = memory("count", initial=1.0)
    decay: Table = memory("count")
    next_prediction: Table = memory("count")
    delta: Table = memory("count")
    change: Table = memory("count")

    # `among` adds these: see `Questions`.
    signals: Table
    cells: np.ndarray
    sense: Any

    def __init__(self, *gvfs: GVF | Iterable[GVF], **settings: Any) -> None:
        listed = [each for g in gvfs for each in (g if isinstance(g, Iterable) else [g])]
        if not listed or not all(isinstance(each, GVF) for each in listed):
            raise GraphError('A Horde takes GVFs, as in Horde(GVF("reward", continuation=0.9)).')
        is_off_policy = any(each.policy is not None for each in listed)
        super().__init__(gvfs=Given(("gvfs",), (listed,)), is_off_policy=is_off_policy, **settings)

    def among(self, neighbours: Neighbours) -> Self:
        questions = Questions(self.gvfs.values[0], self.name, neighbours)
        features = features_for(self, neighbours)
        # Predictions with one continuation and one target policy have the same trace.
        groups = np.unique(questions.cells[:, 1:], axis=0, return_inverse=True)[1].ravel()
        stage = (self.with_features(features) if features else self).redeclared(
            **questions.members(),
            cells=questions.cells,
            weights=(many_weights(ManyWeights, features, groups), part()),
        )
        if self.is_off_policy:
            corrections = many_weights(ManyCorrections, features, groups), part()
            stage = stage.redeclared(corrections=corrections)
        else:
            stage = stage.redeclared(corrections=None, correct=lambda self: None, probability=1.0)
        return stage.changed(count=len(groups))

    def reset(self) -> None:
        self.gamma.fill(0.0)  # which clears the traces at the next step

    def step(self) -> None:
        w, x, next_x = self.weights, self.state, self.next_state
        self.ask()
        w.evaluate(next_x, self.next_prediction)
        w.evaluate(x, self.prediction)
        for k in range(self.count):
            target = self.cumulant[k] + self.gamma[k] * self.next_prediction[k]
            self.delta[k] = target - self.prediction[k]
            self.td_error[k] = self.ratio[k] * self.delta[k]
        w.fade(self.decay)
        w.accumulate(x, self.ratio)
        w.follow_trace(self.alpha, self.delta)
        self.correct()

    def correct(self) -> None:
        """What GTD(λ) adds to TD(λ). Predictions about the policy followed keep h at 0."""
        w, h, x, next_x = self.weights, self.corrections, self.state, self.next_state
        h.look(x)
        h.fade(self.decay)
        h.accumulate(x, self.ratio)
        for k in range(self.count):
            self.change[k] = -self.alpha * self.gamma[k] * (1 - self.lambda_) * h.along_trace[k]
        w.add(next_x, self.change)
        for k in range(self.count):
            self.change[k] = -self.beta * h.values[k]
        h.add(x, self.change)
        for k in range(self.count):
            self.change[k] = self.delta[k] if self.cells[k, 2] >= 0 else 0.0
        h.follow_trace(self.beta, self.change)

    def ask(self) -> None:
        """Works out each prediction's c, ρ and γ', and the decay ργλ of its trace."""
        self.sense()
        if not 0 < self.probability <= 1:
            raise ValueError("The probability of the action taken must be above 0, and at most 1.")
        for k in range(self.count):
            gamma, target = self.signals[self.cells[k, 1]], self.cells[k, 2]
            chance = self.signals[target] if target >= 0 else self.probability
            if not (0 <= gamma <= 1 and 0 <= chance <= 1):
                raise ValueError("A continuation or a target's chance is not from 0 to 1.")
            self.cumulant[k] = self.signals[self.cells[k, 0]]
            self.ratio[k] = chance / self.probability
            self.decay[k] = self.ratio[k] * self.gamma[k] * self.lambda_
            self.gamma[k] = 0.0 if self.terminated else gamma
