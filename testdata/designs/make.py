"""Simulate the time course, the Ribo-seq experiment and the dose series of the manual."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
GENES = pd.Index([f"gene{number}" for number in range(1, 1501)], name="gene")
rng = np.random.default_rng(1)


def sheet_of(**levels):
    sheet = pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))
    return sheet.set_index(sheet.astype(str).agg("_".join, axis=1).rename("sample"))


def write(name, sheet, kinds):
    """Each kind of gene is given as its number of genes, and its log2 effect in each sample."""
    effects, truth, start = np.zeros((len(GENES), len(sheet))), np.full(len(GENES), "unchanged", object), 0
    order = rng.permutation(len(GENES))
    for kind, (number, effect) in kinds.items():
        genes, start = order[start : start + number], start + number
        effects[genes], truth[genes] = effect * rng.uniform(0.8, 1.3, (number, 1)), kind
    if "assay" in sheet:  # Genes differ in how well they are translated, and cultures in their mRNA.
        effects += np.outer(rng.normal(0, 0.8, len(GENES)), sheet["assay"] == "ribo")
        effects += rng.normal(0, 0.2, (len(GENES), len(sheet) // 2)).repeat(2, axis=1)
    means = rng.lognormal(5, 1.3, (len(GENES), 1)) * rng.lognormal(0, 0.15, len(sheet)) * 2**effects
    sizes = 1 / rng.lognormal(np.log(0.03), 0.5, (len(GENES), 1))
    counts = rng.negative_binomial(sizes, sizes / (sizes + means))
    pd.DataFrame(counts, GENES, sheet.index).to_csv(HERE / f"{name}.tsv", sep="\t")
    sheet.to_csv(HERE / f"{name}-samples.tsv", sep="\t")
    pd.Series(truth, GENES, name="truth")[truth != "unchanged"].to_csv(HERE / f"{name}-truth.tsv", sep="\t")


def signs(number):
    return rng.choice([-1, 1], (number, 1))


course = sheet_of(genotype=["wt", "mut"], hours=[0, 1, 4, 12], replicate=[1, 2, 3]).drop(columns="replicate")
is_mutant = (course["genotype"] == "mut").to_numpy()
early, late = (course["hours"].map(dict(zip([0, 1, 4, 12], curve, strict=True))).to_numpy()
               for curve in ([0, 1.5, 1, 0], [0, 0.3, 1.8, 2]))  # fmt: skip
write(
    "course",
    course,
    {
        "responds_in_both": (150, signs(150) * early),
        "always_differs": (50, signs(50) * is_mutant),
        "responds_in_wt": (40, late * ~is_mutant),
    },
)

ribo = sheet_of(condition=["fed", "starved"], culture=[1, 2, 3, 4], assay=["rna", "ribo"])
ribo["culture"] = ribo["condition"] + ribo["culture"].astype(str)
is_starved = (ribo["condition"] == "starved").to_numpy()
write(
    "ribo",
    ribo,
    {
        "transcription": (100, signs(100) * 1.5 * is_starved),
        "translation": (50, signs(50) * 1.5 * (is_starved & (ribo["assay"] == "ribo").to_numpy())),
    },
)

doses = sheet_of(dose=[0, 1, 3, 10, 30], replicate=[1, 2, 3]).drop(columns="replicate")
doses["step"] = np.repeat(range(5), 3)
steps = doses["step"].to_numpy()
write(
    "doses",
    doses,
    {"steady": (80, signs(80) * 0.3 * steps), "peaks": (20, np.array([0, 1, 1.8, 1, 0])[steps])},
)
