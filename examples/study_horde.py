"""Screen a horde's parameters: python -m scenarios.screen examples/study_horde.py"""

from scenarios.catalog.horde.robot import curious_robot
from scenarios.study import BoxBehnken, Linear, Log, Study
from streams import Stage, memory, reads, writes

LOADED_AT, WINDOW = 5000, 300


class Contrast(Stage):
    """The surprise just after the robot is loaded, divided by the surprise just before."""

    curiosity: float = reads()
    contrast: float = writes()
    before: float = memory()

    def step(self) -> None:
        if self.t >= LOADED_AT:
            self.contrast += self.curiosity / self.before
        elif self.t >= LOADED_AT - WINDOW:
            self.before += self.curiosity


def robot(alpha, lambda_, beta_0):
    stages = curious_robot(loaded_at=LOADED_AT, alpha=alpha, lambda_=lambda_, beta_0=beta_0)
    return [*stages, Contrast()]


study = Study(
    graph=robot,
    factors=[Log("alpha", 0.01, 0.05), Linear("lambda_", 0, 0.6), Log("beta_0", 0.005, 0.05)],
    design=BoxBehnken(),
    replicates=10,
    steps=LOADED_AT + WINDOW,
    responses=["contrast"],
    title="Which settings make a change stand out?",
)

if __name__ == "__main__":
    print(study.run())
