"""Curiosity signals and learners for images and vectors. Only this package imports torch.

The runs of a batch are parallel environments, which share one network.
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
