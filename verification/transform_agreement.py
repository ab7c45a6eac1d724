"""`transform --method rlog` and `--no-blind` against DESeq2, on real counts."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from deseq_mc import api
from verification.harness import Check, Context, run_r

DESIGNS = {
    "pasilla": "~ type + condition",
    "airway": "~ cell + condition",
    "wong_rpos": "~ condition",
    "mammary": "~ condition",
    "stoebel_rpos8": "~ condition",
    "wsbim_both": "~ Type * treatment",
    "fission": "~ strain * minute",
}


def checks(context: Context) -> Iterator[Check]:
    for name, design in DESIGNS.items():
        counts, sheet = (context.real("sets", name, file) for file in ("counts.tsv.gz", "samples.tsv"))
        prefix = f"{context.work / name}-"
        if not Path(f"{prefix}vst-design.csv").exists():
            run_r(Path(__file__).with_name("transforms.R"), counts, sheet, design, prefix)
        samples = pd.read_csv(sheet, sep="\t", dtype=str)
        table = api.normalize(api.read(counts), samples, design=design, method="ratio")
        expressed = table.to_numpy().any(axis=1)
        for method, trend in (("rlog", "blind"), ("rlog", "design"), ("vst", "design")):
            ours = api.transform(table, method=method, blind=trend == "blind").to_numpy()
            theirs = pd.read_csv(f"{prefix}{method}-{trend}.csv", index_col=0).to_numpy()
            close = np.mean(np.abs(ours - theirs)[expressed] <= 0.01)
            yield Check(f"{name}, {method}, {trend} trend: share within 0.01 of R", close, at_least=0.99)
