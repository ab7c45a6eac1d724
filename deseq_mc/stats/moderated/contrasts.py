"""The moderated test of contrasts: signed likelihood ratios, estimates and intervals."""

from dataclasses import replace

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.glm.fit import DESEQ2_MEAN_FLOOR, fit_glm, fitted_means, standard_errors
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.averaged_tail import Comparison, tail_of
from deseq_mc.stats.moderated.gene_fit import GeneFit
from deseq_mc.stats.moderated.outlier_rule import Answers
from deseq_mc.stats.thresholds import threshold_test

LOG_2 = np.log(2)
Z_95 = 1.959964
NEGLIGIBLE = 1e-9


class ContrastTests:
    """Each row of `weights` is a contrast of the model matrix's coefficients. `threshold` is in log2."""

    def __init__(
        self,
        model: LinearModel,
        weights: Floats,
        threshold: float = 0.0,
        alternative: str = "greater-abs",
        corrected: bool = True,
    ) -> None:
        self._model, self._weights = model, model.contrast(weights.T).T
        self._threshold, self._alternative = threshold, alternative
        self._nulls = [null_of(model, row, corrected) for row in self._weights]
        self.comparisons = [comparison for comparison, _ in self._nulls]

    def __call__(self, gene_fit: GeneFit) -> Answers:
        estimates, errors, reach = self._estimates(gene_fit)
        log_pvalue, scores, dispersion, converged = self._against(0, gene_fit, estimates)
        stat = scores
        if self._threshold or self._alternative != "greater-abs":
            ends = (self._threshold, -self._threshold)
            from_ends = (self._against(end, gene_fit, estimates)[1] if end else scores for end in ends)
            stat, log_pvalue = threshold_test(next(from_ends), next(from_ends), self._alternative)
        effects = np.stack([estimates, errors, *interval(estimates, reach, scores)])
        return Answers(log_pvalue, stat, dispersion, (converged > 0) & gene_fit.converged, effects)

    def _against(self, value: float, gene_fit: GeneFit, estimates: Floats) -> Floats:
        """The log p-values, z-scores, dispersions and convergence of the tests against this value."""
        rows = []
        for (comparison, unit), estimate in zip(self._nulls, estimates, strict=True):
            shifted = replace(comparison, shift=np.exp2(value * unit)) if value else comparison
            tail, converged = tail_of(gene_fit, shifted)
            score = np.copysign(np.sqrt(tail.stat), estimate - value)
            rows.append((tail.log_pvalue, score, tail.dispersion, converged))
        return np.stack(rows, axis=1)

    def _estimates(self, gene_fit: GeneFit) -> tuple[Floats, Floats, Floats]:
        """In log2: estimates, standard errors, and the half-widths of 95% intervals."""
        data, parameters, typical = gene_fit.data, gene_fit.parameters.copy(), gene_fit.dispersions
        # As in DESeq2, a group of zeros gives a finite bound and not minus infinity.
        faint = np.flatnonzero(gene_fit.means.min(axis=0) < DESEQ2_MEAN_FLOOR)
        if len(faint):
            parameters[:, faint] = fit_glm(data.of_genes(faint), self._model, typical[faint]).parameters
        means, dispersions = fitted_means(parameters, data, self._model), typical * gene_fit.heaviness
        errors = standard_errors(self._model, means, data.dispersions(dispersions), self._weights) / LOG_2
        doubt = 0.0
        if gene_fit.posterior is not None:
            biological = np.mean(1 - 1 / (1 + dispersions * means), axis=0)
            doubt = gene_fit.posterior.variance * biological**2
        # Student's quantile, to first order in the variance of the squared error's log.
        return self._weights @ parameters / LOG_2, errors, errors * Z_95 * (1 + doubt * (Z_95**2 - 1) / 8)


def interval(estimates: Floats, reach: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Estimate ± reach, with the end nearer to 0 moved where it would contradict the test of 0."""
    by_test = np.abs(estimates) * np.minimum(Z_95 / np.maximum(np.abs(scores), NEGLIGIBLE), 1.05)
    inward = np.where(np.abs(scores) > Z_95, np.minimum(reach, by_test), np.maximum(reach, by_test))
    rising = estimates > 0
    return estimates - np.where(rising, inward, reach), estimates + np.where(rising, reach, inward)


def null_of(model: LinearModel, weights: Floats, corrected: bool) -> tuple[Comparison, Floats]:
    """The comparison with the model in which a contrast is 0, and log means under which it is 1.

    `weights` are on the model's parameters. Groups that the contrast does not touch keep their own means.
    """
    touched = (np.abs(weights) > NEGLIGIBLE * np.abs(weights).max())[: len(model.group_sizes)][model.groups]
    direction = model.basis.T @ (weights / np.sum(model.basis**2, axis=1))
    samples = np.flatnonzero(touched) if model.is_group_means else np.arange(model.samples)
    full = LinearModel.of_groups(model.groups[samples]) if model.is_group_means else model
    unit = direction[samples] / (direction @ direction)
    matrix = full.basis.T - np.outer(unit, full.basis @ direction[samples])
    reduced = LinearModel(matrix, np.where(touched, -1, model.groups)[samples], model.may_approximate)
    return Comparison(samples, full, reduced, corrected), unit[:, None]
