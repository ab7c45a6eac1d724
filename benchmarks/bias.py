"""The time and memory of `run` with and without --bias: python -m benchmarks.bias GENES SAMPLES."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import timed

RUN = "deseq-mc run counts.parquet -s samples.csv -q -o results"


def write_experiment(folder, genes, samples):
    rng = np.random.default_rng(0)
    levels, (gc, length) = rng.normal(3, 2.5, genes), rng.normal(size=(2, genes))
    columns = {"gene": [f"g{gene}" for gene in range(genes)]}
    facts = pd.DataFrame(columns | {"gc": 0.48 + 0.06 * gc, "length": np.rint(2000 * np.exp(0.7 * length))})
    for sample in range(samples):
        means = np.exp(levels + rng.normal(0, 0.1) * gc + rng.normal(0, 0.1) * length)
        columns[f"s{sample}"] = rng.poisson(means * rng.gamma(20, 1 / 20, genes)).astype(np.int32)
    pd.DataFrame(columns).to_parquet(folder / "counts.parquet")
    facts.round(4).to_csv(folder / "genes.csv", index=False)
    sheet = pd.DataFrame({"sample": list(columns)[1:], "condition": np.resize(["A", "B"], samples)})
    sheet.to_csv(folder / "samples.csv", index=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_experiment(Path(name), *map(int, sys.argv[1:]))
        for options in ("", "--table genes.csv --bias gc --bias length"):
            timing = timed(f"{RUN} {options}", Path(name))
            print(f"{options or 'plain'}: {timing.seconds:.2f} s, {timing.peak_mib:,} MiB")
