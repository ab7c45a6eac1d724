"""From p-values to adjusted p-values."""
