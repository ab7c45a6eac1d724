"""Bytes to a grid of cells, and back."""
