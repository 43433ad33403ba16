"""Results folders: choosing and locking one, its record, and writing its files."""
