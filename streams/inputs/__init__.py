"""Recorded tables and live events, made into the fields that stages read."""
