"""`enrich` on splits of real replicates with real GO sets, beside limma's camera; and `ora` against R."""

import hashlib
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from deseq_mc import api
from verification import trials
from verification.harness import Check, run_r

HERE = Path(__file__).parent
NULL_SPLITS, OTHER_SPLITS, PLANTED_SETS = 200, 40, 5
MOST_WITH_A_HIT = 7  # percent
# The fold change of half the genes of a planted set, chosen for moderate power.
PLANTED = {("yeast48", 3): 1.4, ("yeast48", 10): 1.2, ("montgomery", 3): 2.5, ("montgomery", 10): 1.6}


def checks(context):
    yield from real_effects(context)
    for data, size in PLANTED:
        yield from beside_camera(data, size, context)
    for data in ("yeast48", "montgomery"):
        yield from harder_nulls(data, context)


def seeds(count):
    return range(trials.FIRST_REPORTED_SEED, trials.FIRST_REPORTED_SEED + count)


def human_go(context, data="montgomery"):
    ids = "SYMBOL" if data == "blood" else "ENSEMBL"
    if not (path := context.work / f"human_go_{ids}.gmt").exists():
        run_r(HERE / "gene_sets_go.R", path, ids)
    return path


@cache
def go_sets(data, context):
    """A GMT of the sets that a split can test, and their genes by name."""
    source = context.real("yeast_go_slim.gmt") if data == "yeast48" else human_go(context, data)
    pool, sets = trials.replicates(data, context), {}
    known = set(pool.index[pool.sum(axis=1) >= 10])
    for name, _, *genes in (line.split("\t") for line in source.read_text().splitlines()):
        if 10 <= len(genes := sorted(known.intersection(genes))) <= 800:
            sets[name] = genes
    path = context.work / f"{data}_go.gmt"
    path.write_text("".join("\t".join([name, "na", *genes]) + "\n" for name, genes in sets.items()))
    return path, sets


def found(counts, samples, sets, **options):
    adjusted = api.adjust(api.enrich(counts, samples, sets=sets, **options))
    return set(adjusted["set"][adjusted["padj"] < 0.05])


def null_split(data, sizes, seed, context, **options):
    return trials.real_split(data, sizes, genes=None, **{"changed": 0, "fold_change": 1} | options)(
        seed, context
    )


def planted_split(data, size, seed, context, fold_change, both_ways=False):
    """A trial in which half the genes of some sets move, and the names of those sets."""
    trial, rng = null_split(data, (size, size), seed, context), np.random.default_rng([seed, 1])
    sets, pool = go_sets(data, context)[1], trials.replicates(data, context)
    counted = set(pool.index[pool.mean(axis=1) >= 2])
    choices = [name for name, genes in sets.items() if 20 <= len(counted.intersection(genes)) <= 200]
    chosen, effects = rng.choice(choices, PLANTED_SETS, replace=False), np.zeros(len(pool))
    for name in chosen:
        moved = pool.index.isin(sets[name]) & (rng.random(len(pool)) < 0.5)
        effects[moved] = rng.choice([-1, 1], moved.sum() if both_ways else None) * np.log2(fold_change)
    return thinned(trial, np.exp2(np.outer(effects, trial.groups) - effects.clip(0)[:, None]), rng), set(
        chosen
    )


def thinned(trial, kept, rng):
    counts = trial.counts
    return trial._replace(counts=pd.DataFrame(rng.binomial(counts, kept), counts.index, counts.columns))


def camera(splits, gmt, context):
    """For its default and for `inter.gene.cor = NA`, each split's hits."""
    (folder := context.work / "camera").mkdir(exist_ok=True)
    script = HERE / "gene_sets_camera.R"
    start = script.read_bytes() + gmt.read_bytes()
    answers = [
        folder / hashlib.sha256(start + t.counts.to_numpy().tobytes()).hexdigest()[:20] for t in splits
    ]
    with TemporaryDirectory(dir=context.work) as jobs:
        for answer, trial in zip(answers, splits, strict=True):
            if not answer.exists():
                trial.counts.to_csv(Path(jobs, answer.name), sep="\t")
        run_r(script, jobs, folder, gmt)
    tables = [pd.read_csv(answer) for answer in answers]
    return {name: [set(t["set"][t[name] < 0.05]) for t in tables] for name in ("default", "own")}


def with_a_hit(hits):
    return 100 * np.mean([len(each) > 0 for each in hits])


def rate(hits):
    return f"{with_a_hit(hits):.0f}% of {len(hits)}, {np.mean([len(each) for each in hits]):.1f} sets a split"


def beside_camera(data, size, context):
    gmt, name = go_sets(data, context)[0], f"{data}, {size} against {size}"
    nulls = [null_split(data, (size, size), seed, context) for seed in seeds(NULL_SPLITS)]
    ours, theirs = [found(*t[:2], gmt) for t in nulls], camera(nulls[:OTHER_SPLITS], gmt, context)
    beside = f"{rate(ours)}; camera {rate(theirs['default'])}; with NA {rate(theirs['own'])}"
    yield Check(
        f"{name}: % of null splits with a hit", with_a_hit(ours), at_most=MOST_WITH_A_HIT, beside=beside
    )

    splits, planted = zip(
        *(planted_split(data, size, seed, context, PLANTED[data, size]) for seed in seeds(OTHER_SPLITS)),
        strict=True,
    )

    def power(hits):
        return 100 * np.mean([len(a & b) / len(b) for a, b in zip(hits, planted, strict=True)])

    peers = {peer: power(hits) for peer, hits in camera(splits, gmt, context).items()}
    valid = [peers[peer] for peer in peers if peer == "own" or with_a_hit(theirs[peer]) <= MOST_WITH_A_HIT]
    yield Check(
        f"{name}: % of planted sets found",
        power([found(*t[:2], gmt) for t in splits]),
        at_least=max(valid) * (2 if size == 3 else 1),
        beside=f"camera {peers['default']:.1f}; with NA {peers['own']:.1f}",
    )


