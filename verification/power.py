"""`power`: its forecasts from 4 against 4 pilots, beside the power that the other replicates give."""

import numpy as np
import pandas as pd

from deseq_mc import api
from verification.harness import Check
from verification.trials import FIRST_REPORTED_SEED, real_set, replicates

SETS = ("yeast48", "montgomery", "blood", "geuvadis")
SIZES, PILOT, GENES = (3, 6, 12), 8, 4000
FOLD_CHANGES = (1.5, 2.0)
PILOTS, SPLITS = 10, 5
CHANGED, COUNTED_MEAN, LEVEL = 0.1, 10, 0.05
MOST_ERROR, LEAST_COVERAGE = 8, 70
# The misses that docs/checks-and-power.md states, by set, fold change and size: power is steepest there.
KNOWN_ERRORS = {
    ("yeast48", 1.5, 3): 18,
    ("montgomery", 2, 6): 10,
    ("blood", 2, 6): 10,
    ("geuvadis", 1.5, 6): 16,
    ("geuvadis", 2, 3): 12,
}


def checks(context):
    """Yield each set's median error by fold change and size, and how often its intervals cover."""
    for data in SETS:
        rows = forecasts(data, range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + PILOTS), context)
        for (fold_change, size), own in rows.groupby(["fold_change", "replicates"]):
            beside = f"true power {own.truth.mean():.0%}, covered in {own.is_covered.mean():.0%}"
            name = f"{data}, {fold_change:g}-fold, {size} a group: median error in points"
            yield Check(
                name,
                own.error.median(),
                None,
                MOST_ERROR,
                beside,
                KNOWN_ERRORS.get((data, fold_change, size)),
            )
        yield Check(f"{data}: 80% intervals that cover, in %", 100 * rows.is_covered.mean(), LEAST_COVERAGE)


def forecasts(data, seeds, context):
    """Return the rows of `power` for a pilot of each seed, with the truth beside them."""
    rows = pd.concat([_forecast(data, seed, context) for seed in seeds])
    return rows.assign(
        error=100 * (rows.power - rows.truth).abs(),
        is_covered=rows.truth.round(3).between(rows.low, rows.high),
    )


def _forecast(data, seed, context):
    # One condition of blood has too few people, so its two are taken for one mixed population.
    pool = real_set(data, context)[0] if data == "blood" else replicates(data, context)
    rng = np.random.default_rng(seed)
    pool = pool.iloc[np.sort(rng.choice(len(pool), GENES, replace=False)), rng.permutation(pool.shape[1])]
    pilot, others = pool.iloc[:, :PILOT], pool.iloc[:, PILOT:].to_numpy()
    is_counted = (api.normalize(pilot).mean(axis=1) >= COUNTED_MEAN).to_numpy()
    rows = []
    for fold_change in FOLD_CHANGES:
        # Planting a change by thinning costs reads, so the forecast is made for that depth.
        planned = {"replicates": SIZES, "fold_change": fold_change, "depth": fold_change**-0.5}
        found = api.power(pilot, conditions=list("AAAABBBB"), **planned)
        truth = [
            np.mean([_found(rng, others, size, fold_change, is_counted) for _ in range(SPLITS)])
            for size in SIZES
        ]
        rows.append(found.assign(truth=truth))
    return pd.concat(rows)


def _found(rng, others, size, fold_change, is_counted):
    """Plant changes in a split of the other replicates, and return the share of them that is found."""
    counts = rng.permutation(others, axis=1)[:, : 2 * size]
    in_second = np.arange(counts.shape[1]) >= size
    signs = np.where(rng.random(len(counts)) < CHANGED, rng.choice([-1, 1], len(counts)), 0)
    kept = fold_change ** (np.outer(signs, in_second - 0.5) - 0.5)
    frame = pd.DataFrame(rng.binomial(counts, kept)).rename(index="g{}".format, columns="s{}".format)
    results = api.adjust(api.test_pairwise(frame, conditions=np.where(in_second, "B", "A").tolist()))
    return np.mean(results["padj"][is_counted & (signs != 0)] < LEVEL)
