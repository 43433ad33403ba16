"""What `scenarios.deep` needs: its agents, a run's journal and checkpoints, and its report."""
