"""Dispersions, Wald and likelihood-ratio tests beside R's DESeq2, on the real sets."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from deseq_mc import api
from verification.harness import Check, run_r

R_SCRIPT = Path(__file__).with_name("deseq2.R")
ALPHA = 0.05
OVERLAP = 0.997  # the Jaccard index of the hit lists


@dataclass(frozen=True)
class Limits:
    """For 99% of genes."""

    dispersion: float
    fold_change: float
    wald: float
    likelihood_ratio: float


TIGHT = Limits(0.002, 0.001, 0.001, 0.0015)
LOOSE = Limits(0.008, 0.001, 0.002, 0.004)  # for the few analyses whose dispersions are 0.2% or more off


@dataclass(frozen=True)
class Analysis:
    data: str
    design: str = "~ condition"
    reduced: str = "~ 1"
    factor: str = "condition"
    fit: str = "parametric"
    numeric: str = ""
    samples: tuple[int, ...] = ()  # rows of the sheet; all if empty
    limits: Limits = TIGHT
    # Where independent filtering is known to choose another threshold than R's: the overlap that remains.
    overlap_if_refiltered: float | None = None

    def __str__(self):
        details = [f"{len(self.samples)} samples"] * bool(self.samples) + [self.fit] * (
            self.fit != "parametric"
        )
        return ", ".join([f"{self.data} {self.design}", *details])


ANALYSES = (
    Analysis("wsbim_sirna"),
    Analysis("wsbim_sirna", samples=(0, 1, 3, 4)),
    Analysis("wsbim_both", overlap_if_refiltered=0.995),
    Analysis("wsbim_both", "~ Type + treatment + Type:treatment", "~ Type + treatment", "treatment"),
    Analysis("wong_rpos"),
    Analysis("stoebel_rpos8"),
    Analysis(
        "stoebel_rpos8",
        "~ rpos_percent + replicate",
        "~ replicate",
        "replicate",
        numeric="rpos_percent",
        limits=LOOSE,
    ),
    Analysis("pasilla", "~ type + condition", "~ type"),
    Analysis("pasilla", "~ type + condition", "~ type", fit="local"),
    Analysis("pasilla", fit="mean", limits=LOOSE),
    Analysis("airway", "~ cell + condition", "~ cell"),
    Analysis("fission"),
    Analysis("fission", "~ strain + minute + strain:minute", "~ strain + minute", "minute"),
    Analysis("mammary", limits=LOOSE, overlap_if_refiltered=0.98),
    Analysis("mammary", "~ cell_type + status", "~ cell_type", "status", overlap_if_refiltered=0.99),
    Analysis("yeast48"),
    Analysis("yeast48", samples=(*range(8), *range(48, 53))),
)


def checks(context):
    for analysis in ANALYSES:
        folder = context.real("sets", analysis.data)
        sheet = read_sheet(folder / "samples.tsv")
        sheet = sheet.iloc[list(analysis.samples)] if analysis.samples else sheet
        stem = context.work / hashlib.sha1(f"{analysis}{R_SCRIPT.read_text()}".encode()).hexdigest()[:12]
        if not stem.with_suffix(".shared.tsv").exists():
            ask_r(analysis, folder / "counts.tsv.gz", sheet, stem)
        yield from compare(analysis, api.read(folder / "counts.tsv.gz"), sheet, stem)
    yield from course_checks(context.real("sets", "wsbim_sirna"))


def read_sheet(path):
    return pd.read_csv(path, sep="\t", dtype=str)


def last_and_first(analysis, sheet):
    levels = sheet[analysis.factor].unique()
    return levels[-1], levels[0]


def ask_r(analysis, counts, sheet, stem):
    sheet_path = stem.with_suffix(".sheet.tsv")
    sheet.to_csv(sheet_path, sep="\t", index=False)
    model = analysis.design, analysis.reduced, analysis.fit, analysis.factor
    run_r(
        R_SCRIPT, counts, sheet_path, *model, *last_and_first(analysis, sheet), analysis.numeric or "-", stem
    )
    sheet_path.unlink()


def compare(analysis, counts, sheet, stem):
    """Checks of our numbers against those that `ask_r` left at `stem`."""
    theirs = pd.read_csv(stem.with_suffix(".genes.tsv"), sep="\t")
    shared = pd.read_csv(stem.with_suffix(".shared.tsv"), sep="\t", header=None, index_col=0)[1]
    experiment = {"design": analysis.design, "factor": analysis.factor, "numeric": analysis.numeric.split()}
    fit = api.dispersion(api.normalize(counts, sheet, **experiment, method="ratio"), fit=analysis.fit)
    factors = api.size_factors(fit)
    limits = analysis.limits
    yield Check(f"{analysis}: size factors", np.abs(factors / shared[factors.index] - 1).max(), at_most=1e-13)
    errors = fit["dispersion"].to_numpy() / theirs["dispersion"] - 1
    yield _most_genes(f"{analysis}: dispersion", errors, limits.dispersion)
    pair = api.test_pairwise(fit, method="wald", contrast=[last_and_first(analysis, sheet)])
    last = api.test_pairwise(fit, method="wald", coef=api.coefficients(fit)[-1:])
    for name, prefix, results in (("contrast", "pair", pair), ("last coefficient", "last", last)):
        errors = results["log2FoldChange"] - theirs[f"{prefix}.log2FoldChange"]
        yield _most_genes(f"{analysis}: {name}, log2FoldChange", errors, limits.fold_change)
        yield from _test_checks(f"{analysis}: {name}", results, theirs, prefix, limits.wald, analysis)
    lrt = api.test_multi(fit, method="lrt", reduced=analysis.reduced)
    yield from _test_checks(f"{analysis}: LRT", lrt, theirs, "lrt", limits.likelihood_ratio, analysis)


def _test_checks(name, results, theirs, prefix, limit, analysis):
    stat = theirs[f"{prefix}.stat"]
    yield _most_genes(f"{name}, stat", (results["stat"] - stat) / np.maximum(1, stat.abs()), limit)
    adjusted, their_padj = api.adjust(results, alpha=ALPHA)["padj"], theirs[f"{prefix}.padj"]
    beside = f"{(adjusted < ALPHA).sum()} hits, R {(their_padj < ALPHA).sum()}"
    hits = Check(f"{name}, overlap of hits", _overlap(adjusted, their_padj), at_least=OVERLAP, beside=beside)
    if analysis.overlap_if_refiltered:
        # R's own threshold jumps when its p-values move by 0.01%. At one threshold the bound must hold.
        hits = replace(hits, known_miss_up_to=analysis.overlap_if_refiltered)
        kept = results["baseMean"] >= theirs["pair.baseMean"][their_padj.notna()].min() * (1 - 1e-5)
        alike = api.adjust(results[kept], independent_filtering=False)["padj"]
        alike = alike.set_axis(results.index[kept]).reindex(results.index)
        yield Check(f"{name}, overlap at R's threshold", _overlap(alike, their_padj), at_least=OVERLAP)
    yield hits
    missing = results["pvalue"].isna() != theirs[f"{prefix}.pvalue"].isna()
    yield Check(f"{name}, share of p-values missing in one alone", missing.mean(), at_most=0.0005)


def _overlap(padj, their_padj):
    ours, theirs = padj < ALPHA, their_padj < ALPHA
    return (ours & theirs).sum() / (ours | theirs).sum() if (ours | theirs).any() else 1.0


def _most_genes(name, errors, limit):
    return Check(f"{name}, 99th percentile of the error", np.nanquantile(np.abs(errors), 0.99), at_most=limit)


def course_checks(folder):
    """The values that the UCLouvain WSBIM2122 course publishes."""
    counts, sheet = api.read(folder / "counts.tsv.gz"), read_sheet(folder / "samples.tsv")
    fit = api.dispersion(api.normalize(counts, sheet, method="ratio"))
    published = [0.7268826, 1.3086639, 1.0773676, 0.9660247, 1.0421106, 1.0126638]
    yield Check("course: size factors", np.abs(api.size_factors(fit) - published).max(), at_most=5e-8)
    results = api.adjust(api.test_pairwise(fit, method="wald"), alpha=0.1).set_index("gene")
    top = results.loc["ENSG00000101856", "log2FoldChange"]
    yield Check("course: top gene's log2FoldChange", abs(top + 4.673040), at_most=1e-5, beside=f"{top:.6f}")
    yield Check("course: missing padj", results["padj"].isna().sum(), at_least=42108, at_most=42108)
