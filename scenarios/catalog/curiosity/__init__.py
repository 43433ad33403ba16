"""What the commands on curiosity share: one agent with a choice of signal, and its worlds."""
