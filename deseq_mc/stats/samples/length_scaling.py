"""Counts from transcript abundances: `lengthScaledTPM` of Soneson, Love and Robinson (2015).

A gene's TPM is multiplied by one length for all samples, so a switch to a longer isoform, which draws more
reads, is no change in expression. Matrices are samples × features.
"""

import numpy as np
from numpy.typing import NDArray

from deseq_mc.arrays import Floats


def sum_by_gene(values: Floats, genes: NDArray[np.integer]) -> Floats:
    """Add up the values of each gene's transcripts."""
    return np.stack([np.bincount(genes, sample) for sample in values])


def gene_lengths(tpm: Floats, lengths: Floats, genes: NDArray[np.integer]) -> Floats:
    """Weigh the transcripts' lengths by abundance. A sample without the gene gets the others' mean."""
    abundance, weighted = sum_by_gene(tpm, genes), sum_by_gene(tpm * lengths, genes)
    known = weighted > 0
    length = np.divide(weighted, abundance, out=np.ones_like(weighted), where=known)
    typical = np.exp(np.log(length).sum(axis=0) / np.maximum(known.sum(axis=0), 1))
    return np.where(known, length, typical)


def length_scaled_counts(counts: Floats, tpm: Floats, lengths: Floats) -> Floats:
    """Turn TPM into counts by each gene's mean length. Each sample keeps its number of reads."""
    scaled = tpm * lengths.mean(axis=0)
    totals = scaled.sum(axis=1)
    return scaled * (counts.sum(axis=1) / np.where(totals > 0, totals, 1))[:, None]
