"""`adjust --scope staged`: match the screening test of each gene with its pairwise tests."""

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.model.columns import codes_of
from deseq_mc.model.results import Results, gene_at, numbers_or_missing, rows_by_contrast
from deseq_mc.stats.multiplicity.stagewise import confirmed

USAGE = "Run it as `adjust multi.tsv pairwise.tsv --scope staged`."


class Stages:
    """The rows of the one contrast without fold changes screen the genes; all others confirm."""

    def __init__(self, results: Results) -> None:
        contrasts = rows_by_contrast(results)
        self.screen_name = _screening_contrast(results, contrasts)
        self.screen = contrasts.pop(self.screen_name)
        self._pairs = list(contrasts.values())
        genes, ids = codes_of(results.table.column(0))
        for rows in (self.screen, *self._pairs):
            _require_distinct(results, rows, genes)
        positions = np.full(len(ids), -1)
        positions[genes[self.screen]] = np.arange(len(self.screen))
        self._positions = positions[genes]  # for each row, its gene's place among the screening rows
        if self._positions.min() < 0:
            raise DataError(
                f"Gene '{gene_at(results, int(self._positions.argmin()))}' has a pairwise test but no row in "
                f"'{self.screen_name}'. Run test-multi and test-pairwise on the same count table."
            )

    @property
    def screening_rows(self) -> Integers:
        """For each row, the row that screens its gene."""
        return self.screen[self._positions]

    def padj(self, pvalues: Floats, screen_padj: Floats) -> Floats:
        by_gene = np.full((len(self._pairs), len(self.screen)), np.nan)
        for pair, rows in zip(by_gene, self._pairs, strict=True):
            pair[self._positions[rows]] = pvalues[rows]
        padj = screen_padj[self._positions]
        for pair, rows in zip(confirmed(screen_padj, by_gene), self._pairs, strict=True):
            padj[rows] = pair[self._positions[rows]]
        return padj


def _screening_contrast(results: Results, contrasts: dict[str, Integers]) -> str:
    undirected = np.isnan(numbers_or_missing(results, "log2FoldChange"))
    screens = [name for name, rows in contrasts.items() if undirected[rows].all()]
    if len(screens) != 1:
        found = f"{len(screens)}: {listing(screens)}" if screens else "none"
        raise DataError(
            f"--scope staged needs one test-multi result to screen with, and got {found}. {USAGE}"
        )
    if len(contrasts) == 1:
        raise DataError(f"--scope staged needs test-pairwise results to confirm, and got none. {USAGE}")
    return screens[0]


def _require_distinct(results: Results, rows: Integers, genes: np.ndarray) -> None:
    repeats = np.bincount(genes[rows])[genes[rows]]
    if repeats.max() > 1:
        raise DataError(
            f"Gene '{gene_at(results, rows[repeats.argmax()])}' has several rows in one contrast, so --scope "
            "staged cannot match its tests. Give each test a row of its own, with a unique gene id."
        )
