"""How often the report's sample check cries wolf on real data, and how often it finds a planted swap."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from deseq_mc.io.inputs.sample_sheet import read_sheet
from deseq_mc.io.read import read_counts
from deseq_mc.model.counts import CountTable
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.experiment.sample_checks import check_samples
from deseq_mc.steps.options.experiment import ExperimentOptions
from deseq_mc.steps.present.expression import Expression
from verification.designs import replicate_pools, table_of
from verification.harness import Check

DESIGNS = {"airway": "~ cell + condition", "pasilla": "~ type + condition"}
SETS = ("airway", "fission", "mammary", "pasilla", "stoebel_rpos8", "wong_rpos", "wsbim_both", "wsbim_sirna")
# Where the conditions differ clearly, a swap must be found.
CLEAR_SETS = ("airway", "mammary", "wsbim_sirna", "yeast48")
NULL_SHAPES = ((2, 3), (3, 2), (3, 3), (2, 6))
NULL_SPLITS, PLANTED_SWAPS = 25, 10
DONORS, PAIRED_SPLITS = (6, 8, 12), 10


def checks(context):
    yield from _checks(context, np.random.default_rng(0))


def _checks(context, generator):
    tables = {name: _read(context, name) for name in (*SETS, "yeast48")}
    alarms = sum(finding.kind != "shallow" for name in SETS for finding in _findings(tables[name]))
    yield Check(f"false alarms in {len(SETS)} experiments as published", alarms, at_most=0)

    yeast = tables["yeast48"]
    quality = dict(zip(yeast.samples, yeast.experiment.sheet.values("qc"), strict=True))
    named = [quality[sample] for finding in _findings(yeast) for sample in finding.samples]
    yield Check("yeast48: clean replicates flagged", named.count("clean"), at_most=0)
    yield Check("yeast48: of its 10 bad replicates, flagged", len(named) - named.count("clean"), at_least=2)

    nulls = [{finding.kind for finding in _findings(table)} for table in _null_splits(yeast, generator)]
    swaps = np.mean([bool(kinds - {"outlier"}) for kinds in nulls])
    yield Check(f"share of {len(nulls)} null splits with a swap alarm", swaps, at_most=0.02)
    yield Check(
        f"share of {len(nulls)} null splits with any alarm", np.mean([*map(bool, nulls)]), at_most=0.05
    )

    found = {name: np.mean(list(_planted_swaps(table, generator))) for name, table in tables.items()}
    shares = ", ".join(f"{name} {share:.0%}" for name, share in found.items())
    clear = np.mean([found[name] for name in CLEAR_SETS])
    yield Check(
        "share of planted swaps found where conditions differ clearly", clear, at_least=0.8, beside=shares
    )

    pools = replicate_pools(context)
    paired = [_paired_split(pool, donors, generator) for pool in pools for donors in DONORS * PAIRED_SPLITS]
    unchanged, sound, swapped = np.mean(paired, axis=0)
    yield Check(
        f"share of {len(paired)} paired splits with a swap alarm", max(unchanged, sound), at_most=0.02
    )
    yield Check("share of swaps within a donor found", swapped, at_least=0.8)


def _read(context, name):
    counts = read_counts(context.real("sets", name, "counts.tsv.gz"))
    table = set_experiment(
        counts,
        read_sheet(context.real("sets", name, "samples.tsv")),
        ExperimentOptions(design=DESIGNS.get(name)),
    )
    return table.take(np.flatnonzero(table.counts.any(axis=0)))


def _findings(table):
    return [finding for finding in check_samples(Expression(table)).findings if finding.samples]


def _null_splits(yeast, generator):
    sheet = yeast.experiment.sheet
    for strain in sheet.levels("condition"):
        clean = np.flatnonzero(
            (np.array(sheet.values("condition")) == strain) & (np.array(sheet.values("qc")) == "clean")
        )
        for conditions, replicates in NULL_SHAPES * NULL_SPLITS:
            chosen = generator.choice(clean, conditions * replicates, replace=False)
            table = CountTable(yeast.genes, tuple(yeast.samples[i] for i in chosen), yeast.counts[chosen])
            yield set_experiment(
                table,
                None,
                ExperimentOptions(conditions=np.repeat(list("abc")[:conditions], replicates).tolist()),
            )


def _planted_swaps(table, generator):
    conditions = table.experiment.sheet.values("condition")
    pairs = [(a, b) for a, b in combinations(range(len(conditions)), 2) if conditions[a] != conditions[b]]
    for pair in generator.permutation(pairs)[:PLANTED_SWAPS]:
        counts = table.counts.copy()
        counts[pair] = counts[pair[::-1]]
        findings = _findings(replace(table, counts=counts))
        named = {sample for finding in findings if finding.kind != "outlier" for sample in finding.samples}
        yield {table.samples[sample] for sample in pair} <= named


def _paired_split(pool, donors, generator):
    """Alarms without an effect and with one in a tenth of the genes, and whether a swap is then found."""
    counts = pool[generator.permutation(len(pool))[: 2 * donors], ::4]
    genes, columns = counts.shape[1], {"donor": np.arange(2 * donors) // 2, "condition": ["a", "b"] * donors}
    counts = np.round(counts * np.repeat(generator.lognormal(0, 0.5, (donors, genes)), 2, axis=0))
    changed = counts.copy()
    effects = generator.normal(0, 1, genes) * (generator.random(genes) < 0.1)
    changed[1::2] = np.round(counts[1::2] * np.exp(effects * generator.normal(1, 0.2, (donors, 1))))
    unchanged, sound, swapped = (
        [
            f.samples
            for f in _findings(table_of(each, columns, "~ donor + condition"))
            if f.kind in ("swapped", "mislabelled")
        ]
        for each in (counts, changed, changed[[1, 0, *range(2, len(changed))]])
    )
    return bool(unchanged), bool(sound), swapped == [("s0", "s1")]
