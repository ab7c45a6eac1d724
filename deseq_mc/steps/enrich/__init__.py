"""The `enrich` step."""
