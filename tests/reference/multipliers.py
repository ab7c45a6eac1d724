"""The section "Multipliers" of docs/moderated-test.md, for at most 3,000 genes and 500 samples."""

import numpy as np

from tests.reference.model import mean_count


def learn_multipliers(y, design):
    """Return each sample's multiplier g, which its group has, and u, which is its own."""
    y = y[deep_genes(y, design)]
    G, f = len(y), design.f
    g, u = np.ones(design.n), np.ones(design.n)
    if G < 100 or design.d < 2:
        return g, u

    e = design.residuals(design.log_counts(y))
    v, noise = sample_variances(y, e, design)

    def mean_variance(chosen):
        return np.average(v[chosen], weights=f[chosen])

    def b(R, V):
        return 1 + max(R - 1, 0) * V / max(V - noise, V / np.sqrt(G))

    unit = e / np.linalg.norm(e, axis=1, keepdims=True)
    S = unit.T @ unit
    o = np.minimum(1, f**2 / (np.diag(S) * np.diag(np.linalg.pinv(S, rcond=1e-10))))
    stands_out = np.zeros(design.n, bool)
    for i in range(design.n):
        others = np.arange(design.n) != i
        rest = others & (design.groups == design.groups[i])
        bar = max(3, 224 / design.d**2) * max(mean_variance(rest), mean_variance(others))
        stands_out[i] = v[i] * o[i] > bar

    for group in np.unique(design.groups):
        members = design.groups == group
        inside, outside = members & ~stands_out, ~members & ~stands_out
        V, D = mean_variance(inside), f[inside].sum()
        if outside.any():
            V_other, D_other = max(mean_variance(outside), noise), f[outside].sum()
            chance = np.sqrt(0.3**2 / D_other + 5.44 * (1 / D + 1 / D_other) / G)
            g[members] = b(V / V_other * np.exp(-chance), V_other)
        U = max(V, mean_variance(~stands_out))
        for i in np.flatnonzero(members & stands_out):
            u[i] = b(v[i] / U, U)
    return np.round(g / g.min(), 1), np.round(u, 1)


def deep_genes(y, design):
    """Return the rows of the genes that the multipliers are learned from."""
    m = mean_count(y)
    r = min(design.s[design.groups == group].mean() for group in design.groups) / design.s.mean()
    rows = np.flatnonzero(m >= 10 / r)
    if len(rows) < 100:
        rows = np.argsort(-m)[:100]
    return rows[m[rows] >= 10]


def sample_variances(y, e, design):
    """Return each sample's variance v, and the counting noise c̄ that each of them holds."""
    f, d = design.f, design.d
    q = np.median(e**2, axis=0) / 0.455
    A = (np.eye(design.n) - design.H) ** 2
    v = q.sum() / d + np.linalg.pinv(A, rcond=0.1) @ (q - q.sum() / d * f)
    c = np.median(1 / (design.s * np.exp(design.log_counts(y) @ design.H) + 0.5), axis=0)
    noise = f @ c / d
    return np.maximum(v - c, 0) + noise, noise


def sample_weights(g, u):
    """Return the multipliers w."""
    return g * u / g.mean()


def unequal_groups(g, t, df):
    """Return the factor φ₂ of a hypothesis that takes the leverages t."""
    return 1 + 4 * np.log(g).var() * (t @ t / df - 1 / len(g))
