"""Simulated tables whose normalisation is hard: ATAC peaks, small RNA, screens, sums of cells, and GC bias.

`python -m verification.assays FOLDER` writes the small ones that docs/normalization.md uses.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


class Assay(NamedTuple):
    counts: pd.DataFrame  # genes × samples
    samples: pd.DataFrame
    changed: np.ndarray
    genes: pd.DataFrame | None = None  # their length and GC content


def _assay(rng, means, dispersion, changed, groups=("control", "treated"), genes=None, **columns):
    """Draw counts around `means`, genes × samples, whose second half is the second group."""
    size = means.shape[1] // 2
    names = [f"{group}{number + 1}" for group in groups for number in range(size)]
    counts = rng.poisson(means * rng.gamma(1 / dispersion, dispersion, means.shape))
    ids = pd.Index([f"g{row}" for row in range(len(means))], name="gene")
    sheet = pd.DataFrame({"sample": names, "condition": np.repeat(groups, size), **columns})
    return Assay(
        pd.DataFrame(counts, ids, names), sheet, changed, None if genes is None else genes.set_axis(ids)
    )


def _changes(rng, genes, size, share, fold=2.8, up=0.5):
    """Return which genes change, and their folds in each sample."""
    changed = rng.permutation(genes) < share * genes
    folds = np.where(changed, np.where(rng.random(genes) < up, fold, 1 / fold), 1)
    return changed, folds[:, None] ** np.repeat([0, 1], size)


def peaks(seed, genes=3000, flattening=0.35):
    """ATAC-seq in which the treated libraries have more background, so strong peaks stand out less."""
    rng = np.random.default_rng([seed, 1])
    changed, folds = _changes(rng, genes, 3, 0.05)
    powers = 1 - flattening * np.repeat([0, 1], 3) + rng.normal(0, 0.02, 6)
    return _assay(rng, 100 * rng.lognormal(0, 1, (genes, 1)) ** powers * folds, 0.02, changed)


def small_rna(seed, size=6, real=300, background=1100):
    """Some real miRNAs, of which few change, over rows of background that is higher in the second group."""
    rng = np.random.default_rng([seed, 2])
    changed, folds = _changes(rng, real, size, 0.05, fold=4)
    noise = rng.lognormal(-0.7, 1, (background, 1)) * np.repeat([1, 2], size)
    means = np.vstack([rng.lognormal(6, 1.8, (real, 1)) * folds, noise]) * rng.lognormal(0, 0.3, 2 * size)
    return _assay(rng, means, 0.1, np.append(changed, np.zeros(background, dtype=bool)))


def screen(seed, guides=3000, lost=0.5):
    """A drug screen in which each treated sample loses guides at random. The last tenth are controls."""
    rng = np.random.default_rng([seed, 3])
    changed = np.arange(guides) < guides // 50
    means = rng.lognormal(6, 0.6, (guides, 1)) * np.ones(6)
    means[~changed, 3:] *= rng.random((guides - changed.sum(), 3)) > lost
    means[changed, 3:] *= rng.lognormal(4, 0.5, (changed.sum(), 1))
    return _assay(rng, means / means.mean(axis=0) * 400, 0.02, changed)


def few_cells(seed, genes=2000):
    """Sums of hundreds of cells against sums of a dozen. Cells vary, so small sums vary more."""
    rng = np.random.default_rng([seed, 4])
    changed, folds = _changes(rng, genes, 6, 0.1)
    cells = np.append(rng.integers(350, 900, 6), rng.integers(10, 22, 6))
    means = rng.lognormal(-1.1, 1.5, (genes, 1)) * folds * cells
    return _assay(rng, means, 0.025 + 2 / cells, changed, n_cells=cells)


def cell_types(seed, rate=0.06, lost=0.1, genes=1500, donors=4, own=0.002, shared=False):
    """Three cell types of each donor. The sick keep only the share `lost` of their erythrocytes.

    A `rate` of the reads is ambient, and a type has `own` times as much of another's markers. Genes change in
    T cells alone, or with `shared` in every type, markers included.
    """
    rng = np.random.default_rng([seed, 5])
    types, sick = ["T", "Mono", "Ery"], np.repeat([False, True], donors)
    marker_of = np.where(np.arange(genes) < 150, np.arange(genes) % 3, -1)
    changed, folds = _changes(rng, genes, donors, 0.05)
    cells = np.rint([400, 250, 350] * rng.lognormal(0, 0.15, (2 * donors, 3)))
    cells[sick, 2] = np.rint(cells[sick, 2] * lost)
    base, profiles = rng.lognormal(0, 1.2, genes), []
    for code in range(3):
        levels = (
            base
            * rng.lognormal(0, 0.4, genes)
            * np.select([marker_of < 0, marker_of == code], [1, 15], 15 * own)
        )
        levels = levels[:, None] * rng.gamma(40, 1 / 40, folds.shape) * (folds if shared or code == 0 else 1)
        profiles.append(levels / levels.sum(axis=0))
    soup = sum(each * cells[:, code] for code, each in enumerate(profiles)) / cells.sum(axis=1)
    means = [((1 - rate) * each + rate * soup) * cells[:, code] * 2000 for code, each in enumerate(profiles)]
    sheet = pd.DataFrame(
        {
            "sample": f"d{donor}_{kind}",
            "donor": f"d{donor}",
            "cell_type": kind,
            "n_cells": int(cells[donor, code]),
        }
        | {"condition": "sick" if sick[donor] else "healthy"}
        for code, kind in enumerate(types)
        for donor in range(2 * donors)
    )
    ids = pd.Index([f"g{row}" for row in range(genes)], name="gene")
    return Assay(pd.DataFrame(rng.poisson(np.hstack(means)), ids, list(sheet["sample"])), sheet, changed)


def biased(seed, genes=2000, size=4, bias=0.15, share=0.1, fold=2.0, up=0.5):
    """RNA-seq in which each library has its own bias along GC content and length."""
    rng = np.random.default_rng([seed, 6])
    changed, folds = _changes(rng, genes, size, share, fold, up)
    gc, length = rng.normal(0, 1, (2, genes))
    curves = np.column_stack([gc, (gc**2 - 1) / 3, length]) @ rng.normal(0, bias, (3, 2 * size))
    facts = pd.DataFrame(
        {"length": np.rint(2000 * np.exp(0.7 * length)).astype(int), "gc": (0.48 + 0.06 * gc).round(3)}
    )
    return _assay(rng, rng.lognormal(5, 1.2, (genes, 1)) * folds * np.exp(curves), 0.02, changed, genes=facts)


def write_examples(folder):
    examples = {
        "rna": biased(0, genes=800, size=3),
        "atac": peaks(0, genes=800),
        "mirna": small_rna(0, size=3, real=200, background=600),
        "screen": screen(0, guides=1000),
        "cells": cell_types(0, genes=600, donors=3),
    }
    folder.mkdir(exist_ok=True)
    for name, assay in examples.items():
        assay.counts.to_csv(folder / f"{name}.tsv.gz", sep="\t", compression={"method": "gzip", "mtime": 0})
    examples["rna"].genes.to_csv(folder / "genes.tsv", sep="\t")
    examples["rna"].samples.to_csv(folder / "samples.tsv", sep="\t", index=False)
    examples["cells"].samples.to_csv(folder / "cell-samples.tsv", sep="\t", index=False)
    (folder / "controls.txt").write_text("\n".join(examples["screen"].counts.index[-100:]) + "\n")


if __name__ == "__main__":
    write_examples(Path(sys.argv[1]))
