"""The experiments of `scenarios.horde`: a simulated robot, and a user's log of sensors."""
