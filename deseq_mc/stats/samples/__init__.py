"""Statistics of whole samples: their depths, scales and likeness."""
