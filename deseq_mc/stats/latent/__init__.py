"""Hidden factors: variation that the genes share and that no column of the sheet records."""
