"""Correct size factors for genes that change one way, and stop where the data cannot tell which change."""

import logging
import re
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, DeseqMcError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.stats.samples.composition import CompositionFit, Peak, main_axis
from deseq_mc.stats.samples.size_factors import rounded, supported_ratios

log = logging.getLogger(__name__)

SPIKE_IN = re.compile(r"ERCC[-_.]\d{3}")
FEWEST_SPIKE_INS, LEAST_SPIKE_IN_READS = 5, 20
# Spike-ins are pipetted, so they drift by a tenth at least, and the two ERCC mixes differ on purpose.
PIPETTING_ERROR, SPIKE_IN_FOLD, SPIKE_IN_ERRORS = 0.1, 1.5, 4
LEAST_REPLICATES = 3
SLIGHT_FOLD = 1.05  # Hundreds of samples can show so small an offset, and it is no cause for alarm.
CHOICES = (
    "Tell `normalize` or `run` which genes do not change with --control-genes FILE, or give known factors "
    "with --size-factors COLUMN. To measure change against the median gene instead, first run "
    "`normalize --method ratio`, or give `run` --normalize-method ratio."
)


class Term(NamedTuple):
    """Columns of the model matrix that are corrected together: a variable's, with those it interacts with."""

    where: str  # for messages
    columns: list[int]
    contrasts: Floats  # as many as columns, over all coefficients
    is_tested: bool


def corrected_for_composition(table: CountTable, factors: Floats) -> Floats | None:
    """None unless the unchanged genes lie off a fold change of one."""
    matrix, terms = _model(table, factors)
    if not terms:
        return None
    fit, correction = CompositionFit(table.counts, factors, matrix), np.zeros(len(factors))
    spike_ins = _spike_in_levels(table, factors)
    for term in terms:
        peaks = fit.peaks(term.contrasts)
        offsets = np.array([peak.offset for peak in peaks])
        doubt = _spike_in_doubt(spike_ins, fit, term, offsets) or _rival_doubt(term, peaks)
        if doubt and term.is_tested:
            raise DataError(f"{doubt} {CHOICES}")
        if doubt:
            log.warning(f"{doubt} The normalised counts follow the median gene. {CHOICES}")
        elif any(peak.is_off for peak in peaks):
            correction += matrix[:, term.columns] @ np.linalg.solve(term.contrasts[:, term.columns], offsets)
            _say_corrected(term, peaks)
    return rounded(factors * np.exp(correction - correction.mean())) if correction.any() else None


def _model(table: CountTable, factors: Floats) -> tuple[Floats, list[Term]]:
    try:
        design = design_of(table)
    except DeseqMcError:  # The step that needs the design says what is wrong with it.
        design = None
    if design and design.factor:
        return design.matrix.values, _terms(design, factors)
    axis = main_axis(table.counts, factors)
    if axis is None:
        return np.ones((len(factors), 1)), []
    term = Term("between the samples", [1], np.array([[0.0, 1.0]]), is_tested=False)
    return np.column_stack([np.ones(len(axis)), axis]), [term]


def _terms(design: Design, factors: Floats) -> list[Term]:
    """Not those of subjects and the like, whose errors the model absorbs."""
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
        if design.factor in family or LEAST_REPLICATES * (len(columns) + 1) <= len(values):
            contrasts = np.zeros((len(columns), len(coefficients)))
            contrasts[:, columns] = _contrasts(values[:, columns], factors)
            terms.append(Term(f"with {listing(sorted(family))}", columns, contrasts, design.factor in family))
    return terms


def _contrasts(columns: Floats, factors: Floats) -> Floats:
    """Each cell against the best sequenced, whichever the sheet lists first; or slopes over their range."""
    cells, cell_of_sample = np.unique(columns, axis=0, return_inverse=True)
    if len(cells) > columns.shape[1] + 1:
        return np.diag(np.ptp(columns, axis=0))
    reference = np.bincount(cell_of_sample.ravel(), factors).argmax()
    return np.delete(cells, reference, axis=0) - cells[reference]


def _spike_in_levels(table: CountTable, factors: Floats) -> Floats | None:
    """Each sample's log amount of spike-ins beside its genes; None unless all samples were spiked."""
    ids = table.genes.column(0).to_pylist()
    counts = table.counts[
        :, [row for row, gene in enumerate(ids) if "ERCC" in gene and SPIKE_IN.search(gene)]
    ]
    if counts.shape[1] < FEWEST_SPIKE_INS or counts.sum(axis=1).min() < LEAST_SPIKE_IN_READS:
        return None
    return np.log(supported_ratios(counts)[0] / factors)


def _spike_in_doubt(levels: Floats | None, fit: CompositionFit, term: Term, offsets: Floats) -> str | None:
    if levels is None:
        return None
    effects, errors = fit.drift(term.contrasts, levels, PIPETTING_ERROR)
    gaps = np.abs(effects - offsets)
    gap = np.max(gaps * (gaps > SPIKE_IN_ERRORS * errors))
    if gap < np.log(SPIKE_IN_FOLD):
        return None
    return (
        f"Against most genes, the ERCC spike-ins change {np.exp(gap):.1f}-fold {term.where}. Either most "
        "genes change, and the spike-ins are the control genes, or they were added in unequal amounts."
    )


def _rival_doubt(term: Term, peaks: list[Peak]) -> str | None:
    distances = [peak.rival for peak in peaks if peak.rival]
    if not distances:
        return None
    return (
        f"The genes' changes {term.where} fall into two groups of about one size, "
        f"{np.exp(max(distances)):.1f}-fold apart, and the counts cannot tell which is unchanged."
    )


def _say_corrected(term: Term, peaks: list[Peak]) -> None:
    fold = np.exp(max(abs(peak.offset) for peak in peaks))
    log.log(
        logging.WARNING if fold > SLIGHT_FOLD else logging.INFO,
        f"Many genes change one way {term.where}, so the median of ratios is off by up to {fold - 1:.0%}. "
        "The size factors follow the largest group of genes that keep their proportions. If most genes may "
        "have changed, give some that have not with --control-genes.",
    )
