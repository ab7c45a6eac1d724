"""The options of each step. See `deseq_mc.options`."""
