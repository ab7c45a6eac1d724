"""`--latent`: learn a table's hidden factors, take them out of its data, and say what they are."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import betainc

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import DeseqMcError, UsageError, listing
from deseq_mc.model.counts import CountTable, expressed_data
from deseq_mc.model.design.matrix import ModelMatrix
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.design.sheet import SampleSheet
from deseq_mc.model.diagnostics import Factor, SharedVariation
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.latent.factors import (
    FEWEST_DF,
    FEWEST_GENES,
    Bin,
    enough_reads,
    fit_bins,
    learning_genes,
    without_factors,
)
from deseq_mc.stats.latent.stratum import Stratum, strata_of

log = logging.getLogger(__name__)

Stored = dict[str, Any]

SHOWN_FACTORS, SMALLEST_SHOWN = 5, 0.02
FOLLOWS_BELOW = 0.02  # a p-value, after Bonferroni's correction for the factors
MOST_CATEGORIES = 5  # with more values, a column of numbers is a measurement
HELPS_BELOW = 0.9  # of the noise left


def is_latent(table: CountTable) -> bool:
    return table.experiment is not None and table.experiment.latent


def fit_hidden_factors(table: CountTable, design: Design) -> Stored:
    """Of a normalised table, as JSON values. `strata` has None for each that is left as it is."""
    data, strata = table.data(), _strata(design)
    genes = learning_genes(data)
    fitted: list[Stored | None] = []
    for stratum in strata:
        can_learn = len(genes) >= FEWEST_GENES and stratum.full.residual_df >= FEWEST_DF
        fitted.append(_fit_stratum(data, genes, stratum) if can_learn else None)
    if any(fitted):
        reason = ""
    elif not strata:
        reason = f"the design '{design.formula}' has no effect to adjust"
    elif len(genes) < FEWEST_GENES:
        reads = enough_reads(len(table.samples))
        reason = f"it needs {FEWEST_GENES} genes with a mean count of {reads:.2g}, and has {len(genes)}"
    elif (df := max(stratum.full.residual_df for stratum in strata)) < FEWEST_DF:
        reason = f"it needs {FEWEST_DF} more replicates than the design has coefficients, and has {df}"
    else:
        reason = "the genes share no more variation than chance gives"
    return {"strata": fitted, "unchanged_because": reason}


def _fit_stratum(data: Observations, genes: Integers, stratum: Stratum) -> Stored | None:
    bins, (factors, noise_left) = fit_bins(data, genes, stratum)
    if not factors.size:
        return None
    shown = factors[:, :SHOWN_FACTORS]
    signs = np.sign(shown[np.abs(shown).argmax(axis=0), np.arange(shown.shape[1])])
    return {
        "bins": [[_rounded(value) for value in each] for each in bins],
        "factors": _rounded((shown * signs).T),
        "share": _rounded(np.sum(factors**2)),
        "noise_left": _rounded(noise_left),
    }


def _rounded(values: Floats | float) -> Any:
    """Short in a header, and far finer than the numbers are known."""
    return np.round(values, 7).tolist()


def _strata(design: Design) -> list[Stratum]:
    model = LinearModel(design.matrix.values, design.matrix.groups)
    return strata_of(model, _is_adjusted(design), design.cells, design.subjects)


def _is_adjusted(design: Design) -> Flags:
    """By coefficient. Pairs and batches differ in every gene, so their effects have nothing to teach."""
    return np.array([design.factor in coefficient.levels for coefficient in design.matrix.coefficients])


def announced_factors(table: CountTable, design: Design) -> Stored:
    stored = fit_hidden_factors(table, design)
    log.log(logging.WARNING if stored["unchanged_because"] else logging.INFO, shared_variation(table, stored))
    return stored


def hidden_factors_of(table: CountTable) -> Stored:
    """Those of a normalised table's fit, or learned now."""
    return (table.fit and table.fit.latent) or fit_hidden_factors(table, design_of(table))


def adjusted(data: Observations, table: CountTable, stored: Stored | None = None) -> Observations:
    """Any of the table's genes, without the hidden factors if the table asks for that."""
    if not is_latent(table):
        return data
    stored = stored or hidden_factors_of(table)
    fitted = [
        (stratum, [Bin(*map(np.array, values)) for values in each["bins"]])  # type: ignore[arg-type]
        for stratum, each in zip(_strata(design_of(table)), stored["strata"], strict=True)
        if each
    ]
    return without_factors(data, fitted) if fitted else data


def adjusted_data(table: CountTable) -> tuple[Flags, Observations]:
    """Which genes have a read, and their data as the tests see them."""
    expressed, data = expressed_data(table)
    return expressed, adjusted(data, table)


def for_display(table: CountTable) -> CountTable:
    """With `--latent`, the counts as they would be without the factors. They are no longer whole numbers."""
    if not is_latent(table):
        return table
    return replace(table, counts=adjusted(table.data(), table).normalized() * table.size_factors[:, None])


def require_adjusted(design: Design, asked: Sequence[Floats] | ModelMatrix) -> None:
    """Of contrasts' weights or a null model. Another term would keep the factors that its residuals lost."""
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


def shared_variation(table: CountTable, stored: Stored | None = None) -> SharedVariation:
    stored, design = stored or hidden_factors_of(table), design_of(table)
    fitted = [pair for pair in zip(_strata(design), stored["strata"], strict=True) if pair[1]]
    if not fitted:
        return SharedVariation(0.0, 1.0, [], stored["unchanged_because"])
    factors = []
    for stratum, each in fitted:
        scores = np.array([row for row in each["factors"] if np.sum(np.square(row)) >= SMALLEST_SHOWN])
        for row, follows in zip(scores, _followed(scores, stratum, design), strict=True):
            factors.append(Factor(float(row @ row) / len(fitted), row[stratum.units].tolist(), follows))
    share, left = (float(np.mean([each[key] for _, each in fitted])) for key in ("share", "noise_left"))
    return SharedVariation(share, left, sorted(factors, key=lambda factor: -factor.share), "")


def _followed(scores: Floats, stratum: Stratum, design: Design) -> list[dict[str, float]]:
    """For each factor, the columns that explain more of it than a random direction would."""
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


def suggest_latent(table: CountTable, shared: SharedVariation) -> None:
    """Of a fitted table."""
    if is_latent(table) or not (table.fit and table.fit.prior):
        return
    if shared.noise_left < HELPS_BELOW:
        log.info(f"{shared} --latent would cut the tests' noise by about {1 - shared.noise_left:.0%}.")
