"""Size factors, transforms, adjustment, shrinkage and the first DESeq, against R and simulated truth.

ashr is compared on the real sets if R has it, or the Rscript named by ASHR_RSCRIPT does.
"""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from deseq_mc.io.inputs.sample_sheet import read_sheet
from deseq_mc.io.read import read_counts
from deseq_mc.model.counts import CountTable
from deseq_mc.model.results import Results
from deseq_mc.stats.adaptive_shrinkage import shrink
from deseq_mc.stats.deseq2.trend import fit_trend
from deseq_mc.steps.adjust.padj import adjust, filtering_curves
from deseq_mc.steps.dispersion import estimate_dispersion
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.normalize import normalize
from deseq_mc.steps.options.experiment import ExperimentOptions
from deseq_mc.steps.options.fitting import DispersionOptions, NormalizeOptions, TransformOptions
from deseq_mc.steps.options.results import AdjustOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.options.testing import PairwiseOptions
from deseq_mc.steps.simulate import simulate
from deseq_mc.steps.testing.pairwise import compare_pairs
from deseq_mc.steps.transform import stabilized_by, transformed
from verification.harness import Check, Context, run_r

PEERS = Path(__file__).parent.parent / "testdata" / "peers"
# Each real set, with a sheet column that can stand for a batch.
SETS = {
    "wong_rpos": "replicate",
    "wsbim_sirna": None,
    "wsbim_both": None,
    "stoebel_rpos8": "replicate",
    "pasilla": "type",
    "airway": "cell",
    "fission": "replicate",
    "mammary": None,
    "yeast48": None,
}
COURSE_SIZE_FACTORS = [0.7268826, 1.3086639, 1.0773676, 0.9660247, 1.0421106, 1.0126638]
DESEQ1_REPLICATES = 4  # as in peers.R
# For each trend, the largest gap in the vst: from R's gene-wise dispersions, and from counts.
TRENDS = {"parametric": (0.003, 0.003), "local": (0.003, 0.012), "mean": (0.0003, 0.0003)}
RATIO = NormalizeOptions(method="ratio")
# One gene lies at 15.002 times R's trend, and the trend's fit drops genes above 15.
KNOWN_VST_MISSES = {("fission", "parametric"): 0.02}
# Rounding, in a curve whose values are above 10,000.
KNOWN_LOWESS_MISSES = {"wsbim_both": 2e-9}


def checks(context: Context) -> Iterator[Check]:
    yield from Comparison.stored().all_checks()
    yield shrinkage_error()
    for name in SETS:
        comparison = Comparison.real(context, name)
        yield from comparison.all_checks()
        if name == "wsbim_sirna":
            yield from comparison.course()


