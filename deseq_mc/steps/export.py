"""The `export` step: rankings and gene lists for enrichment tools, and the sheets of a workbook."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.counts import CountTable, plain_table
from deseq_mc.model.genes import NO_SYMBOL
from deseq_mc.model.hits import ContrastResults
from deseq_mc.model.names import made_unique
from deseq_mc.model.results import Loss
from deseq_mc.options import require_choice
from deseq_mc.steps.present.contrasts import require_columns, warn_if_filtered

log = logging.getLogger(__name__)

SCORES = ("stat", "pvalue", "lfc", "shrunk")
MOSTLY = 0.95
LISTS = ("hits", "up", "down", "background")


class Ranking(NamedTuple):
    """Unique ids with finite scores, the highest first."""

    ids: list[str]
    scores: list[float]


def ranking(contrast: ContrastResults, rank_by: str | None = None, id_column: str | None = None) -> Ranking:
    """Rank a contrast's genes for GSEA. A positive score means higher in the numerator."""
    if contrast.results.is_of_sets:
        raise DataError("A ranking is of genes, and this table holds gene sets. Use --as xlsx or --as genes.")
    if contrast.is_multi:
        raise DataError(
            f"'{contrast.name}' has no log2FoldChange, and a ranking needs a direction, which a "
            "multi-condition test lacks. Export the results of test-pairwise, or use --as genes."
        )
    require_all_genes(contrast, "A ranking")
    scores, ids = _scores(contrast, rank_by), _ids(contrast, id_column)
    # A gene with no reads on either side, or with no p-value for an outlier, has no place in the order.
    no_reads = (contrast.changes == 0) & (contrast.numbers("pvalue") == 1)
    usable = np.isfinite(scores) & ~np.isnan(contrast.numbers("pvalue")) & ~no_reads
    rows = _one_for_each_id(contrast, ids, usable, id_column)
    if not len(rows):
        raise DataError(f"No gene of '{contrast.name}' has a score and an id, so there is nothing to rank.")
    rows = rows[np.argsort(ids[rows])]  # Not `lexsort`, which crashes on text in NumPy 2.0.
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    log.info(f"{contrast.name}: ranked {len(rows):,} of {len(ids):,} genes.")
    return Ranking(ids[rows].tolist(), scores[rows].tolist())


def gene_lists(
    contrast: ContrastResults, id_column: str | None = None, only: str | None = None
) -> dict[str, list[str]]:
    """List the hits, best first, and their background: the genes with a padj, which could have been hits."""
    require_columns([contrast], "padj")
    sets = {"hits": contrast.hits} | ({} if contrast.results.is_of_sets else {"background": contrast.tested})
    sets |= {"up": contrast.up, "down": contrast.down} if contrast.is_directed else {}
    if only is not None:
        require_choice("--list", only, LISTS)
        if only == "background" and only not in sets:
            raise UsageError("A table of gene sets has no background. Export the results of the genes.")
        if only not in sets:
            raise UsageError(f"The hits of '{contrast.name}' have no direction. Use --list hits.")
        sets = {only: sets[only]}
    if contrast.results.is_of_sets:
        return {name: _carriers(contrast, chosen, id_column) for name, chosen in sets.items()}
    if "background" in sets:
        require_all_genes(contrast, "A background")
    if only != "background" and (ambient := contrast.tally().get("ambient")):
        log.info(f"{contrast.name}: left out {ambient:,} hits whose change ambient RNA explains.")
        sets |= {name: genes & ~contrast.is_ambient for name, genes in sets.items() if name != "background"}
    ids = _ids(contrast, id_column)
    named = _is_named(ids, id_column)
    if only == "hits":
        log.info(
            "An enrichment test needs the tested genes as its background: --list background writes them."
        )
    return {
        name: list(dict.fromkeys(ids[contrast.ranked(genes & named)].tolist()))
        for name, genes in sets.items()
    }


def _carriers(contrast: ContrastResults, chosen: Flags, id_column: str | None) -> list[str]:
    """The genes that carry these sets, those of the best set first."""
    if id_column:
        raise UsageError("The genes of a set have their names from `enrich`. Leave out --id-column.")
    cells = contrast.results.take(contrast.ranked(chosen)).column("genes").to_pylist()
    return list(dict.fromkeys(gene for cell in cells for gene in cell.split(";") if gene))


