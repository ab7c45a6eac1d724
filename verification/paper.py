"""Reproduce Evans et al., "Differential expression analysis for multiple conditions". Run `make paper`."""

import sys
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd

from deseq_mc.io.inputs.sample_sheet import read_sheet
from deseq_mc.io.read import read_counts
from deseq_mc.model.columns import numpy_of
from deseq_mc.stats.exact.engine import Sampling, exact_test
from deseq_mc.steps.adjust.padj import adjust
from deseq_mc.steps.dispersion import estimate_dispersion
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.filter import filter_results
from deseq_mc.steps.options.experiment import ExperimentOptions
from deseq_mc.steps.options.fitting import DispersionOptions
from deseq_mc.steps.options.results import AdjustOptions, ResultFilterOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions
from deseq_mc.steps.simulate import simulate
from deseq_mc.steps.testing.multi import compare_conditions
from deseq_mc.steps.testing.pairwise import compare_pairs
from verification import paper_figures
from verification.harness import Check, Context, MissingPrerequisiteError

REPEATS = 100
REPEATS_BY_CONDITIONS = 20
PUBLISHED_TABLE_1 = {"min": -4, "25%": 0, "50%": 3, "mean": 2.39, "75%": 4, "max": 9}
SAMPLINGS = {
    "enumerate": Sampling("enumerate"),
    "uniform, 5,000 draws": Sampling("uniform", 5000),
    "uniform, 1,000 draws": Sampling("uniform", 1000),
    "auto": Sampling(),
}
TOTALS = (100, 300, 1000, 3000, 10**4, 10**5, 10**6, 10**7, 10**8)
MOST_ENUMERATED = 3000


@click.command()
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="Folder of the real data.")
@click.option("--out", type=click.Path(path_type=Path), default="build/paper", help="Folder for the results.")
def paper(data, out):
    """Write the paper's tables and figures. Exits 1 if the default test does not beat the paper's."""
    out.mkdir(parents=True, exist_ok=True)
    repeats = simulation(3, range(REPEATS))
    repeats.to_csv(out / "repeats.tsv", sep="\t")
    _report("Table 1: extra true discoveries of the three-way test", table_1(repeats), out / "table1.tsv")
    _report("Means over the repeats", summary(repeats), out / "summary.tsv")
    _report("Repeats in which the three-way test finds", signs(repeats), out / "signs.tsv")
    paper_figures.extra_true_discoveries(repeats).savefig(out / "figure1.png")
    paper_figures.false_discoveries(repeats).savefig(out / "figure2.png")

    times = run_times()
    _report("Figure 4: CPU milliseconds a gene", times, out / "figure4.tsv")
    paper_figures.run_times(times).savefig(out / "figure4.png")

    seeds = range(REPEATS, REPEATS + REPEATS_BY_CONDITIONS)
    by_conditions = pd.concat({m: summary(simulation(m, seeds)) for m in range(3, 11)}, names=["conditions"])
    _report("From 3 to 10 conditions", by_conditions.unstack(), out / "conditions.tsv")
    paper_figures.conditions(by_conditions).savefig(out / "conditions.png")

    try:
        _report("Hits on wong_rpos", real_hits(Context(data, out)), out / "wong_rpos.tsv")
    except MissingPrerequisiteError as missing:
        click.echo(f"NOT RUN  {missing}")
    found = summary(repeats)["true"]
    gain = Check(
        "true discoveries, default over paper's test", found["default"] / found["multi"], at_least=1.2
    )
    click.echo(gain)
    sys.exit(0 if gain.passed else 1)


def analyses(table):
    """The paper's two routes, adjusted as it adjusts them, and this tool's default."""
    fitted = estimate_dispersion(table, DispersionOptions(method="deseq"))
    multi = compare_conditions(fitted, MultiOptions(method="classic"))
    pairwise = compare_pairs(fitted, PairwiseOptions(method="classic", ordering="double-tail"))
    return {
        "pairwise": adjust([pairwise], AdjustOptions(scope="pooled", independent_filtering=False)),
        "multi": adjust([multi], AdjustOptions(independent_filtering=False)),
        "default": adjust([compare_conditions(table, MultiOptions())], AdjustOptions()),
    }


