"""The steps `test-pairwise` and `test-multi`, and their methods."""
