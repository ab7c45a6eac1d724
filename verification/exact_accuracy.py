"""The accuracy of the exact test's `auto` sampler, and the honesty of its error, against four oracles."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from deseq_mc.stats.exact.engine import Sampling, exact_test
from tests.stats.exact import oracles
from tests.stats.exact.cases import WORKED, accuracy_limit, simulated_gene, worked_null
from verification.harness import Check, Context

# For each number of conditions: the largest total that is summed exactly, and the numbers of genes that
# are summed, that get a long run (totals up to 1e8), and that are tried in the limit (totals up to 1e10).
PLANS = {
    2: (200_000, 400, 24, 300),
    3: (1_200, 600, 36, 300),
    6: (100, 300, 36, 300),
    12: (80, 200, 24, 300),
    24: (60, 40, 6, 200),
    50: (40, 12, 0, 100),
}
CLASSIC_CONDITIONS = (2, 3, 6, 12)


class Setting(NamedTuple):
    conditions: int
    classic: bool
    ordering: str

    def __str__(self):
        method = f"classic {self.ordering}" if self.classic else "exact"
        return f"{self.conditions} conditions, {method}"


SETTINGS = [
    *(Setting(conditions, False, "deviance") for conditions in PLANS),
    *(Setting(conditions, True, "probability") for conditions in CLASSIC_CONDITIONS),
    *(Setting(conditions, True, "deviance") for conditions in CLASSIC_CONDITIONS),
    Setting(2, True, "double-tail"),
]


def checks(context: Context) -> Iterator[Check]:
    yield Check("worked values by enumeration, largest relative error", _worked_error(), at_most=5e-6)
    for seed, setting in enumerate(SETTINGS):
        yield from _setting_checks(setting, list(_answered_genes(setting, np.random.default_rng(seed))))


def _worked_error():
    errors = [
        np.exp(exact_test(*worked_null(*gene), ordering, Sampling("enumerate")).log_pvalue[0]) / pvalue - 1
        for *gene, by_probability, by_deviance in WORKED
        for ordering, pvalue in (("probability", by_probability), ("deviance", by_deviance))
    ]
    return np.abs(errors).max()


def _answered_genes(setting, generator):
    """Genes, each with an oracle's log p-value and its standard error."""
    largest, summed, sampled, in_the_limit = PLANS[setting.conditions]
    share = 2 if setting.classic else 1

    def genes(count, totals):
        return [simulated_gene(generator, setting.conditions, totals, setting.classic) for _ in range(count)]

    for gene in genes(summed // share, (1, largest)):
        # The convolution rounds the scores, which joins near ties. They matter where the splits are few.
        listed = setting.conditions <= 3 or math.comb(gene.total + setting.conditions - 1, gene.total) < 1e5
        yield gene, (oracles.by_listing if listed else oracles.by_convolution)(gene, setting.ordering), 0.0
    draws = 150_000 if setting.conditions <= 3 else 40_000
    for gene in genes(sampled // share, (largest, 1e8)):
        yield gene, *oracles.by_importance(gene, setting.ordering, draws, generator)
    for gene in filter(
        oracles.near_dirichlet_limit, genes(in_the_limit * (not setting.classic), (1e7, 1e10))
    ):
        yield gene, oracles.by_dirichlet_limit(gene), 0.0


def _setting_checks(setting, answered):
    genes, truth, oracle_error = zip(*answered, strict=True)
    truth, oracle_error = np.array(truth), np.array(oracle_error)
    result = exact_test(*oracles.stacked(genes), setting.ordering, Sampling())
    limit = accuracy_limit(truth, setting.conditions)
    judged = oracle_error < np.minimum(limit / 3, 0.3)  # a long run can be too rough to judge by
    error = np.abs(result.log_pvalue - truth)
    ratio = error[judged] / limit[judged]
    covered = (error < 2 * np.hypot(result.mc_error, oracle_error))[judged & (result.mc_error > 0)]
    scope = f"{judged.sum()} of {judged.size} genes, p down to 1e{truth[judged].min() / np.log(10):.0f}"
    # The promise is 95% within the limit and none beyond five times it. These bounds are nearer to the truth.
    yield Check(f"{setting}: share within the limit", np.mean(ratio <= 1), at_least=0.96, beside=scope)
    yield Check(f"{setting}: worst error over its limit", ratio.max(), at_most=2)
    yield Check(
        f"{setting}: within twice mcError", covered.mean(), at_least=0.94, beside=f"{covered.size} sampled"
    )
