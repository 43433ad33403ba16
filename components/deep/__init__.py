"""Curiosity signals and learners for images and vectors. Only this package imports torch.

By default, the runs of a loop are parallel environments that train one shared network. With
`Environments(count)` among the stages, each run has its own learner and that many environments.
"""

try:
    from components.deep.checkpoints import checkpointed
    from components.deep.disagreement import Disagreement
    from components.deep.dqn import DoubleDQN
    from components.deep.environments import deep_gym
    from components.deep.forward_model import ForwardModel
    from components.deep.icm import ICM
    from components.deep.observations import from_observations
    from components.deep.ppo import A2C, PPO
    from components.deep.pseudo_count import PseudoCount
    from components.deep.rnd import RND
    from components.deep.wrapper import CuriosityBonus
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f'Deep curiosity needs {error.name}: pip install "curiosity-streams[deep]"', name=error.name
    ) from None

__all__ = [
    "A2C",
    "ICM",
    "PPO",
    "RND",
    "CuriosityBonus",
    "Disagreement",
    "DoubleDQN",
    "ForwardModel",
    "PseudoCount",
    "checkpointed",
    "deep_gym",
    "from_observations",
]
