from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats

from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.design.testable import from_formula
from deseq_mc.model.results import Status
from deseq_mc.stats.multiplicity.procedures import adjusted, benjamini_hochberg
from deseq_mc.steps.dispersion import PRIOR, estimate_dispersion
from deseq_mc.steps.options.fitting import DispersionOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.options.testing import MultiOptions
from deseq_mc.steps.simulate import simulate
from deseq_mc.steps.testing.moderated import test_jointly as jointly


def matrix_of(table, formula):
    return design_of(replace(table, experiment=replace(table.experiment, formula=formula))).matrix


def moderated(table, reduced):
    return jointly(table, design_of(table), from_formula(design_of(table), reduced), MultiOptions())[1]


@pytest.mark.parametrize(
    ("scenario", "reduced"), [({}, "~ 1"), ({"paired": True}, "~ subject"), ({"batches": 2}, "~ batch")]
)
def test_holds_the_false_discovery_rate(scenario, reduced):
    simulation = simulate(
        SimulateOptions(genes=8000, depth=4e6, replicates=4, changed=0.2, pattern="any", seed=6, **scenario)
    )
    changed = simulation.truth["changed"].to_numpy() == 1
    pvalues = np.exp(
        moderated(estimate_dispersion(simulation.table, DispersionOptions()), reduced).log_pvalue
    )
    hits = adjusted(pvalues, benjamini_hochberg) < 0.05
    assert np.mean(~changed[hits]) < 0.06
    assert np.mean(hits[changed]) > 0.5
    assert np.mean(pvalues[~changed] < 0.05) == pytest.approx(0.05, abs=0.01)


def test_holds_its_level_where_the_chi_square_tail_is_too_light():
    table = simulate(SimulateOptions(genes=20000, depth=2e7, changed=0, bcv=1, seed=7)).table
    pvalues = np.exp(
        moderated(estimate_dispersion(table, DispersionOptions(), parts=[PRIOR]), "~ 1").log_pvalue
    )
    assert np.mean(pvalues < 0.05) == pytest.approx(0.05, abs=0.008)  # 0.068 without Bartlett's factor


def test_with_a_known_dispersion_it_is_the_likelihood_ratio_test():
    table = estimate_dispersion(
        simulate(SimulateOptions(genes=3, depth=300, replicates=4, batches=2)).table,
        DispersionOptions(value=0.1),
    )

    def best(counts, matrix):
        def loss(coefficients):
            means = table.size_factors * np.exp(matrix.values @ coefficients)
            return -stats.nbinom.logpmf(counts, 10, 10 / (10 + means)).sum()

        return -optimize.minimize(loss, np.eye(len(matrix.names))[0] * np.log(counts.mean())).fun

    full, reduced = design_of(table).matrix, matrix_of(table, "~ batch")
    expected = [2 * (best(counts, full) - best(counts, reduced)) for counts in table.counts.T]
    evidence = moderated(table, "~ batch")
    assert evidence.stat == pytest.approx(expected, abs=1e-5)
    assert evidence.log_pvalue == pytest.approx(stats.chi2.logsf(expected, 2), abs=1e-5)


def test_a_gene_without_reads_has_no_test():
    table = simulate(SimulateOptions(genes=50)).table
    table.counts[:, 7] = 0
    evidence = moderated(estimate_dispersion(table, DispersionOptions()), "~ 1")
    assert np.flatnonzero(np.isnan(evidence.log_pvalue)).tolist() == [7]
    assert evidence.status[7] == Status.ALL_ZERO
