"""Test hypotheses on one fit of a block of genes. A row's estimate, interval and p-value all come from it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, ndtri_exp

from deseq_mc.arrays import Flags, Floats
from deseq_mc.stats.glm.equations import Equations
from deseq_mc.stats.moderated.fixed import Fit, FixedFitter, fit_means
from deseq_mc.stats.moderated.hypotheses import Null, bartlett_factor
from deseq_mc.stats.moderated.likelihood import HALF_READ, HIGHEST, LOWEST, MEAN_FLOOR
from deseq_mc.stats.moderated.posterior import averaged_log_tail
from deseq_mc.stats.numerics.chi_square import statistic_of
from deseq_mc.stats.thresholds import threshold_test

LOG_2, Z_95 = np.log(2), ndtri(0.975)


class Alternative(NamedTuple):
    """What a contrast is tested for."""

    threshold: float = 0.0  # in log2
    side: str = "greater-abs"


class Row(NamedTuple):
    """The test of one hypothesis, for each gene."""

    log_pvalue: Floats
    stat: Floats  # the z-score or χ² that has this p-value
    dispersion: Floats  # at which the plain likelihood-ratio test would give it
    converged: Flags
    effects: Floats  # in log2: estimate, error and the ends of the interval. A joint test has none.


class Evidence(NamedTuple):
    """A two-sided test, with what it rests on."""

    log_pvalue: Floats
    ratio: Floats  # the likelihood ratio, at the typical variances
    effect: Floats  # on each log mean of the hypothesis's samples
    shares: list[Floats]  # of the variance, by dispersion
    widening: Floats  # of the variance, by the dispersions' factors
    dispersions: Floats  # the typical ones, times their factor
    converged: Flags


class FitTests:
    """The tests that one fit answers."""

    def __init__(self, fitter: FixedFitter, fit: Fit, alternative: Alternative) -> None:
        self._fitter, self._fit, self._alternative = fitter, fit, alternative

    def test(self, null: Null) -> tuple[Row, Floats]:
        """Return the row of a hypothesis, and its effect on the log mean of each of its samples."""
        full = _part(self._fit, null)
        if null.contrast is not None:
            return self._test_contrast(full, null, null.contrast)
        start = None if full.variances.precisions is None else null.model.coefficients(full.rows)
        evidence = self._evidence(full, fit_means(full.data, null.model, full.variances, start), null)
        stat = statistic_of(evidence.log_pvalue, null.df) if evidence.shares else evidence.ratio
        dispersion = _matching_dispersion(evidence, stat)
        return Row(
            evidence.log_pvalue, stat, dispersion, evidence.converged, np.empty((0, len(stat)))
        ), evidence.effect

    def _test_contrast(self, full: Fit, null: Null, contrast: Floats) -> tuple[Row, Floats]:
        equations = self._equations if null.samples is None else null.model.equations(full.weights())
        response = equations.solve(contrast[:, None])  # the cheapest way to change the contrast
        likeliest, variance = contrast @ full.rows, null.model.basis @ contrast @ response

        def against(value: float) -> tuple[Evidence, Floats]:
            start = full.parameters - response * ((likeliest - value) / variance)
            found = self._evidence(
                full, fit_means(full.data, null.model, full.variances, start, contrast), null
            )
            return found, np.copysign(ndtri_exp(found.log_pvalue - LOG_2), estimates - value)

        estimates, variances = self._bounded(full, null, contrast, likeliest, variance)
        evidence, score = against(0)
        stat, log_pvalue = score, evidence.log_pvalue
        if self._alternative != Alternative():
            end = self._alternative.threshold * LOG_2
            upper, lower = (against(value)[1] if value else score for value in (end, -end))
            stat, log_pvalue = threshold_test(upper, lower, self._alternative.side)
        errors = np.sqrt(variances * evidence.widening)
        effects = np.stack([estimates, errors, *_interval(estimates, errors, score, full, evidence)]) / LOG_2
        dispersion = _matching_dispersion(evidence, score**2)
        return Row(log_pvalue, stat, dispersion, evidence.converged, effects), evidence.effect

    def _evidence(self, full: Fit, reduced: Fit, null: Null) -> Evidence:
        ratio, shares = self._fitter.compare(full, reduced)
        dispersions, posteriors = full.variances.dispersions, full.variances.posteriors
        inflations = self._fitter.inflations(full.variances, null.tested)
        inflated = [share * inflation for share, inflation in zip(shares, inflations, strict=True)]
        widening = np.ones_like(ratio) + sum(inflated) - sum(shares)
        stat, shares = ratio / widening, [share / widening for share in inflated]
        if shares:
            # Between subjects the levels are normal, and their statistic needs no correction.
            scale = null.bartlett_scale * (1 - sum(shares[1:]))
            dispersions = dispersions * inflations[0]
            stat /= bartlett_factor(1 / posteriors[0].counting, dispersions, scale)
        log_pvalue = averaged_log_tail(stat, null.df, posteriors, shares)
        effect, converged = self._fitter.effect(full, reduced), full.converged & reduced.converged
        return Evidence(log_pvalue, ratio, effect, shares, widening, dispersions, converged)

    @cached_property
    def _equations(self) -> Equations:
        return self._fitter.of_rows.equations(self._fit.weights())

    def _bounded(
        self, full: Fit, null: Null, contrast: Floats, estimates: Floats, variances: Floats
    ) -> tuple[Floats, Floats]:
        """Estimate a contrast with half a read in each group, where zeros leave it without bound."""
        genes = np.flatnonzero((variances > 1 / HALF_READ) & (full.means.min(axis=0) < MEAN_FLOOR))
        if len(genes) == 0:
            return estimates, variances
        data, precisions = self._fit.data.of_genes(genes), full.variances.precisions
        added = HALF_READ * self._fitter.fixed.leverage[:, None] * data.size_factors
        data = data.with_counts(data.counts + added / data.size_factors.mean(axis=0))
        known = full.variances._replace(
            dispersions=full.variances.dispersions[genes],
            precisions=None if precisions is None else precisions[:, genes],
        )
        start = None if precisions is None else full.parameters[:, genes]
        padded = fit_means(
            data if null.samples is None else data.of_samples(null.samples), null.model, known, start
        )
        estimates, variances = estimates.copy(), variances.copy()
        estimates[genes] = contrast @ padded.rows
        variances[genes] = null.model.equations(padded.weights()).variance(null.model.basis @ contrast)
        return estimates, variances


def _part(fit: Fit, null: Null) -> Fit:
    """Return the fit of the samples that the hypothesis names."""
    if null.samples is None:
        return fit
    data, rows, means = fit.data.of_samples(null.samples), fit.rows[null.samples], fit.means[null.samples]
    return fit._replace(data=data, parameters=fit.parameters[null.groups], rows=rows, means=means)


def _interval(
    estimates: Floats, errors: Floats, scores: Floats, fit: Fit, evidence: Evidence
) -> tuple[Floats, Floats]:
    """Return Student's 95% interval, with the end nearer to 0 moved where it would contradict the test."""
    parts = zip(evidence.shares, fit.variances.posteriors, strict=True)
    doubt = sum(share**2 * posterior.log_variance for share, posterior in parts)
    reach = errors * Z_95 * (1 + doubt * (Z_95**2 + 1) / 8)  # to first order in the doubt
    by_test = np.abs(estimates) * Z_95 / np.maximum(np.abs(scores), 1e-9)
    contradicts = (reach < np.abs(estimates)) != (np.abs(scores) > Z_95)
    inward, rising = np.where(contradicts, by_test, reach), estimates > 0
    return estimates - np.where(rising, inward, reach), estimates + np.where(rising, reach, inward)


def _matching_dispersion(evidence: Evidence, stat: Floats) -> Floats:
    """Return the dispersion at which the likelihood ratio would fall to `stat`."""
    if not evidence.shares:
        return evidence.dispersions
    # Near a statistic of 0 every dispersion matches, so the typical one is kept.
    growth = (evidence.ratio / evidence.widening - stat) / (stat * evidence.shares[0] + 1e-3)
    return np.clip(evidence.dispersions * (1 + growth), np.exp(LOWEST), np.exp(HIGHEST))
