"""What a pilot shows of its genes: their means, their dispersions, and how sure those are."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import DataError, DeseqMcError
from deseq_mc.model.counts import CountTable, expressed_data
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.normalization import GivenFactors, Normalization
from deseq_mc.observations import ENOUGH_READS
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.likelihood import dispersion_likelihood, log_mean
from deseq_mc.stats.moderated.prior import fit_prior
from deseq_mc.steps.check.refit import changed
from deseq_mc.steps.moderation import model_of

FAINTEST_MEAN = 1  # Below it a gene is neither found nor, after independent filtering, in the way.
FEWEST_COUNTED, MOST_GENES = 50, 3000
MOST_GROUPS = 4  # Further groups add little to what is known of a gene's dispersion.
MOST_PARTS = 12  # of the jackknife
LEAST_CHANCE = 0.3  # in the log variance, of a pilot with one residual degree of freedom
GOLDEN = (5**0.5 - 1) / 2  # Its multiples, less their whole parts, spread evenly over any run of genes.
ERRATIC_DISPERSION = 1  # of the genes that the prior calls erratic


@dataclass(frozen=True)
class Pilot:
    """What a pilot shows. The arrays of genes hold an even selection of them, by rising mean."""

    table: CountTable  # of those genes, as their dispersions were fitted
    means: Floats
    dispersions: Floats  # not each gene's own, but spread as those of genes of its mean are
    gene_count: int  # how many genes the selection stands for
    df: int  # of its residuals
    groups: int
    is_paired: bool


def pilot_of(table: CountTable) -> Pilot:
    """Fit the dispersions of a normalised pilot under its own design."""
    means = table.base_mean()
    if (counted := np.count_nonzero(means >= ENOUGH_READS)) < FEWEST_COUNTED:
        raise DataError(
            f"Power cannot be estimated from {counted} genes with a mean count of {ENOUGH_READS} or more: it "
            f"needs {FEWEST_COUNTED}. Give the pilot's whole table, before any filter."
        )
    genes = np.argsort(means, kind="stable")[np.count_nonzero(means < FAINTEST_MEAN) :]
    chosen = genes[np.linspace(0, len(genes) - 1, min(len(genes), MOST_GENES)).round().astype(int)]
    table = _with_independent_replicates(changed(table.take(chosen), latent=False))
    design = design_of(table)
    df = len(table.samples) - design.matrix.rank
    groups = 2 if not design.factor or design.is_numeric(design.factor) else len(design.levels)
    is_paired = _pairs_of(design) is not None
    return Pilot(
        table,
        means[chosen],
        _dispersions(table, means[chosen]),
        len(genes),
        df,
        min(groups, MOST_GROUPS),
        is_paired,
    )


def _dispersions(table: CountTable, means: Floats) -> Floats:
    """Give genes of these means dispersions that follow the default test's prior, as fitted to the table.

    All samples count alike, since a pilot's noisy group or sample is one that the study can have too.
    """
    data, model = expressed_data(table)[1], model_of(design_of(table).matrix)
    if model.residual_df == 0:
        raise DataError(
            f"The design '{design_of(table).formula}' leaves no replicates in the pilot, so nothing shows "
            "how much they vary, and power cannot be estimated. Give the counts of a study with replicates."
        )
    prior, log_means = (
        fit_prior(dispersion_likelihood(data, model).at_nodes, log_mean(data.counts)),
        np.log(means),
    )
    # Each gene's quantile of the prior. Those beyond 1 are the erratic genes.
    places = (np.arange(1, len(means) + 1) * GOLDEN % 1) * (1 + prior.erratic_odds)
    usual = np.exp(prior.centre(log_means) + np.sqrt(prior.variance(log_means)) * ndtri(places % 1))
    return np.where(places < 1, usual, ERRATIC_DISPERSION)


def _with_independent_replicates(table: CountTable) -> CountTable:
    """Turn a random intercept into pairs, or where a subject has one label, sum its samples."""
    design = design_of(table)
    if design.subjects is None:
        return table
    terms, sheet, subject = replace(design.terms, subject=()), design.sheet, design.terms.subject
    if design.factor and not sheet.determines(subject, [design.factor]):
        paired = terms.with_terms([subject, *terms.terms])
        return changed(table, formula=str(paired), factor=design.factor)
    kept = [term for term in terms.terms if sheet.determines(subject, term)]
    numeric = tuple(name for name in design.experiment.numeric if any(name in term for term in kept))
    people = LinearModel.of_groups(design.subjects)
    firsts = table.of_samples(np.unique(design.subjects, return_index=True)[1])
    given = None
    if table.factors.shape[1] > 1:
        given = GivenFactors(firsts.samples, people.group_sums(table.factors), include_depth=True)
    normalization = Normalization(people.group_sums(table.size_factors), "given", given=given)
    summed = replace(firsts, counts=people.group_sums(table.counts), normalization=normalization)
    return changed(summed, formula=str(terms.with_terms(kept)), factor=design.factor or None, numeric=numeric)


def _pairs_of(design: Design) -> Integers | None:
    """Give each sample's pair, if the design has a term whose levels hold each condition at most once."""
    sheet = design.sheet
    for term in design.terms.terms:
        if design.factor in term or any(map(design.is_numeric, term)):
            continue
        if sheet.codes([*term, *design.tested_variables]).max() + 1 == len(sheet.samples):
            return sheet.codes(term)
    return None


def noise_error(pilot: Pilot) -> float:
    """Give the standard error of the log variance of all genes together.

    A pilot can be tight or loose as a whole by chance, so the jackknife leaves out samples, not genes.
    """
    table, design = pilot.table, design_of(pilot.table)
    units = _pairs_of(design)
    if units is None:
        units = np.argsort(np.argsort(design.groups, kind="stable"))
    parts, counted, levels = units % MOST_PARTS, pilot.means >= ENOUGH_READS, []
    for part in np.unique(parts):
        with suppress(DeseqMcError):  # No replicate may be left.
            dispersions = _dispersions(table.of_samples(np.flatnonzero(parts != part)), pilot.means)
            levels.append(np.log(dispersions + 1 / pilot.means)[counted].mean())
    jackknife = (len(levels) - 1) * np.var(levels) if levels else 0
    return float(np.sqrt(jackknife + LEAST_CHANCE**2 / pilot.df))
