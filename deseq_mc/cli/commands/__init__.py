"""The commands. Each converts its options and calls a step, which it imports only when it runs."""
