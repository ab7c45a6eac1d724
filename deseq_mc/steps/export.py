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
from deseq_mc.model.hits import Outcome
from deseq_mc.model.names import made_unique
from deseq_mc.model.results import HITS_ONLY_BELOW
from deseq_mc.steps.options import require_choice
from deseq_mc.steps.present.contrasts import require_columns, warn_if_filtered

log = logging.getLogger(__name__)

SCORES = ("stat", "pvalue", "lfc", "shrunk")
LISTS = ("hits", "up", "down", "background")


class Ranking(NamedTuple):
    """Unique ids with finite scores, the highest first."""

    ids: list[str]
    scores: list[float]


def ranking(outcome: Outcome, rank_by: str | None = None, id_column: str | None = None) -> Ranking:
    """A positive score means higher in the numerator."""
    if outcome.is_multi:
        raise DataError(
            f"'{outcome.name}' has no log2FoldChange, and a ranking needs a direction, which a "
            "multi-condition test lacks. Export the results of test-pairwise, or use --as genes."
        )
    _require_all_genes(outcome, "A ranking")
    scores, ids = _scores(outcome, rank_by), _ids(outcome, id_column)
    # A gene with no reads on either side, or with no p-value for an outlier, has no place in the order.
    no_reads = (outcome.changes == 0) & (outcome.numbers("pvalue") == 1)
    usable = np.isfinite(scores) & ~np.isnan(outcome.numbers("pvalue")) & ~no_reads
    rows = _one_for_each_id(outcome, ids, usable, id_column)
    if not len(rows):
        raise DataError(f"No gene of '{outcome.name}' has a score and an id, so there is nothing to rank.")
    rows = rows[np.argsort(ids[rows])]  # Not `lexsort`, which crashes on text in NumPy 2.0.
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    log.info(f"{outcome.name}: ranked {len(rows):,} of {len(ids):,} genes.")
    return Ranking(ids[rows].tolist(), scores[rows].tolist())


def gene_lists(
    outcome: Outcome, id_column: str | None = None, only: str | None = None
) -> dict[str, list[str]]:
    """The hits, best first, and their background: the genes that had a padj, and so could have been hits."""
    require_columns([outcome], "padj")
    sets = {"hits": outcome.hits, "background": outcome.tested}
    sets |= {"up": outcome.up, "down": outcome.down} if outcome.is_directed else {}
    if only is not None:
        require_choice("--list", only, LISTS)
        if only not in sets:
            raise UsageError(f"The hits of '{outcome.name}' have no direction. Use --list hits.")
        sets = {only: sets[only]}
    if "background" in sets:
        _require_all_genes(outcome, "A background")
    ids = _ids(outcome, id_column)
    named = _is_named(ids, id_column)
    if only == "hits":
        log.info(
            "An enrichment test needs the tested genes as its background: --list background writes them."
        )
    return {
        name: list(dict.fromkeys(ids[outcome.ranked(genes & named)].tolist())) for name, genes in sets.items()
    }


def sheets(outcomes: Sequence[Outcome], counts: CountTable | None = None) -> dict[str, pa.Table]:
    """Each contrast with its most significant genes first, and then the counts."""
    tables = [o.results.take(o.ranked(np.ones(o.results.table.num_rows, dtype=bool))).table for o in outcomes]
    names = [outcome.name for outcome in outcomes]
    if counts is not None:
        tables.append(plain_table(counts, counts.normalized()))
        names.append("normalised counts" if counts.normalization else "counts")
    return dict(zip(made_unique(names), tables, strict=True))


def _require_all_genes(outcome: Outcome, product: str) -> None:
    if outcome.results.was_filtered or (
        outcome.seems_filtered and np.all(outcome.numbers("padj") < HITS_ONLY_BELOW)
    ):
        raise DataError(
            f"The results of '{outcome.name}' have been through `filter`. {product} needs every tested gene: "
            "export the whole table that `adjust` wrote."
        )
    warn_if_filtered([outcome], product)


def _scores(outcome: Outcome, rank_by: str | None) -> Floats:
    is_wald = outcome.test.get("method", "wald") == "wald" and outcome.results.has("lfcSE")
    rank_by = rank_by or ("stat" if is_wald else "pvalue")
    require_choice("--rank-by", rank_by, SCORES)
    require_columns([outcome], "pvalue")
    if rank_by == "stat":  # Not the `stat` column, which is flat or unsigned in some tests.
        with np.errstate(divide="ignore", invalid="ignore"):
            return outcome.changes / outcome.results.numbers("lfcSE")
    if rank_by == "pvalue":
        if outcome.test.get("alternative", "greater-abs") != "greater-abs":
            raise UsageError("--rank-by pvalue needs a two-sided test for a change. Use --rank-by stat.")
        return np.sign(outcome.changes) * -outcome.log10_pvalues + 0.0
    if rank_by == "shrunk" and not outcome.results.has("log2FoldChangeShrunk"):
        raise UsageError("--rank-by shrunk needs shrunken fold changes. Run test-pairwise with --shrink.")
    return outcome.changes if rank_by == "lfc" else outcome.numbers("log2FoldChangeShrunk")


def _ids(outcome: Outcome, id_column: str | None) -> np.ndarray:
    """On one line and without tabs, which would end the field."""
    column = outcome.results.column(id_column or "gene")
    if pa.types.is_floating(column.type):
        texts = [field.name for field in outcome.results.table.schema if not pa.types.is_floating(field.type)]
        raise UsageError(f"--id-column '{id_column}' holds numbers, not ids. Choose one of {listing(texts)}.")
    return np.array([" ".join(text.split()) for text in column.to_pylist()], dtype=np.dtypes.StringDType())


def _is_named(ids: np.ndarray, id_column: str | None) -> Flags:
    return np.ones(len(ids), dtype=bool) if id_column in (None, "gene") else ~np.isin(ids, NO_SYMBOL)


def _one_for_each_id(outcome: Outcome, ids: np.ndarray, usable: Flags, id_column: str | None) -> Integers:
    """The most abundant gene stands for a shared id. The most extreme would bias the ranking."""
    rows = np.flatnonzero(usable & _is_named(ids, id_column))
    rows = rows[np.argsort(-outcome.numbers("baseMean")[rows], kind="stable")]
    kept = rows[np.unique(ids[rows], return_index=True)[1]]
    if left_out := np.count_nonzero(usable) - len(kept):
        log.info(f"{outcome.name}: left out {left_out:,} genes with no id, or that of a more abundant gene.")
    return kept
