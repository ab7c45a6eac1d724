"""DESeq2's prior variance at three or fewer degrees of freedom, where ln χ² is too skewed for moments.

It is the variance v for which ln(χ²/df) + N(0, v) best matches the histogram of the residuals. R simulates
those candidates from a fixed seed. The exact distributions would differ from its draws enough to change
up to 4% of the hits, so the histograms of the same draws are stored, by reference_residuals.R.
"""

from pathlib import Path

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.numerics.local_regression import fit_local_curve

MOST_DF = 3
REFERENCE = Path(__file__).with_name("reference_residuals.tsv.gz")
BIN_EDGES = np.linspace(-10, 10, 41)
VARIANCES = np.linspace(0, 8, 200)
SMOOTHING_SPAN, CANDIDATES = 0.2, 1000
# Where R's loess fits for these variances: just beyond their ends, and at their 32-quantiles.
KNOTS = [-0.04, *VARIANCES[(25 * np.arange(1, 32) - 1) // 4].tolist(), 8.04]


def variance_matching_histogram(residuals: Floats, df: int) -> float:
    counts = np.histogram(residuals, BIN_EDGES)[0]
    if not counts.any():
        return 0.0
    observed = counts / counts.sum()
    reference = np.loadtxt(REFERENCE, skiprows=(df - 1) * len(VARIANCES), max_rows=len(VARIANCES))
    shares = reference / reference.sum(axis=1, keepdims=True)
    # The smallest share that either histogram has keeps the log of an empty bin finite.
    cushions = np.min(shares, axis=1, where=shares > 0, initial=observed[counts > 0].min(), keepdims=True)
    divergences = np.log((observed + cushions) / (shares + cushions)) @ observed
    smooth = fit_local_curve(VARIANCES, divergences, np.ones(len(VARIANCES)), SMOOTHING_SPAN, KNOTS)
    candidates = np.linspace(VARIANCES[0], VARIANCES[-1], CANDIDATES)
    return float(candidates[smooth(candidates).argmin()])
