"""Single-cell files, read as a stream of entries."""
