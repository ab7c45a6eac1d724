"""Gamma-Poisson counts with a known truth: the model of voom (Law et al. 2014), as the paper uses it."""

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers

ABUNDANCE_LOG_SD = 1.6
DEPTH_LOG_SD = 0.2
DISPERSION_DF = 40
FAINTEST_MEAN = 0.01
SUBJECT_SD_LOG_SD = 0.5


def draw_means(rng: np.random.Generator, genes: int, depth: float, near_zero: float) -> Floats:
    """Draw each gene's expected count at the typical depth.

    It is log-normal, or under one read for a share of the genes.
    """
    silent = rng.permutation(genes) < min(round(near_zero * genes), genes - 1)
    abundances = rng.lognormal(0, ABUNDANCE_LOG_SD, genes)
    background = np.exp(rng.uniform(np.log(FAINTEST_MEAN), 0, genes))
    return np.where(silent, background, abundances * depth / abundances[~silent].sum())


def draw_size_factors(rng: np.random.Generator, samples: int, span: float | None) -> Floats:
    """Draw log-normal size factors, or shuffle evenly spaced ones that differ up to `span` times."""
    if span is None:
        return rng.lognormal(0, DEPTH_LOG_SD, samples)
    return span ** rng.permutation(np.linspace(-0.5, 0.5, samples))


def draw_dispersions(rng: np.random.Generator, means: Floats, bcv: float, bcv_trend: float) -> Floats:
    """Draw each gene's dispersion, scattered around a trend that falls with the mean."""
    scatter = DISPERSION_DF / rng.chisquare(DISPERSION_DF, len(means))
    return (bcv + bcv_trend / np.sqrt(means)) ** 2 * scatter


def draw_effects(rng: np.random.Generator, genes: int, share: float, size: float, spread: float) -> Floats:
    """Draw the log2 fold changes. Most are 0, and of the rest half go up and half down."""
    order = rng.permutation(genes)
    sizes = np.abs(rng.normal(size, spread, genes))
    return np.where(order < round(share * genes), np.where(order % 2, -sizes, sizes), 0)


def draw_profiles(rng: np.random.Generator, genes: int, conditions: int, pattern: str) -> Floats:
    """Draw the part of each gene's effect that each condition shows, conditions × genes."""
    positions = np.arange(conditions)[:, None]
    if pattern == "graded":
        return np.broadcast_to(positions / (conditions - 1), (conditions, genes))
    changed = rng.integers(conditions, size=genes) if pattern == "any" else np.full(genes, conditions - 1)
    return (positions == changed).astype(float)


def draw_subject_spreads(rng: np.random.Generator, typical: Floats) -> Floats:
    """Draw how much each gene differs among subjects, so that genes differ in their correlation."""
    return typical * rng.lognormal(0, SUBJECT_SD_LOG_SD, len(typical))


def draw_attendance(rng: np.random.Generator, is_first: Flags, visits: int, missing: float) -> Flags:
    """Draw who comes to which visit, subjects × visits.

    All come at least once, and the first of each condition every time.
    """
    chances = rng.random((len(is_first), visits))
    return (chances >= missing) | (chances == chances.max(axis=1, keepdims=True)) | is_first[:, None]


def draw_counts(
    rng: np.random.Generator,
    size_factors: Floats,
    means: Floats,
    dispersions: Floats,
    effects: list[tuple[Floats, Integers]],
) -> Floats:
    """Draw negative binomial counts, samples × genes.

    Each effect is a levels × genes matrix of log2 fold changes, with each sample's level.
    """
    counts = np.empty((len(size_factors), len(means)))
    shapes = 1 / np.maximum(dispersions, 1e-12)  # A gamma variable has no form for exactly no variance.
    for sample, size_factor in enumerate(size_factors):
        log_ratios = sum(by_level[levels[sample]] for by_level, levels in effects)
        counts[sample] = rng.poisson(rng.gamma(shapes, size_factor * means * np.exp2(log_ratios) / shapes))
    return counts
