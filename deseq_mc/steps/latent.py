"""`--latent`: learn a table's hidden factors, take them out of its data, and say what they are."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import betainc

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import DeseqMcError, UsageError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.matrix import ModelMatrix
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.design.sheet import SampleSheet
from deseq_mc.model.diagnostics import Factor, SharedVariation
from deseq_mc.model.fit import HiddenFactors, LearnedFactors
from deseq_mc.observations import FactorBin, Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.latent.factors import (
    FEWEST_DF,
    FEWEST_GENES,
    enough_reads,
    fit_bins,
    learning_genes,
    without_factors,
)
from deseq_mc.stats.latent.units import UnitDesign, unit_designs

log = logging.getLogger(__name__)

SHOWN_FACTORS, SMALLEST_SHOWN = 5, 0.02
FOLLOWS_BELOW = 0.02  # a p-value, after Bonferroni's correction for the factors
MOST_CATEGORIES = 5  # with more values, a column of numbers is a measurement


def is_latent(table: CountTable) -> bool:
    """Say whether the table asks for `--latent`."""
    return table.experiment is not None and table.experiment.latent


def fit_hidden_factors(table: CountTable, design: Design) -> HiddenFactors:
    """Learn the hidden factors of a normalised table, or say why it has none."""
    data, strata = table.data(), _strata(design)
    if obstacle := obstacle_to_learning(table, design):
        return HiddenFactors((None,) * len(strata), obstacle)
    genes = learning_genes(data)
    fitted = tuple(
        _fit_stratum(data, genes, stratum) if stratum.full.residual_df >= FEWEST_DF else None
        for stratum in strata
    )
    return HiddenFactors(fitted, "" if any(fitted) else "the genes share no more variation than chance gives")


def obstacle_to_learning(table: CountTable, design: Design) -> str:
    """Say why no hidden factors can be learned from the table, or nothing if they can."""
    strata, reads = _strata(design), enough_reads(len(table.samples))
    if not strata:
        return f"the design '{design.formula}' has no effect to adjust"
    if (genes := np.count_nonzero(table.counts.mean(axis=0) >= reads)) < FEWEST_GENES:
        return f"it needs {FEWEST_GENES} genes with a mean count of {reads:.2g}, and has {genes}"
    if (df := max(stratum.full.residual_df for stratum in strata)) < FEWEST_DF:
        return f"it needs {FEWEST_DF} more replicates than the design has coefficients, and has {df}"
    return ""


def adjusted_coefficients(design: Design) -> set[str]:
    """Name the coefficients that `--latent` adjusts."""
    return set(np.compress(_is_adjusted(design), design.matrix.names).tolist())


def _fit_stratum(data: Observations, genes: Integers, stratum: UnitDesign) -> LearnedFactors | None:
    bins, (factors, noise_left) = fit_bins(data, genes, stratum)
    if not factors.size:
        return None
    shown = factors[:, :SHOWN_FACTORS]
    signs = np.sign(shown[np.abs(shown).argmax(axis=0), np.arange(shown.shape[1])])
    rounded = tuple(FactorBin(*map(_rounded, each)) for each in bins)
    return LearnedFactors(
        rounded, _rounded((shown * signs).T), _rounded(np.sum(factors**2)), _rounded(noise_left)
    )


def _rounded(values: Any) -> Any:
    """Round to digits that are short in a header, and far finer than the numbers are known."""
    return np.round(values, 7)


def _strata(design: Design) -> list[UnitDesign]:
    model = LinearModel(design.matrix.values, design.matrix.groups)
    return unit_designs(model, _is_adjusted(design), design.cells, design.subjects)


def _is_adjusted(design: Design) -> Flags:
    """Mark the tested factor's coefficients. Pairs and batches differ in every gene, so theirs stay."""
    return np.array([design.factor in coefficient.levels for coefficient in design.matrix.coefficients])


def announced_factors(table: CountTable, design: Design) -> HiddenFactors:
    """Learn the hidden factors, and tell the user what they are."""
    hidden = fit_hidden_factors(table, design)
    log.log(logging.WARNING if hidden.unchanged_because else logging.INFO, shared_variation(table, hidden))
    return hidden


def hidden_factors_of(table: CountTable) -> HiddenFactors:
    """Give the factors of a normalised table's fit, or learn them now."""
    return (table.fit and table.fit.latent) or fit_hidden_factors(table, design_of(table))


