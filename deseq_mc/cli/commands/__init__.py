"""One module a command: it converts its options and calls a step."""
