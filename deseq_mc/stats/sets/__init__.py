"""Tests of gene sets. `members` is always a sparse matrix of ones, sets × genes."""
