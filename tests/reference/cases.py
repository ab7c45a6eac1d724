"""Small simulated studies, each with the answers of the product and of the reference."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from deseq_mc import api
from tests.reference.fixed import Study, fixed_test
from tests.reference.mixed import MixedStudy, mixed_test
from tests.reference.model import Design, indicators

GENES = 180


@dataclass
class Case:
    """A design, the variable whose levels are compared, and the faults to plant.

    Two `levels` are a contrast, and none is the joint test. `noise` multiplies each sample's dispersion.
    Under a `random` term, a gene's variance between subjects follows its dispersion to the power `tie`.
    """

    sheet: dict
    terms: tuple = ("condition",)
    levels: tuple = ("B", "A")
    blocks: str = "condition"
    noise: tuple | float = 1.0
    spiked: bool = False
    random: bool = False
    tie: float = 1.0
    seed: int = 0

    @property
    def samples(self):
        sheet = pd.DataFrame(self.sheet)
        return sheet.set_axis([f"s{i:02}" for i in sheet.index])

    @property
    def factor(self):
        return self.terms[-1]


def simulate(case):
    """Return counts from under one read to thousands. A fifth of the genes respond to each term."""
    rng, samples = np.random.default_rng(case.seed), case.samples
    n = len(samples)
    base = np.exp(np.r_[rng.uniform(-1, 3, GENES // 4), rng.uniform(3, 8, GENES - GENES // 4)])[:, None]
    alpha = (0.05 + 0.5 / (base + 1)) * rng.lognormal(0, 0.7, (GENES, 1))
    log_mean = np.log(base) + rng.normal(0, 0.25, n)
    for term in case.terms:
        columns = columns_of(samples[term])
        log_mean += rng.normal(0, 1.2, (GENES, columns.shape[1])) @ columns.T * (rng.random((GENES, 1)) < 0.2)
    if case.random:
        Z = indicators(samples.subject)
        variance = 0.1 * (alpha / 0.07) ** case.tie
        log_mean += rng.normal(0, np.sqrt(variance), (GENES, Z.shape[1])) @ Z.T
    dispersion = alpha * np.array(case.noise)
    counts = rng.poisson(np.exp(log_mean) * rng.gamma(1 / dispersion, dispersion, (GENES, n)))
    if case.spiked:
        genes = rng.permutation(GENES)
        counts[np.ix_(genes[:10], samples[case.factor] == samples[case.factor].iloc[0])] = 0
        for gene in [*genes[7:25], *genes[22:25]]:
            sample = rng.integers(n)
            counts[gene, sample] = (counts[gene, sample] + 2) * rng.integers(8, 60)
    return pd.DataFrame(counts, [f"g{i}" for i in range(GENES)], samples.index)


def columns_of(variable):
    """Return a number as it is, and a category as the indicators of its levels after the first."""
    return variable.to_numpy()[:, None] if variable.dtype == float else indicators(variable)[:, 1:]


def product_fit(case, counts):
    formula = "~ " + " + ".join(case.terms) + (" + (1|subject)" if case.random else "")
    numeric = [term for term in case.terms if case.samples[term].dtype == float]
    return api.dispersion(counts, case.samples, design=formula, numeric=numeric)


def product_rows(case, fitted):
    if case.levels:
        return api.test_pairwise(fitted, contrast=case.levels).set_index("gene")
    return api.test_multi(fitted, method="moderated").set_index("gene")


def design_matrix(case):
    return np.hstack([np.ones((len(case.samples), 1)), *(columns_of(case.samples[t]) for t in case.terms)])


def reference_study(case, counts, fitted):
    """Learn from the genes that have a read. Only the size factors come from the product."""
    samples, X, s = case.samples, design_matrix(case), api.size_factors(fitted).to_numpy()
    y, groups = counts[counts.any(axis=1)].to_numpy(float), samples[case.factor].to_numpy(str)
    if not case.random:
        return Study(y, Design(X, s, samples[case.blocks].to_numpy(str), groups))
    arms = samples.condition.to_numpy(str)
    return MixedStudy(y, X, s, samples.subject.to_numpy(str), np.char.add(groups, arms), arms)


def reference_rows(case, counts, study):
    """Return the reference's row for every gene, with the statuses of docs/formats.md."""
    factor = case.samples[case.factor].to_numpy(str)
    levels = case.levels or np.unique(factor)
    # Only the factor's columns, which come last, differ between levels.
    X = design_matrix(case)
    X[:, : 1 - len(set(factor))] = 0
    of_level = np.array([X[factor == level][0] for level in levels])
    hypothesis = of_level[:-1] - of_level[-1]

    compared = np.isin(factor, levels) | (len(case.terms) > 1)
    rows = (mixed_test if case.random else fixed_test)(study, hypothesis, compared)
    rows.index = counts.index[counts.any(axis=1)]
    rows["outlier"] = rows.outlier.map(dict(enumerate(counts.columns)))
    rows = rows.reindex(counts.index)

    empty = sum(~counts.loc[:, factor == level].any(axis=1) for level in levels)
    rows["status"] = np.select(
        [~counts.any(axis=1), empty == len(levels), rows.outlier.notna(), empty > 0],
        ["all_zero", "both_zero", "outlier", "zero_group"],
        "ok",
    )
    if case.levels:
        rows.loc[rows.status == "both_zero", ["pvalue", "stat", "log2FoldChange"]] = 1, 0, 0
        rows.loc[rows.status == "both_zero", ["lfcLow", "lfcHigh"]] = np.nan
    return rows


