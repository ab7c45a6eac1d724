"""The negative binomial GLM with a log link, for a block of genes with known dispersions."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel

DESEQ2_MEAN_FLOOR = 0.5
MOST_STEPS = 100
# Newton's method squares the error, so the log means end within about 1e-8 of the optimum.
LAST_STEP = 1e-4


class GlmFit(NamedTuple):
    parameters: Floats  # of the LinearModel, in natural logs
    converged: Flags


def fit_glm(
    data: Observations,
    model: LinearModel,
    dispersions: Floats,
    floor: float = DESEQ2_MEAN_FLOOR,
    start: Floats | None = None,
    last_step: float = LAST_STEP,
    precisions: Floats | None = None,
    constraint: Floats | None = None,
) -> GlmFit:
    """Maximise the likelihood, continued as a parabola in the log mean where a mean is below `floor`.

    That maximum is the fixed point of IRLS with floored means, which is what DESeq2 reports, and it is
    finite for a group of zeros. A tiny floor gives the plain maximum-likelihood fit.

    With `precisions`, the model has further rows after the samples, each normal around 0. With
    `constraint`, that weighted sum of the rows keeps the value that it has at `start`.
    """
    parameters = _start(data, model, floor) if start is None else start.copy()
    counts, dispersions = data.counts, data.dispersions(dispersions)
    active = np.arange(data.gene_count)
    rows = model.predict(parameters)
    rows[: len(counts)] += np.log(data.size_factors)
    for _ in range(MOST_STEPS):
        scores, curvature = _derivatives(counts, rows[: len(counts)], dispersions, floor)
        if precisions is not None:
            scores = np.vstack([scores, -precisions * rows[len(counts) :]])
            curvature = np.vstack([curvature, precisions])
        step = _newton_step(model, scores, curvature, constraint)
        change = model.predict(step)
        size = np.abs(change).max(axis=0) + 1e-300
        # The curvature changes by at most e^size along the step, so this fraction of it cannot overshoot.
        damping = np.log1p(size) / size
        parameters[:, active] += step * damping
        change *= damping
        rows += change
        moving = np.flatnonzero(size > last_step)
        if len(moving) < len(active):
            active, dispersions = active[moving], dispersions.take(moving, axis=-1)
            counts, rows = counts.take(moving, axis=1), rows.take(moving, axis=1)
            precisions = None if precisions is None else precisions.take(moving, axis=1)
        if len(active) == 0:
            break
    converged = np.ones(parameters.shape[1], dtype=bool)
    converged[active] = False
    return GlmFit(parameters, converged)


def fitted_means(parameters: Floats, data: Observations, model: LinearModel) -> Floats:
    return np.exp(model.predict(parameters)) * data.size_factors


def information_weights(means: Floats, dispersions: Floats | float) -> Floats:
    """Each sample's Fisher information about its log mean."""
    return means / (1 + dispersions * means)


def standard_errors(model: LinearModel, means: Floats, dispersions: Floats, contrasts: Floats) -> Floats:
    """Contrasts × genes, in natural logs. Each row of `contrasts` weights the model's parameters."""
    equations = model.equations(information_weights(np.maximum(means, DESEQ2_MEAN_FLOOR), dispersions))
    return np.sqrt([equations.variance(contrast) for contrast in contrasts])


def likelihood_ratio(counts: Floats, full: Floats, reduced: Floats, dispersions: Floats | float) -> Floats:
    """Twice the log-likelihood of the means `full`, less that of the means `reduced`."""
    sizes = 1 / dispersions
    spread = np.log((full + sizes) / (reduced + sizes))
    return 2 * np.sum(counts * np.log(full / reduced) - (counts + sizes) * spread, axis=0)


def _start(data: Observations, model: LinearModel, floor: float) -> Floats:
    """Return the slopes of the log counts, and the groups' means that go with them."""
    normalized, slopes = (
        np.maximum(data.counts, floor / np.e) / data.size_factors,
        np.empty((0, data.gene_count)),
    )
    if not model.is_group_means:
        slopes = model.covariates @ np.log((data.counts + 0.5) / data.size_factors) / model.samples
        normalized /= np.exp(model.covariates.T @ slopes)
    return np.vstack([np.log(model.group_means(normalized)), slopes])


def _newton_step(model: LinearModel, scores: Floats, curvature: Floats, constraint: Floats | None) -> Floats:
    equations = model.equations(curvature)
    if constraint is None:
        return equations.solve(scores)
    of_parameters, response = model.basis @ constraint, equations.solve(constraint[:, None])
    variance = of_parameters @ response
    # Less Lagrange's multiple of the constraint, the scores vanish at the optimum. A rough solve will do.
    multiple = np.einsum("rg,rg->g", model.predict(response), scores) / variance
    step = equations.solve(scores - constraint[:, None] * multiple)
    return step - response * (of_parameters @ step / variance)


def _derivatives(
    counts: Floats, log_means: Floats, dispersions: Floats, floor: float
) -> tuple[Floats, Floats]:
    """Return each count's score and curvature in its log mean."""
    # In place: this is the innermost loop of every test, and fresh arrays would fall out of the cache.
    means = np.maximum(log_means, np.log(floor))
    np.exp(means, out=means)
    damped = dispersions * means
    damped += 1
    np.reciprocal(damped, out=damped)
    scores = counts - means
    scores *= damped
    weights = np.multiply(means, damped, out=means)
    curvature = dispersions * counts
    curvature += 1
    curvature *= damped
    curvature *= weights
    floored = np.flatnonzero(log_means < np.log(floor))
    curvature.put(floored, weights.take(floored))
    shortfall = np.log(floor) - log_means.take(floored)
    scores.put(floored, scores.take(floored) + weights.take(floored) * shortfall)
    return scores, curvature
