"""What the commands draw on: their named domains and agents, and published figures."""
