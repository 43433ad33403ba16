"""From a running loop to a file, and from a file or an earlier run to a loop's first state."""
