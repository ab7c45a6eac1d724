"""The default sampler: importance sampling of the extreme splits, bar by bar."""
