"""Charts that no control changes. Each is described once, and drawn both by `plot` and on the page."""
