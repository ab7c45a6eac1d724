"""`enrich --either-way` on splits of real replicates, with real GO sets."""

import numpy as np

from verification import gene_sets as sets
from verification.harness import Check

# The fold change of half the genes of a planted set. Each of them goes up or down at random.
PLANTED = {
    ("yeast48", 2): 2.5,
    ("yeast48", 3): 1.6,
    ("yeast48", 10): 1.25,
    ("montgomery", 3): 2.5,
    ("montgomery", 10): 1.7,
    ("blood", 3): 2.5,
    ("blood", 7): 2,
    ("geuvadis", 3): 2.5,
    ("geuvadis", 10): 1.7,
}
NULL_SPLITS, HARDER_SPLITS, PLANTED_SPLITS = 100, 60, 10


def checks(context):
    for data, size in PLANTED:
        yield from of_splits(data, size, context)
    for data in ("yeast48", "montgomery"):
        yield from harder_nulls(data, context)


def harder_nulls(data, context):
    gmt, hits = sets.go_sets(data, context)[0], {}
    for seed in sets.seeds(HARDER_SPLITS):
        lone = "2 against 1", sets.null_split(data, (2, 1), seed, context), {}
        for name, trial, options in [lone, *sets.harder_trials(data, seed, context)]:
            hits.setdefault(name, []).append(sets.found(*trial[:2], gmt, either_way=True, **options))
    for name, each in hits.items():
        yield Check(
            f"{data}, {name}: % with a false set",
            sets.with_a_hit(each),
            None,
            sets.MOST_WITH_A_HIT,
            sets.rate(each),
        )


def of_splits(data, size, context):
    gmt, name = sets.go_sets(data, context)[0], f"{data}, {size} against {size}"
    nulls = (sets.null_split(data, (size, size), seed, context) for seed in sets.seeds(NULL_SPLITS))
    hits = [sets.found(*trial[:2], gmt, either_way=True) for trial in nulls]
    yield Check(
        f"{name}: % of null splits with a set",
        sets.with_a_hit(hits),
        at_most=sets.MOST_WITH_A_HIT,
        beside=sets.rate(hits),
    )
    shares = []
    for seed in sets.seeds(PLANTED_SPLITS):
        trial, planted = sets.planted_split(data, size, seed, context, PLANTED[data, size], both_ways=True)
        found = (sets.found(*trial[:2], gmt, either_way=either_way) for either_way in (True, False))
        shares.append([100 * len(each & planted) / len(planted) for each in found])
    either_way, one_way = np.mean(shares, axis=0)
    yield Check(
        f"{name}: % of planted sets found", either_way, at_least=one_way, beside=f"without it {one_way:.0f}"
    )
