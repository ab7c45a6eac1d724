"""Attach the sample sheet to the counts, and audit the design."""
