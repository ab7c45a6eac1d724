"""Match results to the genes of a count table, refusing those of another, and choose genes to show."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.model.columns import codes_of, numpy_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.hypothesis import Kind
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.genes import find_genes
from deseq_mc.model.history import last_settings
from deseq_mc.model.hits import ContrastResults
from deseq_mc.model.results import MEAN_PREFIX, Loss, gene_at
from deseq_mc.steps.present.contrasts import require_columns
from deseq_mc.steps.present.groupings import optional_design

log = logging.getLogger(__name__)

# Loose enough for a table that a spreadsheet has rounded.
RELATIVE, ABSOLUTE = 1e-4, 0.006
COMPARED_GENES, LOG2_TOLERANCE = 200, 0.05
# Without a status column, genes whose outliers were replaced cannot be told from the rest.
UNMARKED_SHARE = 0.1
REMEDY = (
    "Give the table that the test read, from `dispersion` with the same sheet and options; or test again."
)


def gene_rows(table: CountTable, contrast: ContrastResults) -> Integers:
    """Returns each row's place in the normalised table, and refuses results of other counts or labels."""
    rows = _places(table, contrast)
    sound = _sound(contrast)
    if contrast.results.has("baseMean"):
        theirs, ours = contrast.numbers("baseMean"), table.base_mean()[rows]
        found = _differing(theirs, ours) & sound
        if found.sum() > (0 if contrast.results.has("status") else UNMARKED_SHARE * len(rows)):
            row = int(np.argmax(found))
            raise _foreign(
                contrast,
                f"gene '{gene_at(contrast.results, row)}' has a baseMean of {theirs[row]:.6g} there and "
                f"{ours[row]:.6g} here, so the counts, samples or size factors differ",
            )
    if table.experiment and contrast.hypothesis.sides and not contrast.fit_digest:
        _check_labels(table, contrast, rows, sound)
    return rows


def require_same_fit(table: CountTable, contrast: ContrastResults) -> None:
    """Refuses results that record another fit than that of the table."""
    if contrast.fit_digest in (None, table.fit_digest()):
        return
    theirs, ours = contrast.test["design"], design_of(table).formula
    if theirs != ours:
        raise _foreign(contrast, f"their design is '{theirs}' and the table's is '{ours}'")
    raise _foreign(contrast, "the labels of the conditions, or the options of the dispersions, differ")


def require_whole(table: CountTable, contrast: ContrastResults, rows: Integers) -> None:
    """Refuses results that lack genes, unless those were left out on purpose before `adjust`."""
    genes, history = table.genes.num_rows, contrast.results.history
    if history:
        is_explained = last_settings(history, "filter") is not None
    else:
        is_explained = contrast.loss == Loss.NONE and not np.array_equal(rows, np.arange(len(rows)))
    if len(rows) < genes and (contrast.loss == Loss.CERTAIN or not is_explained):
        raise DataError(
            f"The results of '{contrast.name}' have only {len(rows):,} of {genes:,} genes. They "
            "were cut short, or have been through `filter`, so the report's totals would be wrong. "
            "Give the whole table from `adjust`, and the limits as --alpha and --fold-change."
        )
    if len(rows) < genes and not history:
        log.warning(
            f"The results of '{contrast.name}' have only {len(rows):,} of the {genes:,} genes, and the "
            "report counts those alone."
        )


