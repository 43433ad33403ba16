"""Takes a step for each event of a source."""

import numpy as np

from streams.graph.episodes import EPISODE, LENGTH, during_step
from streams.runtime.simulation import Simulation
from streams.step import Step


class Following(Simulation):
    """A simulation of the stages that are piped after a source."""

    def follow(self, upstream: Step) -> None:
        """Takes one step on an event from outside."""
        before = self.fields.upstream
        if self._can_end and self.t and before and upstream.t <= before.t:  # it has started again
            self.state.write(LENGTH, np.zeros(len(self.batch.run), int))
            self._note_new_runs()
        self.fields.upstream = upstream
        if self._steering:
            self._steering.apply(self.t, self.t)
        if self._starting is not None:
            # As in a loop, `reset` finds the episode's first `x` in `next_x`, and not its outcome.
            for name in self.fields.inputs:
                now = name.removeprefix("next_")
                if now != name and now in upstream and upstream[now].dtype == upstream[name].dtype:
                    self.fields.assign(name, upstream[now])
                elif name == EPISODE:
                    self.fields.assign(name, during_step(upstream, name))
            self._begin_episodes()
        self.fields.take_inputs()
        self.advance(self.t + 1)
        if self._can_end:
            self._take_endings(upstream)

    def _take_endings(self, upstream: Step) -> None:
        """A run that has ended in the source ends here too, once its last values are taken."""
        own = self.state.snapshot().read(LENGTH)
        theirs = upstream._lengths()
        if theirs is not None:
            is_earlier = (own > 0) & (own < self.t)
            self.state.write(LENGTH, np.where(is_earlier | (theirs == 0), own, theirs))
        self._note_endings()
