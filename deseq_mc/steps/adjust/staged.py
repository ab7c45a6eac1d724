"""`adjust --scope staged`: match the screening test of each gene with its pairwise tests."""

import logging
from collections.abc import Mapping

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.model.columns import codes_of
from deseq_mc.model.design.hypothesis import Kind
from deseq_mc.model.results import (
    MEAN_PREFIX,
    Results,
    TestRecord,
    gene_at,
    mean_columns,
    numbers_or_missing,
)
from deseq_mc.stats.multiplicity.procedures import (
    confirmed,
    looks_nested,
    looks_thresholded,
    most_equal_pairs,
)

log = logging.getLogger(__name__)

USAGE = "Run it as `adjust multi.tsv pairwise.tsv --scope staged`."


class Stages:
    """A table's one joint test, which screens the genes, and its other contrasts, which confirm them."""

    def __init__(self, results: Results) -> None:
        contrasts = {name: each.rows for name, each in results.contrasts.items()}
        self.screen_name = _only_joint_test(results)
        self.screen = contrasts.pop(self.screen_name)
        self._pairs = list(contrasts.values())
        self._results, self._pair_names = results, list(contrasts)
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
        """Adjust each gene's contrasts, at the level at which the screen passed that gene."""
        by_gene = np.full((len(self._pairs), len(self.screen)), np.nan)
        for pair, rows in zip(by_gene, self._pairs, strict=True):
            pair[self._positions[rows]] = pvalues[rows]
        padj = screen_padj[self._positions]
        most_true = self._most_true(pvalues, by_gene)
        for pair, rows in zip(confirmed(screen_padj, by_gene, most_true), self._pairs, strict=True):
            padj[rows] = pair[self._positions[rows]]
        return padj

    def _most_true(self, pvalues: Floats, by_gene: Floats) -> Integers:
        """Shaffer's bounds if a gene that the screen rightly passes must differ in some pair; else Holm's.

        A TSV has no records of its tests, so the numbers must bear that out too.
        """
        results = self._results
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = numbers_or_missing(results, "log2FoldChange") / numbers_or_missing(results, "lfcSE")
        if not (
            {"numerator", "denominator"} <= set(results.table.column_names)
            and _may_split(results.records, self.screen_name, self._pair_names)
            and looks_nested(pvalues[self.screen], by_gene)
            and not looks_thresholded(pvalues, scores)
        ):
            log.info("The pairs may not cover what the screen tests, so plain Holm confirms them.")
            return np.arange(len(by_gene), 0, -1)
        top, bottom = results.column("numerator"), results.column("denominator")
        pairs = [(top[rows[0]].as_py(), bottom[rows[0]].as_py()) for rows in self._pairs]
        levels = {name.removeprefix(MEAN_PREFIX) for name in mean_columns(results.table.column_names)}
        return most_equal_pairs(pairs, levels)


def _may_split(records: Mapping[str, TestRecord], screen_name: str, pair_names: list[str]) -> bool:
    """False if the tests' records show pairs that ask another question than the screen."""
    screen = records.get(screen_name)
    if screen and not screen.hypothesis.compares_sides:
        return False
    for pair in filter(None, map(records.get, pair_names)):
        hypothesis, settings = pair.hypothesis, pair.settings
        if hypothesis.kind != Kind.LEVELS or hypothesis.where:
            return False
        if settings.get("lfc_threshold") or settings.get("alternative", "greater-abs") != "greater-abs":
            return False
        if screen and settings.get("design") != screen.settings.get("design"):
            return False
    return True


def _only_joint_test(results: Results) -> str:
    contrasts = results.contrasts
    screens = [name for name, each in contrasts.items() if each.record.hypothesis.kind == Kind.JOINT]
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
