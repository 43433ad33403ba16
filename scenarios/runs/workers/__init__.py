"""Where a batch of runs is made: in this process, in others on this machine, or on a cluster."""
