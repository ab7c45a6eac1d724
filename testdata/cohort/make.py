"""Simulate the cohort of docs/study-cohort.md: python testdata/cohort/make.py.

The first 120 genes differ between patients and controls. Other genes follow sex, age, site, and two kinds
of variation that the sheet does not record. Sample P07 is listed as a patient, and is really a control.
"""

from pathlib import Path

import numpy as np
import pandas as pd

GENES, CHANGED, PEOPLE = 1200, 120, 20

rng, folder = np.random.default_rng(0), Path(__file__).parent
is_patient = np.arange(PEOPLE) >= PEOPLE // 2
sheet = pd.DataFrame(
    {
        "sample": [f"{group}{number + 1:02}" for group in "CP" for number in range(PEOPLE // 2)],
        "status": np.where(is_patient, "patient", "control"),
        "sex": np.resize(["female", "male"], PEOPLE),
        "site": np.resize(["north", "north", "south", "south", "south"], PEOPLE),
        "age": rng.integers(30, 70, PEOPLE) + 4 * is_patient,
    }
)
is_ill = is_patient & (sheet["sample"] != "P07")
changes = np.r_[rng.choice([-1, 1], CHANGED) * rng.uniform(0.4, 1.1, CHANGED), np.zeros(GENES - CHANGED)]
causes = [
    sheet["sex"] == "male",
    sheet["site"] == "south",
    (sheet["age"] - 50) / 20,
    *rng.normal(size=(2, PEOPLE)),
]
effects = rng.normal(size=(GENES, len(causes))) * [0.1, 0.3, 0.1, 0.08, 0.06]
logs = rng.normal(5, 1.3, (GENES, 1)) + np.outer(changes, is_ill) + effects @ np.array(causes, dtype=float)
counts = rng.poisson(np.exp(logs) * rng.lognormal(0, 0.2, PEOPLE) * rng.gamma(16, 1 / 16, logs.shape))
genes = pd.Index([f"gene{number + 1:04}" for number in range(GENES)], name="gene")
pd.DataFrame(counts, genes, sheet["sample"].tolist()).to_csv(folder / "counts.tsv", sep="\t")
sheet.to_csv(folder / "samples.tsv", sep="\t", index=False)