def harder_trials(data, seed, context):
    """No set changes in any of these. Each comes with its options."""
    rng = np.random.default_rng([seed, 2])
    plain = null_split(data, (4, 4), seed, context)
    yield "2 against 2", null_split(data, (2, 2), seed, context), {}
    yield "3 against 3 with --latent", null_split(data, (3, 3), seed, context), {"latent": True}
    yield "10 against 4 noisier", null_split(data, (10, 4), seed, context, noisier=1), {}
    yield "a fifth of the depth in one group", thinned(plain, 0.2**plain.groups, rng), {}
    yield "10% of genes threefold", null_split(data, (4, 4), seed, context, changed=0.1, fold_change=3), {}
    yield "0.5% of genes 30-fold", null_split(data, (4, 4), seed, context, changed=0.005, fold_change=30), {}
    yield "donors' reads dealt into 3 samples", *with_repeats(plain, rng)


def with_repeats(trial, rng):
    donors = np.repeat(trial.samples.index, 3)
    names = [f"{donor}.{place}" for place, donor in enumerate(donors)]
    reads = rng.multinomial(trial.counts, [1 / 3] * 3).reshape(len(trial.counts), -1)
    samples = trial.samples.loc[donors].assign(donor=donors).set_axis(names)
    repeated = trial._replace(counts=pd.DataFrame(reads, trial.counts.index, names), samples=samples)
    return repeated, {"design": "~ condition + (1|donor)"}


def harder_nulls(data, context):
    gmt, hits = go_sets(data, context)[0], {}
    for seed in seeds(100):
        for name, trial, options in harder_trials(data, seed, context):
            hits.setdefault(name, []).append(found(*trial[:2], gmt, **options))
    for name, each in hits.items():
        miss = 15 if name in ("2 against 2", "10% of genes threefold") else None
        yield Check(
            f"{data}, {name}: % with a false set", with_a_hit(each), None, MOST_WITH_A_HIT, rate(each), miss
        )


def ora_rates(data, context):
    """Its false sets at 3 against 3. No bound applies: the docs give the rates."""
    gmt, hits = go_sets(data, context)[0], {"no change": [], "10% of genes fourfold": [], "top 300 genes": []}
    for seed in seeds(OTHER_SPLITS):
        splits = (null_split(data, (3, 3), seed, context, changed=share, fold_change=4) for share in (0, 0.1))
        null, changed = (api.adjust(api.test_pairwise(*trial[:2])) for trial in splits)
        top = null.nsmallest(300, "pvalue")["gene"].tolist()
        for each, table, listed in zip(hits.values(), (null, changed, null), (None, None, top), strict=True):
            each.append(found(table, None, gmt, method="ora", hits=listed))
    return "; ".join(f"{data}, {name}: {rate(each)}" for name, each in hits.items())


def real_set(name, context):
    paths = (context.real("sets", name, file) for file in ("counts.tsv.gz", "samples.tsv"))
    return [pd.read_csv(path, sep="\t", index_col=0) for path in paths]


def real_effects(context):
    airway, design, go = real_set("airway", context), "~ cell + condition", human_go(context)
    table = api.adjust(api.enrich(*airway, design=design, sets=go))
    top = api.filter(table, per_group=True, padj=0.05, sort=True)
    beside = f"{len(top)} groups: " + "; ".join(top["set"][:10] + " " + top["direction"][:10])
    yield Check("airway: sets found", (table["padj"] < 0.05).sum(), at_least=100, beside=beside)
    yield from ora_agreement(api.adjust(api.test_pairwise(*airway, design=design)), go, context)

    counts, sheet = real_set("yeast48", context)
    clean = sheet[sheet["qc"] == "clean"].groupby("condition", sort=False)[["condition"]]
    splits = (clean.sample(3, random_state=seed) for seed in seeds(100))
    sizes = [len(found(counts, split, context.real("yeast_go_slim.gmt"))) for split in splits]
    yield Check("WT against Snf2, 3 against 3: median sets found", np.median(sizes), at_least=15)


def ora_agreement(results, gmt, context):
    ours = api.enrich(results, sets=gmt, method="ora").set_index("set")["pvalue"]
    with TemporaryDirectory(dir=context.work) as folder:
        results.to_csv(Path(folder, "genes.csv"), index=False)
        run_r(HERE / "gene_sets_phyper.R", Path(folder, "genes.csv"), gmt, Path(folder, "sets.csv"))
        theirs = pd.read_csv(Path(folder, "sets.csv"), index_col=0)["pvalue"]
    difference = (ours / theirs - 1).abs().max(skipna=False)
    beside = "False sets: " + "; ".join(ora_rates(data, context) for data in ("yeast48", "montgomery"))
    yield Check("ora: largest relative difference from phyper", difference, at_most=1e-8, beside=beside)
