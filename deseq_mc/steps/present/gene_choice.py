"""Choose the genes that a figure shows or names."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError
from deseq_mc.model.counts import CountTable
from deseq_mc.model.genes import find_genes
from deseq_mc.model.hits import ContrastResults
from deseq_mc.steps.present.contrasts import require_columns
from deseq_mc.steps.present.provenance import gene_rows

log = logging.getLogger(__name__)


def named_rows(table: pa.Table, names: Sequence[str]) -> Integers:
    """By id or symbol, in the order of the names."""
    found = find_genes(table, names)
    if found.unknown:
        raise DataError(f"--gene: {found.complaint}. Give ids or values of gene_name.")
    return found.ordered


def best_rows(table: CountTable, contrasts: Sequence[ContrastResults], by_change: bool = False) -> Integers:
    """The rows of the hits of any contrast, best first; or of all tested genes, largest change first."""
    require_columns(contrasts, "pvalue" if by_change else "padj")
    has_hits = any(contrast.hits.any() for contrast in contrasts)
    if not (has_hits or by_change):
        log.info("No gene is a hit: showing those with the smallest p-values.")
    rows, keys = [], []
    for contrast in contrasts:
        chosen = contrast.ranked(
            contrast.hits if has_hits and not by_change else ~np.isnan(contrast.log10_pvalues)
        )
        rows.append(gene_rows(table, contrast)[chosen])
        keys.append((-np.abs(contrast.changes) if by_change else contrast.log10_pvalues)[chosen])
    ranked = np.concatenate(rows)[np.argsort(np.concatenate(keys), kind="stable")]
    if not len(ranked):
        raise DataError(
            "The results have no gene with a p-value, so there is none to show. Name some with --gene."
        )
    return ranked[np.sort(np.unique(ranked, return_index=True)[1])]