def adjusted(data: Observations, table: CountTable, hidden: HiddenFactors | None = None) -> Observations:
    """Take the hidden factors out of any of the table's genes, if the table asks for that."""
    if not is_latent(table):
        return data
    learned = _learned(design_of(table), hidden or hidden_factors_of(table))
    return without_factors(data, [(stratum, each.bins) for stratum, each in learned]) if learned else data


def _learned(design: Design, hidden: HiddenFactors) -> list[tuple[UnitDesign, LearnedFactors]]:
    return [(stratum, each) for stratum, each in zip(_strata(design), hidden.strata, strict=True) if each]


def for_display(table: CountTable) -> CountTable:
    """With `--latent`, give the counts as they would be without the factors, no longer whole numbers."""
    if not is_latent(table):
        return table
    return replace(table, counts=adjusted(table.data(), table).normalized() * table.factors)


def require_adjusted(design: Design, asked: Sequence[Floats] | ModelMatrix) -> None:
    """Refuse contrasts' weights or a null model that test a term which `--latent` does not adjust.

    Such a term would keep the factors that its residuals have lost.
    """
    if not design.experiment.latent:
        return
    others, columns = np.flatnonzero(~_is_adjusted(design)), design.matrix.values
    if not isinstance(asked, ModelMatrix):
        unadjusted = others[np.abs(np.array(asked)[:, others]).max(axis=0) > 1e-9].tolist()
    elif asked.contains(columns[:, others]):
        unadjusted = []
    else:
        unadjusted = [place for place in others if not asked.contains(columns[:, [place]])]
    if unadjusted:
        names = sorted({name for place in unadjusted for name in design.matrix.coefficients[place].levels})
        remedy = f"Test that alone, with --factor '{names[0]}', or leave" if names else "Leave"
        raise UsageError(
            f"--latent adjusts the effects of '{design.factor}', the factor under test, and this test is "
            f"also of {listing(names) or 'the intercept'}. {remedy} out --latent."
        )


def shared_variation(table: CountTable, hidden: HiddenFactors | None = None) -> SharedVariation:
    """Describe a normalised table's hidden factors: their strength, and the sheet's columns they follow."""
    hidden, design = hidden or hidden_factors_of(table), design_of(table)
    learned = _learned(design, hidden)
    if not learned:
        return SharedVariation(0.0, 1.0, [], hidden.unchanged_because)
    factors = []
    for stratum, each in learned:
        scores = each.factors[np.sum(each.factors**2, axis=1) >= SMALLEST_SHOWN]
        for row, follows in zip(scores, _followed(scores, stratum, design), strict=True):
            factors.append(Factor(float(row @ row) / len(learned), row[stratum.units].tolist(), follows))
    share, left = np.mean([(each.share, each.noise_left) for _, each in learned], axis=0).tolist()
    return SharedVariation(share, left, sorted(factors, key=lambda factor: -factor.share), "")


def _followed(scores: Floats, stratum: UnitDesign, design: Design) -> list[dict[str, float]]:
    """List for each factor the columns that explain more of it than a random direction would."""
    found: list[dict[str, float]] = [{} for _ in scores]
    model = stratum.full
    for column in design.sheet.columns if len(scores) else ():
        values = stratum.means(_columns_of(design.sheet, column))
        wider = LinearModel(np.hstack([model.matrix, values]), model.groups)
        if wider.rank == model.rank or wider.residual_df == 0:
            continue
        residuals = scores.T - model.project(scores.T)
        explained = np.sum(wider.project(residuals) ** 2, axis=0) / np.sum(residuals**2, axis=0)
        pvalues = betainc(wider.residual_df / 2, (wider.rank - model.rank) / 2, np.maximum(1 - explained, 0))
        for place in np.flatnonzero(pvalues * len(scores) < FOLLOWS_BELOW):
            found[place][column] = float(explained[place])
    return found


def _columns_of(sheet: SampleSheet, column: str) -> Floats:
    levels = sheet.levels(column)
    if len(levels) > MOST_CATEGORIES:
        try:
            return np.array(sheet.numbers(column))[:, None]
        except DeseqMcError:
            if len(levels) == len(sheet.samples):  # another name for each sample
                levels = ()
    return (np.array(sheet.values(column))[:, None] == np.array(levels, dtype=str)).astype(float)
