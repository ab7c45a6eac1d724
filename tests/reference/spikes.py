"""The section "Spikes" of docs/moderated-test.md."""

import numpy as np
from scipy import stats

from tests.reference.model import deviance, mean_count


def find_spikes(y, w, design, prior):
    """Return which counts are spikes, and the capped counts."""
    M, variance = prior.at(mean_count(y))
    found = [spikes_of_gene(*gene, w, design) for gene in zip(y, M, variance, strict=True)]
    spikes, caps = map(np.array, zip(*found, strict=True))
    return spikes, np.where(spikes, caps, y)


def spikes_of_gene(y, M, variance, w, design):
    n, d, h, f = design.n, design.d, design.h, design.f
    free = f > 1e-9

    def excess(z):
        return np.divide(design.residuals(z), f, out=np.zeros(n), where=free)

    spikes, caps = np.zeros(n, bool), np.zeros(n)
    z = design.log_counts(y)
    if excess(z).max() <= np.log(5):
        return spikes, caps

    J = min(int(np.ceil(n / 10)), d)
    height = np.round(excess(z) * np.sqrt(abs(f) / w), 9)
    candidates = sorted(np.flatnonzero(free), key=lambda i: (-height[i], -z[i]))[:J]
    for _ in range(2):
        z[candidates] -= excess(z)[candidates]
    predicted = z @ design.H
    predicted[candidates] = z[candidates]
    predicted = np.maximum(0.5, design.s * np.exp(predicted))

    prior_df = 1 + 2 / variance
    df = prior_df + d - J
    Q = max(0, np.delete((design.residuals(z) ** 2 - f / predicted) / w, candidates).sum())
    alpha = max((prior_df * np.exp(M) + Q) / df, Q / max(d - J, 1))

    for i in candidates:
        mean = h[i] * y[i] + f[i] * predicted[i]
        own, others = deviance(np.array([y[i], predicted[i]]), mean, alpha * w[i])
        if y[i] + 0.5 > 5 * predicted[i]:
            t, t0 = np.sqrt(own + others * f[i] / h[i]), stats.t.isf(0.01 / n, df)
            spikes[i] = stats.t.sf(t, df) < 0.01 / n
            caps[i] = np.floor(predicted[i] * (y[i] / predicted[i]) ** min(t0**2 / t**2, 1))

    original = design.log_counts(y)
    for block in np.unique(design.blocks):
        inside = design.blocks == block
        if spikes[inside].sum() >= max(2, inside.sum() / 2):
            spikes[inside] = False
        neighbours = [original[j] for j in np.flatnonzero(~inside) if j not in candidates]
        for i in np.flatnonzero(spikes & inside) if inside.sum() == 2 else ():
            spikes[i] = min(abs(neighbours - original[i])) >= min(abs(neighbours - z[i]))
    return spikes, caps
