"""Groups that vary unequally: each gets a multiplier of the dispersion, which the genes share."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.grid import log_mean

FEWEST_READS, FEWEST_GENES, MOST_BINS = 5, 100, 3
# Genes vary together, so by chance a sample's log variance over all of them varies by about this much.
# A group that looks tight is trusted less than one that looks noisy: that error makes false hits.
CHANCE_ABOVE, CHANCE_BELOW = 0.3, 0.8
MARGIN = 0.7
SMALL_DF, STANDS_OUT = 4.5, 1.3
STEP = 0.1  # in logs; with few distinct multipliers, the likelihood can reuse its gamma functions
NEGLIGIBLE = 0.35
LARGEST = 50
MOST_UNMIXED = 3000  # samples


@dataclass(frozen=True)
class Noise:
    """For each group, its log multiplier as a broken line in a gene's log mean."""

    groups: list[int]  # by sample
    log_means: list[float]
    log_multipliers: list[list[float]]

    def of(self, data: Observations) -> Observations:
        at = log_mean(data.counts)
        curves = np.array([np.interp(at, self.log_means, curve) for curve in self.log_multipliers])
        return data._replace(noise=np.exp(STEP * np.rint(curves / STEP))[self.groups])


def fit_noise(data: Observations, model: LinearModel, groups: Integers) -> Noise | None:
    """None where the groups vary alike, or there is too little to tell."""
    members = (groups == np.arange(groups.max() + 1)[:, None]).astype(float)
    df = members @ (1 - model.leverage)
    counted = np.flatnonzero(np.median(data.counts, axis=0) >= FEWEST_READS)
    if len(counted) < FEWEST_GENES or np.count_nonzero(df > 0.5) < 2:
        return None
    at = log_mean(data.counts)
    edges = np.quantile(at[counted], np.linspace(0, 1, min(len(counted) // FEWEST_GENES, MOST_BINS) + 1))
    bins = [counted[(at[counted] >= low) & (at[counted] <= high)] for low, high in pairwise(edges)]
    mixing = _mixing(model, members)
    ratios = np.array([_ratios(data.of_genes(genes), model, members, mixing) for genes in bins]).T
    curves = _log_multipliers(*_with_small_groups_pooled(ratios, np.maximum(df, 1e-9)[:, None]))
    if np.ptp(curves, axis=0).max() < NEGLIGIBLE:
        return None
    return Noise(groups.tolist(), [float(np.median(at[genes])) for genes in bins], curves.tolist())


def _mixing(model: LinearModel, members: Floats) -> Floats:
    """How much of each group's variance ends in each group's residuals. Covariates mix them."""
    if model.samples > MOST_UNMIXED:
        return np.diag(members @ (1 - model.leverage))
    identity = np.eye(model.samples)
    return members @ (identity - model.project(identity)) ** 2 @ members.T


def _ratios(data: Observations, model: LinearModel, members: Floats, mixing: Floats) -> Floats:
    """Each group's biological variance over the pooled one, from its samples' mean absolute residuals."""
    logs = np.log((data.counts + 0.5) / data.size_factors)
    fitted = model.project(logs)
    sizes = np.abs(logs - fitted)
    sizes = np.minimum(sizes, np.quantile(sizes, 0.95, axis=1, keepdims=True))  # against spikes
    squares = members @ (sizes.mean(axis=1) / 0.777) ** 2  # that mean for a standard normal
    df = mixing.sum(axis=1)
    pooled = squares.sum() / df.sum()
    scale = np.sqrt(np.maximum(df, 1))
    departures = np.linalg.lstsq(mixing / scale / scale[:, None], (squares - df * pooled) / scale, rcond=0.1)[
        0
    ]
    shot = np.mean((np.exp(fitted) * data.size_factors + 0.5) ** -0.5, axis=1) ** 2
    shot = members @ shot / members.sum(axis=1)
    usual_shot = shot @ df / df.sum()
    # Where counting noise is most of the variance, small errors must not become large multipliers.
    biological = max(pooled - usual_shot, pooled / 3, 1e-12)
    return np.clip(1 + (departures / scale - (shot - usual_shot)) / biological, 1 / LARGEST, LARGEST)


def _with_small_groups_pooled(ratios: Floats, df: Floats) -> tuple[Floats, Floats]:
    """Of several small groups one is tight by chance, so all that do not stand out as noisy count as one."""
    usual = (df < SMALL_DF) & (ratios.mean(axis=1, keepdims=True) < STANDS_OUT)
    together = max(np.sum(usual * df), 1e-9)
    pooled = np.sum(usual * df * ratios, axis=0) / together
    return np.where(usual, pooled, ratios), np.where(usual, together, df)


def _log_multipliers(ratios: Floats, df: Floats) -> Floats:
    """Towards 1, as far as chance explains each group's departure."""
    departures = np.log(ratios).mean(axis=1, keepdims=True)
    chance = np.where(ratios > 1, CHANCE_ABOVE, CHANCE_BELOW) ** 2 / df
    trust = departures**2 / (departures**2 + chance)
    # Where groups do differ, a small one's variance is the least sure, so it gets a margin.
    margin = MARGIN * np.clip(np.ptp(departures) * 2 - 1, 0, 1) / np.sqrt(np.maximum(df, 1))
    return np.log(1 + trust * (ratios - 1)) + margin
