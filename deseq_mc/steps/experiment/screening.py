"""Refuse or warn about samples that cannot be what the experiment takes them for."""

import logging
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from deseq_mc.errors import DataError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.findings import Finding
from deseq_mc.model.headings import plain_name
from deseq_mc.model.names import folded

log = logging.getLogger(__name__)

# Columns of fewer distinct counts can agree by chance, or in a table made by hand.
DISTINCT_COUNTS = 20
SHALLOW_SHARE = 0.1
LEAST_LIBRARY = 10_000
# Among 100 genes with means above 100, a biological variation of 6% already exceeds this multiple of
# the Poisson variance, and lanes stay under it.
POISSON_MULTIPLE, POISSON_MEAN, POISSON_GENES = 1.3, 100, 100
MOST_COMPARED, MOST_NAMED = 1000, 8
CELL_NUMBERS = re.compile(r"(?:psbulk_)?(?:n|num|number_of)_?cells?|cells|cell_(?:count|number)s?")
CELL_TYPES = re.compile(r"cell_?types?|(?:seurat_)?clusters?(?:_id)?|leiden|louvain")


def screen_samples(table: CountTable) -> None:
    """Refuse empty and copied samples, and warn of shallow ones."""
    totals = table.counts.sum(axis=1)
    _refuse_empty(table, totals)
    _refuse_identical(table, totals)
    for finding in shallow_libraries(table)[:MOST_NAMED]:
        log.warning(finding.message)


def shallow_libraries(table: CountTable) -> list[Finding]:
    """Find the libraries with few reads outside their largest genes, which may be all that they hold."""
    kept = table.genes.num_rows - table.genes.num_rows // 100
    totals = np.array([np.partition(counts, kept - 1)[:kept].sum() for counts in table.counts])
    medians = np.zeros(len(totals))
    for peers in _peers(table):
        medians[peers] = _upper_median(totals[peers])
    shallow = (totals < SHALLOW_SHARE * medians) & (medians >= LEAST_LIBRARY)
    if (cells := cell_numbers(table)) is not None:  # A sum of few cells has few reads, and has not failed.
        shallow &= totals / cells < SHALLOW_SHARE * _upper_median(totals / cells)
    return [
        Finding(
            "shallow",
            (table.samples[sample],),
            f"Sample '{table.samples[sample]}' has {totals[sample]:,.0f} reads outside its top 1% of genes, "
            f"far shallower than the median of {medians[sample]:,.0f}. "
            "If it failed, leave it out of the sheet.",
        )
        for sample in np.flatnonzero(shallow)
    ]


def cell_numbers(table: CountTable) -> NDArray[np.float64] | None:
    """Return how many cells each sample sums, if the sheet says so, as that of `pseudobulk` does."""
    columns = table.experiment.sheet.columns if table.experiment else {}
    for name, values in columns.items():
        if CELL_NUMBERS.fullmatch(plain_name(name)) and all(
            each.isdecimal() and int(each) for each in values
        ):
            return np.array(values, dtype=float)
    return None


def _peers(table: CountTable) -> list[NDArray[np.intp]]:
    """Return the sets of samples whose depths can be compared: those of one cell type, or else all."""
    sheet = table.experiment.sheet if table.experiment else None
    types = [name for name in sheet.columns if CELL_TYPES.fullmatch(plain_name(name))] if sheet else []
    codes = sheet.codes(types) if sheet else np.zeros(len(table.samples), dtype=np.intp)
    return [np.flatnonzero(codes == code) for code in np.unique(codes)]


def _upper_median(values: NDArray[np.float64]) -> float:
    """Take the upper one, since half of the libraries may have failed."""
    return np.sort(values)[len(values) // 2]


def screen_levels(variable: str, levels: Sequence[str]) -> None:
    """Warn of `Control` beside `control`, which is mostly a slip. `Aa` beside `aa` is a genotype."""
    spellings: dict[str, str] = {}
    for level in levels:
        first = spellings.setdefault(folded(level), level)
        if first != level and len(level) > 2:
            log.warning(
                f"'{variable}' has the levels '{first}' and '{level}', which differ only in case or spacing "
                "and count as two. If they are one, spell them alike in the sample sheet."
            )


def screen_replicates(table: CountTable, cells: Sequence[tuple[str, ...]]) -> None:
    """Warn of replicates that look like lanes. `cells` has each sample's values of the design's variables."""
    genes = np.flatnonzero(table.counts.mean(axis=0) >= POISSON_MEAN)
    if len(genes) < POISSON_GENES:
        return
    counts = table.counts[:, genes[:: len(genes) // MOST_COMPARED + 1]]
    replicates = defaultdict(list)
    for sample, cell in enumerate(cells):
        replicates[cell].append(sample)
    pairs, lone = [], []
    for cell, samples in replicates.items():
        close = _poisson_pairs(counts[samples[:MOST_COMPARED]])
        pairs += [f"{table.samples[samples[a]]}' and '{table.samples[samples[b]]}" for a, b in close]
        if len(close) and len(set(close[:, 1])) == len(samples) - 1:
            lone.append(":".join(cell))
    if not pairs:
        return
    message = (
        "Some replicates are as close as Poisson noise, like lanes of one library: "
        f"{listing(pairs, most=4)}. Taken for biological replicates, lanes make p-values far too small. "
        "If they are lanes, sum them with --collapse; that may leave a group with one sample"
    )
    if lone:
        message += (
            f", and here it would in {listing(lone, most=4)}. The baseline libraries of a screen are this "
            "close by nature, and can stay as they are"
        )
    log.warning(f"{message}.")


def _poisson_pairs(counts: NDArray[np.float64]) -> NDArray[np.intp]:
    """The square root of a Poisson count has a variance of a quarter, whatever its mean."""
    totals = np.maximum(counts.sum(axis=1), 1)
    roots = np.sqrt(counts / totals[:, None])
    distances = 2 - 2 * roots @ roots.T
    expected = counts.shape[1] / 4 * (1 / totals[:, None] + 1 / totals)
    deep = totals >= counts.shape[1] * POISSON_MEAN / 2  # In a shallow library, noise hides everything.
    return np.argwhere(np.triu((distances < POISSON_MULTIPLE * expected) & deep & deep[:, None], k=1))


def _refuse_empty(table: CountTable, totals: NDArray[np.float64]) -> None:
    if not table.genes.num_rows:
        raise DataError("The count table is empty: it has no genes. Loosen the filter that made it.")
    empty = [table.samples[i] for i in np.flatnonzero(totals == 0)]
    # Of one or two genes, a sample may well have no read.
    if empty and (table.genes.num_rows > 2 or not totals.any()):
        raise DataError(
            f"All counts are zero in sample {listing(empty)}. "
            "Leave it out of the sample sheet, or count it again."
        )


def _refuse_identical(table: CountTable, totals: NDArray[np.float64]) -> None:
    seen: dict[tuple[float, int], int] = {}
    for sample, counts in enumerate(table.counts):
        twin = seen.setdefault((totals[sample], zlib.crc32(counts[:5000].tobytes())), sample)
        if (
            twin != sample
            and np.array_equal(counts, table.counts[twin])
            and len(set(counts)) >= DISTINCT_COUNTS
        ):
            raise DataError(
                f"Samples '{table.samples[twin]}' and '{table.samples[sample]}' have identical counts, so "
                "one is a copy of the other. Correct the table, or leave one out of the sample sheet."
            )