def sheets(contrasts: Sequence[ContrastResults], counts: CountTable | None = None) -> dict[str, pa.Table]:
    """Make a workbook's tables: each contrast with its most significant genes first, then the counts."""
    tables = [
        o.results.take(o.ranked(np.ones(o.results.table.num_rows, dtype=bool))).table for o in contrasts
    ]
    names = [contrast.name for contrast in contrasts]
    if counts is not None:
        tables.append(plain_table(counts, counts.normalized()))
        names.append("normalised counts" if counts.normalization else "counts")
    return dict(zip(made_unique(names), tables, strict=True))


def require_all_genes(contrast: ContrastResults, product: str) -> None:
    """Refuse results that have lost rows, and warn of those that seem to have."""
    if contrast.loss == Loss.CERTAIN:
        raise DataError(
            f"The results of '{contrast.name}' have lost rows, as when they have been through `filter`. "
            f"{product} needs every tested gene: export the whole table that `adjust` wrote."
        )
    warn_if_filtered([contrast], product)


def _scores(contrast: ContrastResults, rank_by: str | None) -> Floats:
    is_exact = contrast.method is not None and contrast.method.is_exact
    rank_by = rank_by or ("pvalue" if is_exact or not contrast.results.has("lfcSE") else "stat")
    require_choice("--rank-by", rank_by, SCORES)
    require_columns([contrast], "pvalue")
    if rank_by == "stat" and _has_moderated_roots(contrast):
        return contrast.numbers("stat")
    if rank_by == "stat":  # Not the `stat` column, which is flat or unsigned in some tests.
        with np.errstate(divide="ignore", invalid="ignore"):
            return contrast.changes / contrast.results.numbers("lfcSE")
    if rank_by == "pvalue":
        if contrast.test.get("alternative", "greater-abs") != "greater-abs":
            raise UsageError("--rank-by pvalue needs a two-sided test for a change. Use --rank-by stat.")
        return np.sign(contrast.changes) * -contrast.log10_pvalues + 0.0
    if rank_by == "shrunk" and not contrast.results.has("log2FoldChangeShrunk"):
        raise UsageError("--rank-by shrunk needs shrunken fold changes. Run test-pairwise with --shrink.")
    return contrast.changes if rank_by == "lfc" else contrast.numbers("log2FoldChangeShrunk")


def _has_moderated_roots(contrast: ContrastResults) -> bool:
    """They rank a silenced gene better than its error does. A threshold or one side leaves many of them 0."""
    agreement = (contrast.numbers("stat") * contrast.changes)[np.abs(contrast.changes) > 0]
    is_signed = np.count_nonzero(agreement > 0) >= MOSTLY * len(agreement)
    return contrast.test.get("method") == "moderated" and bool(is_signed)


def _ids(contrast: ContrastResults, id_column: str | None) -> np.ndarray:
    """On one line and without tabs, which would end the field."""
    column = contrast.results.column(id_column or "gene")
    if pa.types.is_floating(column.type):
        texts = [
            field.name for field in contrast.results.table.schema if not pa.types.is_floating(field.type)
        ]
        raise UsageError(f"--id-column '{id_column}' holds numbers, not ids. Choose one of {listing(texts)}.")
    return np.array([" ".join(text.split()) for text in column.to_pylist()], dtype=np.dtypes.StringDType())


def _is_named(ids: np.ndarray, id_column: str | None) -> Flags:
    return np.ones(len(ids), dtype=bool) if id_column in (None, "gene") else ~np.isin(ids, NO_SYMBOL)


def _one_for_each_id(
    contrast: ContrastResults, ids: np.ndarray, usable: Flags, id_column: str | None
) -> Integers:
    """The most abundant gene stands for a shared id. The most extreme would bias the ranking."""
    rows = np.flatnonzero(usable & _is_named(ids, id_column))
    rows = rows[np.argsort(-contrast.numbers("baseMean")[rows], kind="stable")]
    kept = rows[np.unique(ids[rows], return_index=True)[1]]
    if left_out := np.count_nonzero(usable) - len(kept):
        log.info(f"{contrast.name}: left out {left_out:,} genes with no id, or that of a more abundant gene.")
    return kept