class Comparison:
    """One experiment, and the folder of what peers.R and ashr.R gave for it."""

    def __init__(self, name: str, counts: Path, answers: Path, batch: str | None) -> None:
        self.name, self.answers, self.batch = name, answers, batch
        self.sheet = read_sheet(counts.with_name("samples.tsv"))
        self.table = set_experiment(read_counts(counts), self.sheet, ExperimentOptions())

    @classmethod
    def stored(cls) -> "Comparison":
        return cls("simulated", PEERS / "counts.tsv", PEERS, "batch")

    @classmethod
    def real(cls, context: Context, name: str) -> "Comparison":
        counts, answers = context.real("sets", name, "counts.tsv.gz"), context.work / "peers" / name
        answers.mkdir(parents=True, exist_ok=True)
        if not (answers / "deseq1.tsv.gz").exists():
            run_r(
                PEERS / "peers.R",
                counts,
                counts.with_name("samples.tsv"),
                answers,
                *filter(None, [SETS[name]]),
            )
        if not (answers / "ashr.tsv.gz").exists():
            rscript = os.environ.get("ASHR_RSCRIPT", "Rscript")
            if subprocess.run([rscript, PEERS / "ashr.R", answers], capture_output=True).returncode:
                print(f"SKIP  {name}: ashr did not run. Install R's ashr, or set ASHR_RSCRIPT.")
        return cls(name, counts, answers, SETS[name])

    def all_checks(self) -> Iterator[Check]:
        for part in (
            self.size_factors,
            self.transforms,
            self.whole_vst,
            self.adjustment,
            self.shrinkage,
            self.first_deseq,
        ):
            yield from part()

    def size_factors(self) -> Iterator[Check]:
        theirs = self._answer("size_factors")
        ours = {
            method: normalize(self.table, NormalizeOptions(method=method))
            for method in ("ratio", "poscounts", "tmm")
        }
        ours["controls"] = normalize(
            self.table,
            NormalizeOptions(method="ratio", control_genes=self.table.genes["gene"].to_pylist()[::10]),
        )
        for kind, table in ours.items():
            yield self._gap(f"{kind} size factors", table.size_factors / theirs[kind], 1, 1e-13)

    def transforms(self) -> Iterator[Check]:
        """The formulas alone: the trend is fitted to R's gene-wise dispersions."""
        table, gene_wise = normalize(self.table, RATIO), self._answer("blind").gene_wise.dropna()
        for fit, (limit, _) in TRENDS.items():
            ours = stabilized_by(
                fit_trend(table.base_mean()[gene_wise.index], gene_wise.to_numpy(), fit), table
            )
            yield self._gap(f"vst from R's dispersions, {fit}", ours.T, self._answer(f"vst_{fit}"), limit)
        if self.batch:
            ours = transformed(table, TransformOptions(method="log2", remove_batch=self.batch))
            yield self._gap("batch removal", ours.T, self._answer("without_batch"), 1e-7)

    def whole_vst(self) -> Iterator[Check]:
        for fit, (_, limit) in TRENDS.items():
            ours = transformed(normalize(self.table, RATIO), TransformOptions(fit=fit))
            check = self._gap(f"vst from counts, {fit}", ours.T, self._answer(f"vst_{fit}"), limit)
            yield replace(check, known_miss_up_to=KNOWN_VST_MISSES.get((self.name, fit)))

    def adjustment(self) -> Iterator[Check]:
        theirs, results = self._answer("tests"), self._their_pvalues()
        for method in ("bh", "by", "holm", "bonferroni"):
            ours = [
                adjust(
                    [results], AdjustOptions(method=method, alpha=0.1, independent_filtering=filtered)
                ).numbers("padj")
                for filtered in (False, True)
            ]
            both = theirs[[method, f"{method}_filtered"]].T
            yield self._gap(f"{method} padj, whole and filtered", ours, both, 1e-14)
        curve = filtering_curves(results, AdjustOptions(alpha=0.1))[""]
        check = self._gap(
            "lowess of the filtering curve", curve.smooth, self._answer("filtering").smooth, 1e-9
        )
        yield replace(check, known_miss_up_to=KNOWN_LOWESS_MISSES.get(self.name))

    def shrinkage(self) -> Iterator[Check]:
        if (self.answers / "ashr.tsv.gz").exists():
            tests = self._answer("tests")
            tested = tests.lfcSE.notna()  # ashr gives the others the prior.
            ours = shrink(tests.log2FoldChange[tested].to_numpy(), tests.lfcSE[tested].to_numpy())
            # Not the maximum: ashr stops short in the far tail of its prior, which a few genes decide.
            gap = np.quantile(np.abs(ours - self._answer("ashr")[tested].to_numpy().T), 0.999)
            yield Check(f"{self.name}: ashr's posterior, 99.9th percentile", gap, at_most=0.01)

    def first_deseq(self) -> Iterator[Check]:
        table = estimate_dispersion(self._first_replicates(), DispersionOptions(method="deseq"))
        first, *_, last = self.sheet.levels("condition")
        options = PairwiseOptions(method="classic", ordering="double-tail", contrast=[(last, first)])
        ours = (
            adjust([compare_pairs(table, options)], AdjustOptions(independent_filtering=False)).numbers(
                "padj"
            )
            < 0.05
        )
        theirs = self._answer("deseq1")
        hits = theirs.padj.to_numpy() < 0.05
        overlap = np.sum(ours & hits) / np.sum(ours | hits) if np.any(ours | hits) else 1
        yield Check(
            f"{self.name}: overlap with DESeq's hits", overlap, at_least=0.985, beside=f"of {hits.sum()}"
        )
        errors = np.abs(table.fit.columns["dispersion"] / theirs.final - 1)
        yield Check(
            f"{self.name}: DESeq's dispersions, 99th percentile", errors.quantile(0.99), at_most=0.015
        )

    def course(self) -> Iterator[Check]:
        """The published values, from our own p-values."""
        table = normalize(self.table, RATIO)
        yield self._gap("the course's size factors", table.size_factors, COURSE_SIZE_FACTORS, 5e-8)
        results = adjust([compare_pairs(table, PairwiseOptions(method="wald"))], AdjustOptions(alpha=0.1))
        (curve,) = filtering_curves(results, AdjustOptions(alpha=0.1)).values()
        yield self._gap("the course's filtering threshold", curve.threshold, 4.103008, 5e-7)
        yield self._gap("the course's missing padj", np.isnan(results.numbers("padj")).sum(), 42_108, 0)

    def _first_replicates(self) -> CountTable:
        conditions = self.sheet.values("condition")
        kept = [i for i, level in enumerate(conditions) if conditions[:i].count(level) < DESEQ1_REPLICATES]
        table = CountTable(
            self.table.genes, tuple(self.sheet.samples[i] for i in kept), self.table.counts[kept]
        )
        return set_experiment(table, None, ExperimentOptions(conditions=[conditions[i] for i in kept]))

    def _their_pvalues(self) -> Results:
        tests = self._answer("tests")
        numbers = {name: tests[name].to_numpy() for name in ("baseMean", "pvalue")}
        return Results(pa.table({"gene": self.table.genes["gene"], **numbers}))

    def _answer(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.answers / f"{name}.tsv.gz", sep="\t", engine="pyarrow")

    def _gap(self, what: str, ours, theirs, limit: float) -> Check:
        """The largest difference. A value that only one side has counts as a huge one."""
        ours, theirs = (np.nan_to_num(np.asarray(side, dtype=float), nan=1e9) for side in (ours, theirs))
        return Check(f"{self.name}: {what}", float(np.abs(ours - theirs).max()), at_most=limit)


def shrinkage_error(repeats: int = 5) -> Check:
    squares = np.zeros(2)
    for seed in range(repeats):
        simulation = simulate(
            SimulateOptions(
                genes=3000, conditions=2, depth=3e5, changed=0.5, fold_change=1, effect_sd=1, seed=seed
            )
        )
        results = compare_pairs(simulation.table, PairwiseOptions(shrink=True))
        faint = (results.numbers("baseMean") > 0) & (results.numbers("baseMean") < 10)
        estimates = np.array([results.numbers(name) for name in ("log2FoldChange", "log2FoldChangeShrunk")])
        squares += np.mean((estimates - simulation.truth["log2FoldChange"].to_numpy())[:, faint] ** 2, axis=1)
    raw, shrunk = squares / repeats
    name = "squared error of --shrink over the plain estimate's, baseMean under 10"
    return Check(name, shrunk / raw, at_most=0.3, beside=f"{shrunk:.2f} against {raw:.2f}")
