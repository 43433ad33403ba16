"""Planning: from a list of operators to a checked graph, with a place in memory for each field."""
