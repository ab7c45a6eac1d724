"""A grid to the model: one module for each kind of file."""
