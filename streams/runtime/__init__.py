"""Running: from a planned graph and its compiled code to events and logs."""
