"""`enrich --method correlated`: test the sets on a count table."""

import logging

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.special import ndtri

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.methods import PRIOR
from deseq_mc.model.columns import arrow_of
from deseq_mc.model.counts import CountTable, spread
from deseq_mc.model.design.resolved import tested_design
from deseq_mc.model.results import SMALLEST_PVALUE, Results, TestRecord
from deseq_mc.stats.moderated.likelihood import HALF_READ
from deseq_mc.stats.sets.correlated import FEW_DF, CorrelatedTest
from deseq_mc.stats.sets.either_way import EitherWayTest
from deseq_mc.stats.sets.overlap import carriers_of
from deseq_mc.stats.sets.scores import LogLinearFit, SetTest
from deseq_mc.steps.dispersion import ensure_fitted
from deseq_mc.steps.enrich.matching import matched_sets
from deseq_mc.steps.enrich.sets import (
    DOWN,
    UP,
    GeneSets,
    TestedSets,
    gene_spellings,
    majority_directions,
    set_rows,
)
from deseq_mc.steps.experiment.audit import audit_covariates
from deseq_mc.steps.latent import require_adjusted
from deseq_mc.steps.moderation import tested_data
from deseq_mc.steps.options.testing import EnrichOptions
from deseq_mc.steps.testing.questions import contrasts_of

log = logging.getLogger(__name__)

FEWEST_READS = 10  # of a tested gene, over all samples
FEWEST_GENES = 20


def correlated_sets(table: CountTable, options: EnrichOptions) -> Results:
    """Compare each set's genes with the other genes, allowing for genes that vary together."""
    design, sets = tested_design(table), matched_sets(table.genes, options)
    if design.matrix.rank == len(table.samples):
        raise DataError(
            f"The design '{design.formula}' leaves no replicates, so nothing shows which genes vary "
            "together. Simplify --design, or give the adjusted results of a test to `enrich --method ora`."
        )
    contrasts = contrasts_of(design, options, sets.names.num_rows)
    require_adjusted(design, [contrast.weights for contrast in contrasts])
    audit_covariates(table, design, [contrast.hypothesis for contrast in contrasts])
    table = ensure_fitted(table, [PRIOR])
    expressed, data = tested_data(table)
    has_reads = data.counts.sum(axis=0) >= FEWEST_READS
    tested, data = spread(has_reads, expressed, missing=False), data.of_genes(np.flatnonzero(has_reads))
    if data.gene_count < FEWEST_GENES:
        raise DataError(
            f"Only {data.gene_count} genes have {FEWEST_READS} reads, too few to compare a set with the "
            "others. Give a table with all the genes."
        )
    sets = sets.among(tested, options)
    log.info(f"Testing {sets.names.num_rows:,} sets, on the {data.gene_count:,} genes with enough reads.")

    normalized, means = data.normalized(), data.counts.mean(axis=0)
    noise = np.ones(len(normalized)) if data.noise is None else data.noise.mean(axis=1)
    fit = LogLinearFit(np.log2(normalized + HALF_READ), design.matrix.values, noise, design.subjects)
    spellings = gene_spellings(table.genes).filter(arrow_of(tested))
    by_label = np.argsort(spellings.column("genes").to_pylist())
    method, kind = ("either-way", EitherWayTest) if options.either_way else ("correlated", CorrelatedTest)
    parts, residuals, doubtful = [], None, []
    for contrast in contrasts:
        effects = fit.effects(contrast.weights)
        if effects.residuals is not residuals:
            residuals = effects.residuals
            test = kind(sets.members, means, residuals)
        if round(effects.residuals.df) < FEW_DF and not options.either_way:
            doubtful.append(contrast.name)
        outcome = test.test(effects.estimates, effects.scale)
        carriers = _carriers(outcome, sets, by_label)
        found = (
            _either_way(outcome, carriers, effects.estimates)
            if options.either_way
            else _one_way(outcome, carriers)
        )
        parts.append(set_rows(sets, spellings, contrast.name, method, found))
    if doubtful:
        log.warning(
            f"Fewer than {FEW_DF} degrees of freedom show which genes vary together in "
            f"{listing(doubtful, 3)}. About one such comparison in ten finds sets where nothing differs."
        )
    settings = {"method": method, "design": design.formula}
    records = {each.name: TestRecord(each.hypothesis, settings, table.fit_digest()) for each in contrasts}
    return Results(pa.concat_tables(parts), table.history, records)


def _carriers(test: SetTest, sets: GeneSets, by_label: Integers) -> csr_array:
    # Genes with equal scores, but for rounding, are listed by name.
    order = by_label[np.argsort(-test.contributions.astype(np.float32)[by_label], kind="stable")]
    return carriers_of(sets.members, test.contributions, order)


def _either_way(test: SetTest, carriers: csr_array, changes: Floats) -> TestedSets:
    """A set whose genes change less than others has no genes to list, and no direction."""
    sizes = np.diff(carriers.indptr)
    kept, starts = np.repeat(test.scores > 0, sizes), np.r_[0, np.cumsum(sizes * (test.scores > 0))]
    carriers = csr_array((carriers.data[kept], carriers.indices[kept], starts), shape=carriers.shape)
    stats = -ndtri(np.clip(test.pvalues, SMALLEST_PVALUE, np.nextafter(1, 0)))
    return TestedSets(majority_directions(carriers, changes), test.effects, stats, test.pvalues, carriers)


def _one_way(test: SetTest, carriers: csr_array) -> TestedSets:
    stats = -np.sign(test.scores) * ndtri(np.maximum(test.pvalues, SMALLEST_PVALUE) / 2)
    return TestedSets(np.where(test.scores < 0, DOWN, UP), test.effects, stats, test.pvalues, carriers)