def conditions(labels, **others):
    return {"condition": list(labels), **others}


# Eight subjects and three visits, of which four are missed.
VISITS = [
    {"subject": f"p{subject}", "condition": "AB"[subject // 4], "visit": f"v{visit}"}
    for subject in range(8)
    for visit in range(3)
    if (subject, visit) not in {(0, 2), (2, 0), (5, 1), (5, 2)}
]
BETWEEN = {"sheet": VISITS, "terms": ("visit", "condition"), "random": True}
WITHIN = {"sheet": VISITS, "terms": ("condition", "visit"), "levels": ("v2", "v0"), "random": True}
NOISY_ARM = tuple(5 if visit["condition"] == "B" else 1 for visit in VISITS)
PAIRS = conditions("AB" * 4, donor=list("ppqqrrss"))
COVARIATES = conditions(
    "AAAAABBBBB", batch=list("xxyzzxyyyz"), dose=[0.3, -1.1, 0.8, 0.1, -0.5, 1.2, -0.2, 0.6, -0.9, 0.4]
)

CASES = {
    "3 against 3": Case(conditions("AAABBB"), seed=1),
    "joint test": Case(conditions("AAABBBCCC"), levels=(), seed=2),
    "pairs": Case(PAIRS, ("donor", "condition"), blocks="donor", seed=3),
    "batch and covariate": Case(COVARIATES, ("batch", "dose", "condition"), blocks="batch", seed=4),
    "noisy group": Case(conditions("AAAABBBB"), noise=(1,) * 4 + (5,) * 4, seed=5),
    "noisy sample": Case(conditions("AAABBBCCCDDD"), noise=(1,) * 4 + (15,) + (1,) * 7, seed=6),
    "spikes": Case(conditions("AAAABBBB"), spiked=True, seed=7),
    "spikes in three groups": Case(conditions("AAAABBBBCCCC"), spiked=True, seed=8),
    "spikes in pairs": Case(PAIRS, ("donor", "condition"), blocks="donor", spiked=True, seed=9),
    "spikes in a joint test": Case(conditions("AAAABBBBCCCC"), levels=(), spiked=True, seed=13),
    "between subjects": Case(**BETWEEN, seed=10),
    "within subjects": Case(**WITHIN, tie=0.5, seed=11),
    "noisy sample of a subject": Case(**BETWEEN, tie=-1, noise=(1,) * 3 + (12,) + (1,) * 16, seed=14),
    "noisy arm, between subjects": Case(**BETWEEN, noise=NOISY_ARM, seed=15),
    "noisy arm, within subjects": Case(**WITHIN, noise=NOISY_ARM, seed=16),
    "spikes between subjects": Case(**BETWEEN, spiked=True, seed=12),
}
