"""Differential expression for RNA-seq counts. The Python API is `deseq_mc.api`."""

__version__ = "0.3.0"