def hits(results, fold_change=None):
    kept = filter_results(
        results, ResultFilterOptions(padj=0.05, fold_change=fold_change, per_gene=results.has("numerator"))
    )
    return set(kept.column("gene").to_pylist())


def simulation(conditions, seeds):
    """True and false discoveries, by route and seed. The defaults of `simulate` are the paper's."""
    counts = {}
    for seed in seeds:
        simulated = simulate(SimulateOptions(conditions=conditions, seed=seed))
        genes = np.array(simulated.truth["gene"].to_pylist())
        changed = set(genes[numpy_of(simulated.truth["changed"]) == 1])
        for route, results in analyses(simulated.table).items():
            found = hits(results)
            counts[route, seed] = len(found & changed), len(found - changed)
    index = pd.MultiIndex.from_tuples(counts, names=["route", "seed"])
    frame = pd.DataFrame(counts.values(), index, ["true", "false"]).sort_index()
    return frame.assign(fdr=100 * frame["false"] / frame.sum(axis=1).clip(lower=1))


def summary(repeats):
    return repeats.groupby("route").mean()


def signs(repeats):
    extra = (repeats.loc["multi"] - repeats.loc["pairwise"])[["true", "false"]]
    return pd.DataFrame(
        {"fewer": (extra < 0).sum(), "as many": (extra == 0).sum(), "more": (extra > 0).sum()}
    )


def table_1(repeats):
    extra = (repeats.loc["multi"] - repeats.loc["pairwise"])["true"].describe()
    rows = {"published": pd.Series(PUBLISHED_TABLE_1), "measured": extra[list(PUBLISHED_TABLE_1)]}
    return pd.DataFrame(rows).T


def run_times():
    times = {
        name: {k: _milliseconds(k, sampling) for k in TOTALS if name != "enumerate" or k <= MOST_ENUMERATED}
        for name, sampling in SAMPLINGS.items()
    }
    return pd.DataFrame(times).rename_axis("total")


def _milliseconds(total, sampling):
    """For null genes of 3 × 3 samples with a dispersion of 0.04."""
    rng, genes = np.random.default_rng(0), 10 if sampling.sampler == "enumerate" else 500
    totals = rng.multinomial(total, rng.dirichlet([75] * 3, genes)).T.astype(float, order="C")
    start = time.process_time()
    exact_test(totals, np.full_like(totals, total / 3), np.full_like(totals, 75), "probability", sampling)
    return 1000 * (time.process_time() - start) / genes


def real_hits(context):
    """The paper's claim on real data: the three-way test finds every pairwise hit."""
    counts = read_counts(str(context.real("sets", "wong_rpos", "counts.tsv.gz")))
    table = set_experiment(
        counts, read_sheet(str(context.real("sets", "wong_rpos", "samples.tsv"))), ExperimentOptions()
    )
    results, rows = analyses(table), {}
    for rule, fold_change in {"padj < 0.05, fourfold": 4, "padj < 0.05": None}.items():
        found = {route: hits(result, fold_change) for route, result in results.items()}
        rows[rule] = {route: len(genes) for route, genes in found.items()}
        rows[rule]["pairwise, not multi"] = len(found["pairwise"] - found["multi"])
        rows[rule]["multi, not pairwise"] = len(found["multi"] - found["pairwise"])
        rows[rule]["pairwise, not default"] = len(found["pairwise"] - found["default"])
    return pd.DataFrame(rows).T


def _report(title, frame, path):
    frame.to_csv(path, sep="\t", na_rep="NA", float_format="%.4g")
    click.echo(f"{title} ({path})\n{frame.to_string(na_rep='', float_format='{:.4g}'.format)}\n")


if __name__ == "__main__":
    paper()
