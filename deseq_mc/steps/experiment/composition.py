"""Put the genes that do not change at a fold change of one, and stop where the counts cannot tell which."""

import logging
import re
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import Design, tested_design_if_any
from deseq_mc.model.normalization import ABUNDANCE
from deseq_mc.observations import ENOUGH_READS
from deseq_mc.stats.samples.bias import CurveBasis, trend_strength
from deseq_mc.stats.samples.composition import HARMLESS, SURE, CompositionFit, Effects, Ridge, main_axis
from deseq_mc.stats.samples.size_factors import (
    DROPOUT_SHARE,
    FEWEST_GENES,
    rounded,
    supported_ratios,
)

log = logging.getLogger(__name__)

SPIKE_IN = re.compile(r"ERCC[-_.]\d{3}")
STRONG_TREND = 1  # The trend moves the genes as much as they scatter around it.
SPIKE_IN_FOLD = 1.5  # Spike-ins are pipetted, and the two ERCC mixes differ on purpose.
BY_MEDIAN = "first run `normalize --method ratio`, or give `run` --normalize-method ratio."
BY_CONTROLS = (
    "Tell `normalize` or `run` which genes do not change with --control-genes FILE, or give known factors "
    "with --size-factors COLUMN."
)
CHOICES = f"{BY_CONTROLS} To measure change against the median gene instead, {BY_MEDIAN}"


class CorrectedTerm(NamedTuple):
    """Columns of the model matrix that are corrected together: a variable's, with those it interacts with."""

    where: str  # for messages
    columns: list[int]
    contrasts: Floats  # as many as columns, over all coefficients
    is_tested: bool


class Composition:
    """A table's well-measured genes, fitted to its design. Without one, the samples' main axis stands in."""

    def __init__(self, table: CountTable, factors: Floats, known: Flags | None = None) -> None:
        self._table, self._factors = table, factors
        self._design = tested_design_if_any(table)
        if self._design:
            matrix, self.terms = self._design.matrix.values, _terms(self._design, factors)
        else:
            matrix, self.terms = _model_of_main_axis(table, factors)
        self.fit = CompositionFit(table.counts, factors, matrix, known)

    def corrected(self, replaced: Flags, quiet: bool) -> tuple[Floats, bool]:
        """Return the size factors that put each term's peak at zero, and whether genes change one way.

        The usual median of ratios is kept if its error is harmless. Factors that `replaced` it in a whole
        group have no such claim. Unless `quiet`, a doubt stops the step.
        """
        harmless = 0 if self.fit.is_most_of_a_group(replaced) else HARMLESS
        correction, is_one_sided = np.zeros(len(self._factors)), False
        for term in self.terms:
            effects = [self.fit.effects(contrast) for contrast in term.contrasts]
            peaks = [each.ridge() if each else Ridge(np.zeros(1), np.inf, np.inf) for each in effects]
            if not quiet and self._is_in_doubt(term, effects, peaks):
                continue
            if not any(each and peak.is_off(0, harmless) for each, peak in zip(effects, peaks, strict=True)):
                continue
            correction += self._of_samples(term, peaks)[:, 0]
            if harmless or any(
                e and p.is_off(np.median(e.values)) for e, p in zip(effects, peaks, strict=True)
            ):
                is_one_sided = True
                if not quiet:
                    _say_corrected(term, peaks)
        if not correction.any():
            return self._factors, False
        return rounded(self._factors * np.exp(correction - correction.mean())), is_one_sided

    def ridges(self, basis: Floats, may_doubt: bool) -> Floats:
        """Return the part of each sample's curve that the terms explain, samples × columns of the basis."""
        curves = np.zeros((len(self._factors), basis.shape[1]))
        flat = Ridge(np.zeros(basis.shape[1]), np.inf, np.inf)
        for term in self.terms:
            effects = [self.fit.effects(contrast) for contrast in term.contrasts]
            ridges = [each.ridge(basis) if each else flat for each in effects]
            if may_doubt:
                left = [each and each.less(basis, ridge) for each, ridge in zip(effects, ridges, strict=True)]
                self._is_in_doubt(term, left, ridges)
            curves += self._of_samples(term, ridges)
        return curves

    def _of_samples(self, term: CorrectedTerm, ridges: list[Ridge]) -> Floats:
        along = np.linalg.solve(term.contrasts[:, term.columns], [ridge.coefficients for ridge in ridges])
        return self.fit.design[:, term.columns] @ along

    def _is_in_doubt(self, term: CorrectedTerm, effects: list[Effects | None], ridges: list[Ridge]) -> bool:
        """Stop if it is not clear which genes keep their level. For a term that is not tested, warn."""
        found = [(each, ridge) for each, ridge in zip(effects, ridges, strict=True) if each]
        doubt = (
            self._dropout_doubt(term)
            or self._spike_in_doubt(term, ridges)
            or self._trend_doubt(term, found)
            or _rival_doubt(term, [each.rival(ridge.width) for each, ridge in found])
        )
        if doubt and term.is_tested:
            raise DataError(" ".join(doubt))
        if doubt:
            log.warning(" The normalised counts follow the median gene. ".join(doubt))
        return doubt is not None

    def _dropout_doubt(self, term: CorrectedTerm) -> tuple[str, str] | None:
        design = self._design
        if not (design and term.is_tested) or design.is_numeric(design.factor):
            return None
        shares = _by_group(self.fit.dropouts(), design.groups)
        if np.ptp(shares) < DROPOUT_SHARE or len(self.fit.genes) < FEWEST_GENES:
            return None
        return (
            f"Each sample of '{design.levels[shares.argmax()]}' lacks about {shares.max():.0%} of the genes "
            "that its replicates have, although it has reads enough. After such a bottleneck, as in a "
            "screen, the counts cannot tell which genes kept their level.",
            BY_CONTROLS,
        )

    def _spike_in_doubt(self, term: CorrectedTerm, ridges: list[Ridge]) -> tuple[str, str] | None:
        ids = self._table.genes.column(0).to_pylist()
        counts = self._table.counts[
            :, [i for i, gene in enumerate(ids) if "ERCC" in gene and SPIKE_IN.search(gene)]
        ]
        if counts.sum(axis=1).min() < ENOUGH_READS:  # Not all samples were spiked.
            return None
        levels = np.log(supported_ratios(counts)[0] / self._factors)
        drifts, errors = np.transpose([self.fit.drift(contrast, levels) for contrast in term.contrasts])
        gaps = np.abs(drifts - [ridge.coefficients[0] for ridge in ridges])
        gap = np.max(gaps * (gaps > SURE * errors))
        if gap < np.log(SPIKE_IN_FOLD):
            return None
        return (
            f"Against most genes, the ERCC spike-ins change {np.exp(gap):.1f}-fold {term.where}. Either most "
            "genes change, and the spike-ins are the control genes, or they were added in unequal amounts.",
            CHOICES,
        )

    def _trend_doubt(self, term: CorrectedTerm, found: list[tuple[Effects, Ridge]]) -> tuple[str, str] | None:
        if not found or (self._design and not term.is_tested):  # The model absorbs a covariate's trend.
            return None
        basis = CurveBasis({ABUNDANCE: self.fit.abundances}).columns
        if all(trend_strength(each, basis, peak.width) < STRONG_TREND for each, peak in found):
            return None
        return (
            f"The genes' changes {term.where} follow their abundance, more than they scatter, so no single "
            "factor suits both the rare and the abundant ones.",
            "If that is a bias of the libraries, as is common in ATAC-seq and ChIP-seq, give `normalize` or "
            f"`run` --bias abundance. To take the trend for real, {BY_MEDIAN}",
        )


