"""The CPU time of `test-pairwise` with and without --latent: python -m benchmarks.latent GENES SAMPLES."""

import logging
import sys
import time

import numpy as np
import pandas as pd

from deseq_mc import api

FACTORS = 5


def counts_with_factors(genes, samples):
    generator = np.random.default_rng(0)
    loadings, levels = generator.normal(0, 0.12, (FACTORS, genes)), generator.normal(4, 2, genes)
    columns = {}
    for sample in range(samples):
        means = np.exp(levels + generator.normal(size=FACTORS) @ loadings)
        columns[f"s{sample}"] = generator.poisson(means * generator.gamma(30, 1 / 30, genes))
    return pd.DataFrame(columns, [f"g{gene}" for gene in range(genes)])


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    genes, samples = map(int, sys.argv[1:])
    counts, conditions = counts_with_factors(genes, samples), ["A", "B"] * (samples // 2)
    api.test_pairwise(counts.iloc[:500, :6], conditions=conditions[:6], latent=True)  # pays for the imports
    for latent in (False, True):
        start = time.process_time()
        api.test_pairwise(counts, conditions=conditions, latent=latent)
        print(f"{genes} × {samples}, latent={latent}: {time.process_time() - start:.2f} s")
