"""Models of how people explore, and the experiment on optimism."""
