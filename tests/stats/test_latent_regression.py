"""How far `--latent` trusts the residuals, on normal values that hold two known factors."""

from typing import NamedTuple

import numpy as np
import pytest

from deseq_mc.stats.latent.regression import correction_of
from deseq_mc.stats.latent.spectrum import spectrum_of

GENES = 2000


class Outcome(NamedTuple):
    removed: float  # the share of the effects' part along the first factor
    variances: np.ndarray  # that the test meets along each axis, where the genes' own noise is 1
    spread: float  # the variance of the corrected effects


def corrected(df, along_factor, apart):
    """Correct effects that follow the first factor by so much, and have this deviation apart from it."""
    rng = np.random.default_rng(0)
    loadings, residuals = rng.normal(size=(2, GENES)), rng.normal(size=(df, GENES))
    residuals[:2] += np.array([[6], [4]]) * loadings
    effects = along_factor * loadings[0] + apart * rng.normal(size=GENES)
    spectrum = spectrum_of(residuals, df)
    scores = spectrum.axes.T @ residuals
    slopes, kept, _ = correction_of(effects[None], scores, spectrum)
    left = effects - (slopes @ scores)[0]
    return Outcome(1 - left @ loadings[0] / (effects @ loadings[0]), kept * spectrum.strengths, left.var())


def test_large_real_effects_keep_what_they_share_with_a_factor():
    assert corrected(6, along_factor=2, apart=4).removed < 0.2


def test_a_far_leaning_batch_goes_even_beside_large_real_effects():
    assert corrected(40, along_factor=12, apart=2.5).removed > 0.9


def test_large_real_effects_are_not_taken_for_noise():
    assert np.median(corrected(6, along_factor=0, apart=5).variances) < 2


def test_a_factor_that_the_residuals_miss_is_taken_for_noise():
    outcome = corrected(6, along_factor=0, apart=1.4)
    assert np.median(outcome.variances) == pytest.approx(outcome.spread, rel=0.05)


def test_effects_that_keep_one_factor_are_tested_against_the_others_too():
    assert corrected(6, along_factor=4, apart=5).variances[1] > 4**2 / 2


def test_independent_genes_never_show_a_factor():
    tables = (np.random.default_rng(seed).normal(size=(20, 300)) for seed in range(200))
    assert not any(spectrum_of(residuals, 20).has_factors for residuals in tables)
