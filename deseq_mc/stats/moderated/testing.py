"""Test every gene, so that no result rests on a spike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.priors import SharedDispersion
from deseq_mc.stats.moderated.fixed import Fit, FixedFitter, Variances, fit_means
from deseq_mc.stats.moderated.hypotheses import Null
from deseq_mc.stats.moderated.posterior import posterior_grid
from deseq_mc.stats.moderated.rows import Alternative, FitTests, Row
from deseq_mc.stats.moderated.spikes import cap_spikes, find_spikes
from deseq_mc.stats.numerics.blocks import map_blocks

NO_OUTLIER = -1
ROUNDING = 1e-4  # of a fit, which must not choose between two equal effects
INFLUENTIAL = 1  # standard errors by which a gene's spikes move the tested effect


class TestResults(NamedTuple):
    """The fields of `Row` for hypotheses × genes, and what became of the spikes."""

    log_pvalue: Floats
    stat: Floats
    dispersion: Floats
    converged: Flags
    effects: Floats  # hypotheses × (estimate, error, low, high) × genes
    outlier: Integers  # the sample whose spike sways the hypothesis, or NO_OUTLIER
    leaves_out: Flags  # whether the row comes from the fit without the gene's spikes
    spikes: Flags  # samples × genes


def test_known(
    data: Observations,
    fitter: FixedFitter,
    dispersions: Floats,
    nulls: Sequence[Null],
    alternative: Alternative,
) -> TestResults:
    """Run the plain likelihood-ratio test, for dispersions that are known."""

    def of_block(block: slice) -> TestResults:
        genes, known = data.of_genes(block), dispersions[block]
        fit = fit_means(genes, fitter.of_rows, Variances(known))
        return _without_spikes(FitTests(fitter, fit, alternative), nulls, genes)

    return map_blocks(of_block, data.gene_count, len(data.counts))


def test_moderated(
    data: Observations,
    fitter: FixedFitter,
    shared: SharedDispersion,
    nulls: Sequence[Null],
    alternative: Alternative,
) -> TestResults:
    """Run the moderated test. `data` carries the multipliers of `shared`."""
    samples = len(data.counts)
    (spikes,) = map_blocks(
        lambda block: (find_spikes(data.of_genes(block), fitter.within, shared.prior),),
        data.gene_count,
        samples,
    )
    is_spiked = spikes.any(axis=0)
    plain, spiked = np.flatnonzero(~is_spiked), np.flatnonzero(is_spiked)

    def of_plain(block: slice) -> TestResults:
        genes = data.of_genes(plain[block])
        return _without_spikes(FitTests(fitter, fitter.fit(genes, shared), alternative), nulls, genes)

    def of_spiked(block: slice) -> TestResults:
        genes, marked = data.of_genes(spiked[block]), spikes.take(spiked[block], axis=1)
        return _around_spikes(genes, marked, fitter, shared, nulls, alternative)

    # A cell of the grid passes through about a quarter of the operations that a count does.
    cells = samples + len(posterior_grid(shared.prior, fitter.within.residual_df).log_dispersions) // 4
    if len(plain) == 0 or len(spiked) == 0:
        return map_blocks(of_spiked if len(spiked) else of_plain, data.gene_count, cells)
    parts = map_blocks(of_plain, len(plain), cells), map_blocks(of_spiked, len(spiked), cells)
    order = np.argsort(np.r_[plain, spiked])
    return TestResults._make(
        np.concatenate(pair, axis=-1).take(order, axis=-1) for pair in zip(*parts, strict=True)
    )


def _without_spikes(tests: FitTests, nulls: Sequence[Null], data: Observations) -> TestResults:
    none = np.full(data.gene_count, NO_OUTLIER, dtype=np.int32), np.zeros(data.gene_count, dtype=bool)
    return _stacked(
        [(*tests.test(null)[0], *none) for null in nulls], np.zeros(data.counts.shape, dtype=bool)
    )


def _around_spikes(
    data: Observations,
    spikes: Flags,
    fitter: FixedFitter,
    shared: SharedDispersion,
    nulls: Sequence[Null],
    alternative: Alternative,
) -> TestResults:
    """Take each row from the fit without the spikes, unless they shrink its effect without reversing it.

    To leave out the highest count of a low group would otherwise widen a change. A row that keeps
    spikes which sway it is tested again, at a dispersion that allows for them.
    """
    without = fitter.fit(data.without(spikes), shared)
    whole = fit_means(data, fitter.of_rows, without.variances, without.parameters)
    both = [FitTests(fitter, fit, alternative) for fit in (without, whole)]
    heights, weights = spikes * data.counts / without.means, whole.weights()
    rows = []
    for null in nulls:
        (first, effect), (second, with_spikes) = (tests.test(null) for tests in both)
        samples = np.arange(len(spikes)) if null.samples is None else null.samples
        is_shrunk = np.sum(with_spikes**2, axis=0) < (1 - ROUNDING) * np.sum(effect**2, axis=0)
        leaves_out = ~is_shrunk | (np.sum(effect * with_spikes, axis=0) <= 0)
        row = Row._make(np.where(leaves_out, *pair) for pair in zip(first, second, strict=True))

        is_swayed = (
            weights[samples].mean(axis=0) * np.sum((with_spikes - effect) ** 2, axis=0) > INFLUENTIAL**2
        )
        highest = samples[heights[samples].argmax(axis=0)].astype(np.int32)
        rows.append((*row, np.where(is_swayed, highest, NO_OUTLIER), leaves_out))
    results = _stacked(rows, spikes)

    keeps = (results.outlier != NO_OUTLIER) & ~results.leaves_out
    genes = np.flatnonzero(keeps.any(axis=0))
    if len(genes):
        tests = FitTests(fitter, _fit_with_spikes(data.of_genes(genes), fitter, shared), alternative)
        for place, (null, chosen) in enumerate(zip(nulls, keeps[:, genes], strict=True)):
            if chosen.any():
                for name, values in tests.test(null)[0]._asdict().items():
                    getattr(results, name)[place][..., genes[chosen]] = values[..., chosen]
    return results


def _fit_with_spikes(data: Observations, fitter: FixedFitter, shared: SharedDispersion) -> Fit:
    """Fit every count, at the dispersion that the gene has with its spikes capped.

    A variable gene often has a count that just passes for a spike, and would look too steady without it.
    """
    capped = fitter.fit(data.with_counts(cap_spikes(data, fitter.within, shared.prior)), shared)
    return fit_means(data, fitter.of_rows, capped.variances, capped.parameters)


def _stacked(rows: Sequence[tuple[np.ndarray, ...]], spikes: Flags) -> TestResults:
    return TestResults._make([*(np.stack(field) for field in zip(*rows, strict=True)), spikes])
