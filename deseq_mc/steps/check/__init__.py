"""How far a list of hits can be trusted: the same test, run again on changed data."""
