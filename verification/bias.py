"""`--bias`, and the tables whose normalisation is hard: the figures of docs/normalization-method.md."""

import numpy as np
import pandas as pd

from deseq_mc import api
from deseq_mc.errors import DataError
from verification import assays
from verification.harness import Check
from verification.trials import FIRST_REPORTED_SEED, real_changes, real_split

BOTH = {"bias": ["gc", "length"]}
MOST_FDR = 6.0


def checks(context):
    for group in (simulated_checks, ambient_checks, set_checks):
        yield from group()
    yield from real_checks(context)


def _seeds(count):
    return range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + count)


def _results(trial, facts=None, **options):
    counts = trial.counts if facts is None else facts.reindex(trial.counts.index).join(trial.counts)
    return api.adjust(api.test_pairwise(api.normalize(counts, trial.samples, **options)))


def _score(trials, facts=None, **options):
    """Return each trial's true hits, and its share of false ones in percent."""
    hits = np.array([_results(trial, facts, **options)["padj"] < 0.05 for trial in trials])
    true = (hits & [trial.changed for trial in trials]).sum(axis=1)
    return true, 100 * (hits.sum(axis=1) - true) / np.maximum(hits.sum(axis=1), 1)


def _error(values):
    return np.std(values, ddof=1) / np.sqrt(len(values))


def _fdr(name, trials, **options):
    true, false = _score(trials, **options)
    return Check(
        f"{name}: FDR in %",
        false.mean(),
        at_most=MOST_FDR,
        beside=f"± {_error(false):.1f}; {true.mean():.0f} true",
    )


def _stops(trial):
    try:
        api.normalize(trial.counts, trial.samples)
    except DataError:
        return True
    return False


def real_checks(context, repeats=40):
    genes = pd.read_csv(context.real("human_genes.tsv.gz"), sep="\t", index_col=0)
    for fold in (1.5, 2):
        draw = real_split("geuvadis", (5, 5), genes=None, fold_change=fold)
        trials = [draw(seed, context) for seed in _seeds(repeats)]
        (plain, plain_false), (true, false) = _score(trials), _score(trials, genes[BOTH["bias"]], **BOTH)
        name, gain = f"geuvadis, 5 against 5, {fold}-fold", true.mean() / plain.mean()
        beside = f"± {_error(true - plain) / plain.mean():.3f}; {true.mean():.1f} and {plain.mean():.1f}"
        yield Check(
            f"{name}: true genes over the default's", gain, at_least=1.1, beside=beside, known_miss_up_to=1.08
        )
        beside = f"± {_error(false):.1f}; default {plain_false.mean():.1f}"
        yield Check(
            f"{name}: FDR in %", false.mean(), at_most=max(MOST_FDR, plain_false.mean()), beside=beside
        )
    facts = genes.groupby("gene_name")[BOTH["bias"]].mean()
    trials = [real_changes("blood", 8)(seed, context) for seed in _seeds(repeats)]
    plain, net = (np.array([_net_hits(t, *given) for t in trials]) for given in ((None, {}), (facts, BOTH)))
    beside = f"± {_error(net - plain) / plain.mean():.3f}; {net.mean():.0f} and {plain.mean():.0f}"
    yield Check(
        "blood, 8 against 8: net hits over the default's",
        net.mean() / plain.mean(),
        1,
        beside=beside,
        known_miss_up_to=0.97,
    )


def _net_hits(trial, facts, options):
    results = _results(trial, facts, **options)
    return np.sum(np.sign(results["log2FoldChange"] * trial.effects[1])[results["padj"] < 0.05])


def simulated_checks(repeats=50):
    peaks, screens = ([draw(seed) for seed in _seeds(repeats)] for draw in (assays.peaks, assays.screen))
    yield Check("ATAC peaks: share that stop", np.mean([_stops(each) for each in peaks]), at_least=1)
    yield _fdr("ATAC peaks with --bias abundance", peaks, bias="abundance")
    yield Check("Screens with a bottleneck: share that stop", np.mean([_stops(each) for each in screens]), 1)
    yield _fdr("Screens with --control-genes", screens, control_genes=list(screens[0].counts.index[-300:]))
    yield _fdr("A dozen cells against hundreds", [assays.few_cells(seed) for seed in _seeds(repeats)])
    moves = []
    for assay in map(assays.small_rna, _seeds(repeats)):
        whole, real = (
            api.size_factors(api.normalize(c, assay.samples)) for c in (assay.counts, assay.counts[:300])
        )
        logs = np.log2(whole / real).to_numpy()
        moves.append(abs(logs[6:].mean() - logs[:6].mean()))
    yield Check("Small RNA: log2 shift when the background rows are dropped", np.mean(moves), at_most=0.03)


def set_checks(repeats=20):
    """Nothing changes. Each set draws its genes from the longest or the shortest fifth."""
    pvalues = {"plain": [], "bias": []}
    for seed in _seeds(repeats):
        assay, rng = assays.biased(seed, share=0), np.random.default_rng(seed)
        by_length = assay.genes.sort_values("length").index
        sets = {
            f"s{n}": rng.choice((by_length[:400], by_length[-400:])[n % 2], 40, replace=False)
            for n in range(40)
        }
        for name, options in (("plain", {}), ("bias", {"bias": "length"})):
            table = api.normalize(assay.genes.join(assay.counts), assay.samples, **options)
            pvalues[name].append(np.mean(api.enrich(table, sets=sets)["pvalue"] < 0.05) * 100)
    beside = f"± {_error(pvalues['bias']):.1f}; without --bias {np.mean(pvalues['plain']):.1f}"
    yield Check(
        "Null sets that lean long or short: % with p < 0.05",
        np.mean(pvalues["bias"]),
        at_most=MOST_FDR,
        beside=beside,
    )


def ambient_checks(repeats=10):
    def rows(**options):
        for seed in _seeds(repeats):
            assay = assays.cell_types(seed, **options)
            results = api.adjust(api.test_pairwise(assay.counts, assay.samples, by="cell_type"))
            is_true = results["gene"].isin(assay.counts.index[assay.changed]) & (results["cell_type"] == "T")
            yield results.assign(is_true=is_true, is_marked=results["status"].str.startswith("ambient"))

    shares = pd.concat(rows()).query("padj < 0.05").groupby("is_true")["is_marked"].mean()
    yield Check("Ambient RNA: share of the false hits marked", shares[False], at_least=0.8)
    yield Check("Ambient RNA: share of the true hits marked", shares[True], at_most=0.1)
    marked = pd.concat(rows(rate=0, own=0.02, shared=True))["is_marked"].sum()
    yield Check("Levels that were never mixed: rows marked", marked, at_most=0)
