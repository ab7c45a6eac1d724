"""The Cox-Reid adjusted likelihood of a gene's dispersion (Love, Huber and Anders 2014, equation 7)."""

import numpy as np
from scipy.special import gammaln

from deseq_mc.arrays import Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel

STIRLING_FROM = 30
TALLIED_PER_CELL = 30
MANY_SAMPLES = 30
# The nodes end where the log-likelihood has lain this far below its peak for this range of log dispersions.
# No interpolation of a plausible dispersion reaches further.
RULED_OUT, MARGIN = 50, 2.9
DF_PER_COVARIATE = 50  # From here on, the approximate determinant moves dispersions by 0.2% at most.


def cox_reid_likelihood(
    data: Observations, means: Floats, model: LinearModel, nodes: Floats, exact_from: Floats | None = None
) -> Floats:
    """Return log-likelihoods, nodes × genes, at evenly rising log dispersions, with the means held fixed.

    The terms without the dispersion, y·ln μ − ln y!, are left out. Many samples rule out most of the low
    nodes, and those are only extrapolated, unless they lie above a gene's `exact_from`.
    """
    distinct, their_noise, position = _distinct_cells(data)
    cells: list[np.ndarray] = [data.counts, position, means]
    if data.noise is not None:
        cells += [means * data.noise, np.broadcast_to(1 / data.noise, means.shape)]
    likelihood, genes = np.zeros((len(nodes), data.gene_count)), np.arange(data.gene_count)
    margin = round(MARGIN / (nodes[1] - nodes[0]))
    for node in reversed(range(len(nodes))):
        dispersion = np.exp(nodes[node])
        rising = _log_rising(distinct, 1 / (dispersion * their_noise))
        likelihood[node, genes] = _at_dispersion(dispersion, rising, model, *cells)
        if model.samples < MANY_SAMPLES or node + 2 * margin >= len(nodes):
            continue
        known = likelihood[node:, genes]
        is_done = known[:margin].max(axis=0) < known.max(axis=0) - RULED_OUT
        if exact_from is not None:
            is_done &= nodes[node + margin] < exact_from[genes]
        if is_done.any():
            likelihood[:node, genes[is_done]] = _continued(known[:3, is_done], node)
            genes, *cells = (each.compress(~is_done, axis=-1) for each in (genes, *cells))
        if len(genes) == 0:
            break
    return likelihood


def _at_dispersion(
    dispersion: float,
    rising: Floats,
    model: LinearModel,
    counts: Floats,
    position: Integers,
    means: Floats,
    scaled_means: Floats | None = None,
    sizes: Floats | None = None,
) -> Floats:
    """Return each gene's log-likelihood. The last two arrays are the means times the noise, and 1 over it."""
    inflation = dispersion * (means if scaled_means is None else scaled_means)
    inflation += 1
    determinant = _log_determinant(model, means / inflation)
    logs = np.log(inflation, out=inflation)
    of_sizes = logs.sum(axis=0) if sizes is None else np.einsum("sg,sg->g", sizes, logs)
    of_means = np.einsum("sg,sg->g", counts, logs) + of_sizes / dispersion
    return rising.take(position).sum(axis=0) - of_means - determinant / 2


def _continued(lowest: Floats, count: int) -> Floats:
    """Continue three falling values by so many lower nodes, with steps that keep their last ratio."""
    last, earlier = np.maximum(np.diff(lowest, axis=0), 1e-9)
    steps = last * np.minimum(last / earlier, np.e) ** np.arange(1, count + 1)[:, None]
    return (lowest[0] - np.cumsum(steps, axis=0))[::-1]


def _log_determinant(model: LinearModel, weights: Floats) -> Floats:
    """Return that of X'WX. Where the model may approximate, the covariates share one mean weight."""
    is_large = model.residual_df > DF_PER_COVARIATE * len(model.covariates)
    if model.is_group_means or not (model.may_approximate or is_large):
        return model.factored(weights).log_determinant()
    of_groups, leveraged = model.group_sums(weights), weights * model.covariate_shares[:, None]
    # A sample tells of the covariates only beside the other samples of its group.
    beside_others = model.group_sums(leveraged)
    leveraged *= weights
    beside_others -= model.group_sums(leveraged) / of_groups
    # This power mean over the groups is right to second order in how their weights differ.
    covariates, shares = len(model.covariates), model.group_sums(np.mean(model.covariates**2, axis=0))
    power = max(model.residual_df, 1) / (model.residual_df + covariates)
    mean_weight = shares ** (1 - power) @ np.maximum(beside_others, 1e-12) ** power
    return np.log(of_groups).sum(axis=0) + covariates / power * np.log(mean_weight)


def _distinct_cells(data: Observations) -> tuple[Floats, Floats, Integers]:
    """Return the pairs of count and noise that occur, and each cell's. gammaln is slow, and they repeat."""
    counts, position = _distinct(data.counts)
    if data.noise is None:
        return counts, np.ones(1), position
    # Within a sample, only a count that is left out has another noise. It is 0, and so has no term.
    noises, of_sample = np.unique(data.noise.min(axis=1), return_inverse=True)
    pairs, of_pair = _distinct(position * len(noises) + of_sample[:, None])
    return counts[pairs // len(noises)], noises[pairs % len(noises)], of_pair


def _distinct(values: np.ndarray) -> tuple[np.ndarray, Integers]:
    """The values that occur, none negative, and each cell's. Small whole numbers need no sorting."""
    whole, highest = values.astype(np.intp), values.max(initial=0)
    if highest > TALLIED_PER_CELL * values.size or not np.array_equal(whole, values):
        found, position = np.unique(values, return_inverse=True)
        return found, position.reshape(values.shape)
    occurs, places = np.zeros(int(highest) + 1, bool), np.empty(int(highest) + 1, np.intp)
    occurs[whole] = True
    found = np.flatnonzero(occurs)
    places[found] = np.arange(len(found))
    return found.astype(values.dtype), places.take(whole)


def _log_rising(counts: Floats, size: Floats) -> Floats:
    """ln Γ(count + size) − ln Γ(size) − count·ln size."""
    if size.min() < STIRLING_FROM:
        return gammaln(counts + size) - gammaln(size) - counts * np.log(size)
    # Near Poisson the two gammas are huge and nearly equal; in Stirling's series they cancel on paper.
    inverse = 1 / (counts + size)
    series = inverse * (1 / 12 - inverse * inverse / 360) - (1 / 12 - 1 / (360 * size**2)) / size
    return (counts + (size - 0.5)) * np.log1p(counts / size) - counts + series
