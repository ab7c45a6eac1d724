"""Time `pseudobulk` against anndata and SciPy: python -m benchmarks.single_cells FOLDER."""

import os
import shlex
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.timing import time_once

CELLS, GENES, GENES_A_CELL, DONORS, TYPES = 1_000_000, 30_000, 600, 20, 30
PATTERNS = 3000
OURS = "deseq-mc pseudobulk -q {} --group donor --group cell_type -o sums.tsv"
PEER = """
import sys, anndata, numpy as np, scipy.sparse
data = anndata.read_h5ad(sys.argv[1])
samples = data.obs.groupby(["donor", "cell_type"], observed=True).ngroup().to_numpy()
members = scipy.sparse.csr_matrix((np.ones(len(samples), np.float32), (samples, np.arange(len(samples)))))
(members @ data.X).toarray()
"""


def simulate(folder):
    generator = np.random.default_rng(0)
    shares = np.exp(generator.normal(0, 2, GENES))
    patterns = [generator.choice(GENES, GENES_A_CELL, False, shares / shares.sum()) for _ in range(PATTERNS)]
    indices = np.sort(patterns).astype(np.int32)[generator.integers(PATTERNS, size=CELLS)].ravel()
    values = np.tile(generator.geometric(0.5, len(indices) // 100).astype(np.float32), 100)
    matrix = sparse.csr_matrix((values, indices, np.arange(CELLS + 1) * GENES_A_CELL), (CELLS, GENES))
    labels = {
        "donor": np.sort(generator.integers(DONORS, size=CELLS)),
        "cell_type": generator.integers(TYPES, size=CELLS),
    }
    data = anndata.AnnData(matrix, pd.DataFrame(labels, np.arange(CELLS).astype(str), dtype="category"))
    data.write_h5ad(folder / "plain.h5ad")
    data.write_h5ad(folder / "gzip.h5ad", compression="gzip", compression_opts=1)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "gzip.h5ad").exists():
        # A child's peak memory starts at its parent's, so the timing needs a fresh process.
        simulate(folder)
        sys.exit("The files are made. Run this again to time them.")
    for name in ("plain.h5ad", "gzip.h5ad"):
        peer = shlex.join(["python", "-c", PEER, name])
        for label, command in (("anndata", peer), ("deseq-mc", OURS.format(name))):
            before = os.times()
            timing = time_once(command, folder)
            seconds = sum(os.times()[2:4]) - sum(before[2:4])
            print(f"{name}, {label}: {timing.seconds:.1f} s, {seconds:.1f} of CPU, {timing.peak_mib} MiB")
