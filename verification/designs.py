"""Weighted sums and splines against DESeq2 and edgeR, and how often the audit stops real experiments."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from deseq_mc import api
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.design.sheet import Experiment, SampleSheet
from deseq_mc.steps.experiment.audit import STOP, column_findings
from verification.harness import Check, run_r

USUAL_DESIGNS = {
    "airway": ["cell + condition", "condition"],
    "fission": [
        "strain * minute",
        "minute * strain",
        "strain + minute",
        "strain * spline(minute, 3)",
        "condition",
    ],
    "mammary": ["cell_type * status", "cell_type + status", "condition"],
    "montgomery": ["condition"],
    "pasilla": ["type + condition", "condition"],
    "stoebel_rpos8": ["condition", "rpos_percent"],
    "wong_rpos": ["condition"],
    "wsbim_both": ["Type * treatment", "Type + treatment", "condition"],
    "wsbim_sirna": ["condition"],
    "yeast48": ["condition"],
}
SHAPES = (
    (2, 2),
    (2, 3),
    (3, 2),
    (3, 3),
    (4, 2),
    (4, 3),
    (6, 2),
    (6, 3),
)  # subjects a group, and samples each
SPLITS = 50
EARLY, LATE = "(15 + 30)/2 - (60 + 120 + 180)/3", "180 - 120"


def checks(context):
    logging.disable(logging.WARNING)
    try:
        yield from _agreement(context)
        yield from _audit(context, np.random.default_rng(7))
    finally:
        logging.disable(logging.NOTSET)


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


def _audit(context, generator):
    stops, warned = 0, []
    for name, designs in USUAL_DESIGNS.items():
        counts, sheet = read_set(context, name)
        for design in designs:
            findings = _findings(table_of(counts.to_numpy().T, sheet.drop(columns="sample"), design))
            stops += any(finding.kind == STOP for finding in findings)
            warned += [f"{name} ~ {design}: {finding.column}" for finding in findings]
    yield Check("real experiments stopped", stops, at_most=0, beside=f"warned of {'; '.join(warned)}")
    pools = replicate_pools(context)
    sham = [_split(pool, shape, 0, generator) for pool in pools for shape in SHAPES * SPLITS]
    beside = f"{np.mean([*map(bool, sham)]):.1%} with any finding"
    yield Check(
        f"share of {len(sham)} splits stopped for a sham subject column",
        _stopped(sham),
        at_most=0.01,
        beside=beside,
    )
    for correlation, least in ((0.3, 0.6), (0.5, 0.95)):
        real = [_split(pool, (4, 3), correlation, generator) for pool in pools * SPLITS]
        yield Check(
            f"share stopped of 4 + 4 subjects × 3 samples, correlation {correlation}",
            _stopped(real),
            at_least=least,
        )


def _split(pool, shape, correlation, generator):
    """On the log scale, a subject's effect is a part of another real sample."""
    subjects = np.repeat(np.arange(2 * shape[0]), shape[1])
    shuffled = pool[generator.permutation(len(pool))]
    counts = shuffled[: len(subjects)]
    if correlation:
        shared = shuffled[len(subjects) + subjects]
        mean = np.log1p(pool).mean(axis=0)
        own, shared = np.log1p(counts) - mean, np.log1p(shared) - mean
        counts = np.round(np.exp(mean + np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared))
    return _findings(table_of(counts, {"condition": subjects // shape[0], "donor": subjects}, "~ condition"))


def _findings(table):
    return column_findings(table, design_of(table))


def _stopped(experiments):
    return np.mean([any(finding.kind == STOP for finding in findings) for findings in experiments])
