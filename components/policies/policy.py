"""What all policies share."""

from streams import Random, Stage, Table, part, reads, writes


class Policy(Stage):
    """Chooses `next_action` for `next_state`: at each step, and before an episode's first."""

    next_state: int = reads()
    next_action: int = writes()
    random: Random = part()

    def reset(self) -> None:
        self.step()


def any_at_least(floor: float, scores: Table, random: Random) -> int:
    """One of the actions that score at least `floor`, all equally likely."""
    eligible = 0
    for action in range(len(scores)):
        eligible += scores[action] >= floor
    rank = random.integer(eligible)
    # Counting, where a search would stop early, lets all runs take the same path.
    chosen, passed = 0, 0
    for action in range(len(scores) - 1):
        passed += scores[action] >= floor
        chosen += passed <= rank
    return chosen