def _check_labels(table: CountTable, contrast: ContrastResults, rows: Integers, sound: Flags) -> None:
    """A corrected label leaves baseMean as it was, but not the conditions' means."""
    assert table.experiment is not None
    sides, design = contrast.hypothesis.sides, optional_design(table)
    if contrast.hypothesis.kind not in (Kind.JOINT, Kind.LEVELS):
        return
    holders = [labels for labels in table.experiment.sheet.columns.values() if set(sides) <= set(labels)]
    if design and any(map(design.is_numeric, design.variables)) and not contrast.is_multi:
        return  # The sides may be any two numbers.
    if not holders:
        raise _foreign(contrast, f"its sample sheet has no conditions {listing(sides)}")
    if not design or not design.is_one_factor or table.experiment.latent:
        return  # With covariates or hidden factors, the effects are no plain means.
    if (
        contrast.is_multi
        and contrast.test.get("method") != "exact"
        and contrast.hypothesis.name != design.factor
    ):
        return  # Nor are those of weighted sums.
    for labels in holders:
        means = np.array([table.base_mean(np.flatnonzero(np.equal(labels, side)).tolist()) for side in sides])
        if _agrees(contrast, means[:, rows], sound):
            return
    raise _foreign(contrast, "the means of their conditions differ, so the labels or the design differ")


def _agrees(contrast: ContrastResults, means: Floats, sound: Flags) -> bool:
    if contrast.is_multi:
        theirs = np.array([contrast.numbers(MEAN_PREFIX + level) for level in contrast.levels])
        return not _differing(theirs, means)[:, sound].any()
    # The strongest changes among the genes with many reads, since a wrong label moves them most.
    usable = np.flatnonzero(sound & (means.min(axis=0) > 10) & (means.min(axis=0) >= np.median(means)))
    usable = usable[np.argsort(-np.abs(contrast.changes[usable]))[: min(COMPARED_GENES, len(usable) // 10)]]
    misfit = np.abs(contrast.changes[usable] - np.log2(means[0, usable] / means[1, usable]))
    return not len(usable) or np.median(misfit) < LOG2_TOLERANCE * (
        1 + np.median(np.abs(contrast.changes[usable]))
    )


def _places(table: CountTable, contrast: ContrastResults) -> Integers:
    genes, known = contrast.results.column("gene"), table.genes.column("gene")
    if genes.equals(known):
        return np.arange(len(known))
    rows = numpy_of(pc.index_in(genes, value_set=known.combine_chunks()))
    for row in np.flatnonzero(np.isnan(rows))[:1]:
        raise _foreign(contrast, f"the count table has no gene '{gene_at(contrast.results, row)}'")
    rows = rows.astype(np.int64)
    for row in np.flatnonzero(np.bincount(rows)[rows] > 1)[:1]:
        raise DataError(
            f"Gene '{gene_at(contrast.results, row)}' has several rows in '{contrast.name}'. "
            "Give each analysis as a file of its own."
        )
    return rows


def _sound(contrast: ContrastResults) -> Flags:
    """The rows whose counts were used as they are. The other two statuses may hide a replaced outlier."""
    return ~contrast.has_status("outlier", "low_count", "both_zero")


def _differing(theirs: Floats, ours: Floats) -> Flags:
    return ~np.isclose(theirs, ours, rtol=RELATIVE, atol=ABSOLUTE)


def _foreign(contrast: ContrastResults, evidence: str) -> DataError:
    return DataError(
        f"The results of '{contrast.name}' do not belong to this count table: {evidence}. {REMEDY}"
    )


def named_rows(table: pa.Table, names: Sequence[str]) -> Integers:
    """Returns the rows of these genes, found by id or symbol, in the order of the names."""
    found = find_genes(table, names)
    if found.unknown:
        raise DataError(f"--gene: {found.complaint}. Give ids, or symbols if the table has them.")
    return found.ordered


def best_rows(table: CountTable, contrasts: Sequence[ContrastResults], by_change: bool = False) -> Integers:
    """Returns the rows of the hits of any contrast, best first; or of all genes, largest change first."""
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


def best_sets(contrast: ContrastResults) -> Integers:
    """Returns the best set of each group of sets that share their genes, the best first."""
    rows = contrast.ranked(contrast.hits if contrast.hits.any() else contrast.tested)
    groups = codes_of(contrast.results.column("group"))[0][rows]
    return rows[np.sort(np.unique(groups, return_index=True)[1])]