def _model_of_main_axis(table: CountTable, factors: Floats) -> tuple[Floats, list[CorrectedTerm]]:
    axis = main_axis(table.counts, factors)
    if axis is None:
        return np.ones((len(factors), 1)), []
    term = CorrectedTerm("between the samples", [1], np.array([[0.0, 1.0]]), is_tested=False)
    return np.column_stack([np.ones(len(axis)), axis]), [term]


def _terms(design: Design, factors: Floats) -> list[CorrectedTerm]:
    """Leave out subjects and the like, with more levels than replicates. The model absorbs their errors."""
    coefficients, values = design.matrix.coefficients, design.matrix.values
    families: list[set[str]] = []
    for names in (set(coefficient.levels) for coefficient in coefficients[1:]):
        joined = names.union(*(family for family in families if family & names))
        families = [family for family in families if not family & names] + [joined]
    terms = []
    for family in families:
        columns = [
            place for place, coefficient in enumerate(coefficients) if family & set(coefficient.levels)
        ]
        if design.factor in family or (len(columns) + 1) ** 2 <= len(values):
            contrasts = np.zeros((len(columns), len(coefficients)))
            contrasts[:, columns] = _contrasts(values[:, columns], factors)
            terms.append(
                CorrectedTerm(f"with {listing(sorted(family))}", columns, contrasts, design.factor in family)
            )
    return terms


def _contrasts(columns: Floats, factors: Floats) -> Floats:
    """Each cell against the best sequenced, whichever the sheet lists first; or slopes over their range."""
    cells, cell_of_sample = np.unique(columns, axis=0, return_inverse=True)
    if len(cells) > columns.shape[1] + 1:
        return np.diag(np.ptp(columns, axis=0))
    reference = np.bincount(cell_of_sample.ravel(), factors).argmax()
    return np.delete(cells, reference, axis=0) - cells[reference]


def _by_group(values: Floats, groups: Integers) -> Floats:
    """Take each group's lower median, so that one failed library does not speak for it."""
    return np.array(
        [np.quantile(values[groups == group], 0.5, method="lower") for group in np.unique(groups)]
    )


def _rival_doubt(term: CorrectedTerm, rivals: list[float | None]) -> tuple[str, str] | None:
    distances = list(filter(None, rivals))
    if not distances:
        return None
    return (
        f"The genes' changes {term.where} fall into two groups of about one size, "
        f"{np.exp(max(distances)):.1f}-fold apart, and the counts cannot tell which is unchanged.",
        CHOICES,
    )


def _say_corrected(term: CorrectedTerm, peaks: list[Ridge]) -> None:
    """Warn only if the choice matters: it moves the tested changes by more than unchanged genes scatter."""
    offsets = np.abs([peak.coefficients[0] for peak in peaks])
    matters = term.is_tested and np.any(offsets > [peak.width for peak in peaks])
    log.log(
        logging.WARNING if matters else logging.INFO,
        f"Many genes change one way {term.where}, so the median of ratios is off by up to "
        f"{np.expm1(offsets.max()):.0%}. The size factors follow the largest group of genes that keep their "
        "proportions. If most genes may have changed, give some that have not with --control-genes.",
    )
