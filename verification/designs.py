"""Weighted sums and splines against DESeq2 and edgeR."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from deseq_mc import api
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import Experiment, SampleSheet
from verification.harness import Check, run_r

EARLY, LATE = "(15 + 30)/2 - (60 + 120 + 180)/3", "180 - 120"


def checks(context):
    yield from _agreement(context)


def read_set(context, name):
    sheet = pd.read_csv(context.real("sets", name, "samples.tsv"), sep="\t", dtype=str)
    return pd.read_csv(context.real("sets", name, "counts.tsv.gz"), sep="\t", index_col=0)[
        sheet["sample"]
    ], sheet


def replicate_pools(context):
    """Samples × genes, of samples that do not differ but by chance."""
    yeast, sheet = read_set(context, "yeast48")
    clean = sheet[sheet["qc"] == "clean"].groupby("condition")["sample"]
    frames = [*(yeast[samples] for _, samples in clean), read_set(context, "montgomery")[0]]
    return [frame[frame.mean(axis=1) >= 10].to_numpy(float).T for frame in frames]


def table_of(counts, columns, formula):
    samples = tuple(f"s{row}" for row in range(len(counts)))
    sheet = SampleSheet(samples, {name: tuple(map(str, values)) for name, values in columns.items()})
    genes = pa.table({"gene": np.arange(counts.shape[1]).astype(str)})
    return CountTable(genes, samples, np.ascontiguousarray(counts, float), Experiment(sheet, formula))


def _agreement(context):
    counts, sheet = read_set(context, "fission")
    counts = counts[counts.min(axis=1) >= 5].iloc[::3]
    paths = [context.work / name for name in ("designs.counts.tsv", "designs.r.tsv")]
    counts.to_csv(paths[0], sep="\t")
    run_r(
        Path(__file__).with_suffix(".R"), paths[0], context.real("sets", "fission", "samples.tsv"), paths[1]
    )
    theirs, normalized = pd.read_csv(paths[1], sep="\t"), api.normalize(counts, sheet, method="ratio")
    questions = {
        "compare": ("~ strain + minute", {"compare": EARLY}, {"compare": [EARLY, LATE]}),
        "spline": (
            "~ strain * spline(minute, 3)",
            {"contrast": ("45", "10"), "within": "strain=mut"},
            {"reduced": "~ strain + spline(minute, 3)"},
        ),
    }
    for name, (design, signed, joint) in questions.items():
        fit = api.dispersion(normalized, design=design)
        wald, default = (api.test_pairwise(fit, method=method, **signed) for method in ("wald", None))
        for what, ours, column, limit in (
            ("log2 change against DESeq2", wald["log2FoldChange"], "change", 0.002),
            ("standard error against DESeq2", wald["lfcSE"], "error", 0.002),
            (
                "joint statistic against DESeq2",
                api.test_multi(fit, method="lrt", **joint)["stat"],
                "stat",
                0.1,
            ),
            ("log2 change against edgeR", wald["log2FoldChange"], "edger", 0.002),
            ("default method's log2 change against edgeR", default["log2FoldChange"], "edger", 0.05),
        ):
            gaps = np.abs(ours.to_numpy() - theirs[f"{name}.{column}"])
            yield Check(
                f"{name}: {what}, 99th centile of the gap",
                gaps.quantile(0.99),
                at_most=limit,
                beside=f"largest {gaps.max():.2g}",
            )
