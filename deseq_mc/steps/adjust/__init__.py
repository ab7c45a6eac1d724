"""The `adjust` step."""
