"""The spaces of reward functions that `scenarios.reward_search` searches, and that search."""
