"""Random numbers and mathematical functions, written so that runs share vector instructions."""
