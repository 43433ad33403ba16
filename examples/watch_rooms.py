"""An agent that seeks novelty in four rooms: python -m scenarios.watch examples/watch_rooms.py"""

from components import CountModel, EpsilonGreedy, FourRooms, Novelty, WatkinsQ
from sinks import Coverage
from streams import closed_loop

loop = closed_loop(
    FourRooms(room=7),
    CountModel(),
    Novelty(form="inverse"),
    WatkinsQ(alpha=0.5, gamma=0.9, optimism=5),
    EpsilonGreedy(epsilon=0.1),
    Coverage(),
    runs=48,
)
