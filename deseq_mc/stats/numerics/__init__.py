"""General numerical tools."""
