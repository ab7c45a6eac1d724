"""How often the audit stops real experiments, sham columns, repeated samples and corrected counts."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from deseq_mc.model.design.resolved import design_of
from deseq_mc.steps.experiment.audit import STOPS, column_findings
from verification.designs import read_set, table_of
from verification.harness import Check, run_r
from verification.trials import replicates

USUAL_DESIGNS = {
    "airway": ["cell + condition", "condition"],
    "blood": ["condition"],
    "fission": [
        "strain * minute",
        "minute * strain",
        "strain + minute",
        "replicate + strain * minute",
        "strain * spline(minute, 3)",
        "condition",
    ],
    "geuvadis": ["condition"],
    "mammary": ["cell_type * status", "cell_type + status", "condition"],
    "montgomery": ["condition"],
    "pasilla": ["type + condition", "condition"],
    "stoebel_rpos8": ["condition", "rpos_percent", "replicate + condition"],
    "wong_rpos": ["condition"],
    "wsbim_both": ["Type * treatment", "Type + treatment", "condition"],
    "wsbim_sirna": ["condition"],
    "yeast48": ["condition"],
}
POOLS = {"tuning sets": ("yeast48", "montgomery"), "held-out sets": ("blood", "geuvadis")}
SHAPES = ((2, 2), (2, 3), (3, 2), (3, 3), (4, 2), (4, 3), (6, 2), (6, 3))  # units a group, and samples each
SHAM_SPLITS, SPLITS, CORRECTED_SPLITS = 100, 50, 2


def checks(context):
    generator = np.random.default_rng(7)
    yield _real_sets(context)
    pools = {name: _pool(name, context) for names in POOLS.values() for name in names}
    for title, names in POOLS.items():
        yield from _shams(title, [pools[name] for name in names], generator)
    for layout, (correlation, least) in product(LAYOUTS[:4], ((0.3, 0.6), (0.5, 0.95))):
        large = [pool for pool in pools.values() if len(pool) >= 32]
        found = [_split(pool, layout, (4, 3), correlation, generator) for pool in large * SPLITS]
        yield Check(
            f"share stopped of 8 units × 3 samples, {layout.__name__}, correlation {correlation}",
            np.mean([*map(_is_stopped, found)]),
            at_least=least,
            beside=f"{np.mean([*map(bool, found)]):.0%} with a stop or a warning",
            # Beyond its two columns, a combination has only two or three degrees of freedom here.
            known_miss_up_to=least - 0.25 if layout in (renumbered_donors, crossover) else None,
        )
    yield _corrected(pools.values(), context, generator)


def donors(unit, visit, half):
    """Each donor has a label, and belongs to one group."""
    return {"condition": unit // half, "donor": unit}, "~ condition"


def renumbered_donors(unit, visit, half):
    """The donors are numbered anew in each group, and the design takes the numbers for pairs."""
    return {"condition": unit // half, "donor": unit % half}, "~ donor + condition"


def crossover(unit, visit, half):
    """Each animal has both conditions, in two periods that are sampled several times."""
    animal, period = unit // 2, unit % 2
    columns = {"animal": animal, "period": period, "time": visit, "condition": (animal + period) % 2}
    return columns, "~ animal + time + condition"


def batch_as_subject(unit, visit, half):
    """The random term is spent on batches that cross the donors."""
    return {"condition": unit // half, "donor": unit, "batch": visit}, "~ condition + (1|batch)"


def crossed_batch(unit, visit, half):
    """A column that is balanced across the groups."""
    return {"condition": unit // half, "batch": visit}, "~ condition"


LAYOUTS = (donors, renumbered_donors, crossover, batch_as_subject, crossed_batch)


def _pool(name, context):
    counts = replicates(name, context)
    return counts[counts.mean(axis=1) >= 10].to_numpy(float).T


def _real_sets(context):
    stops, warned = [], []
    for name, designs in USUAL_DESIGNS.items():
        counts, sheet = read_set(context, name)
        for design in designs:
            for finding in _findings(counts.to_numpy().T, sheet.drop(columns="sample"), design):
                (stops if finding.kind in STOPS else warned).append(f"{name} ~ {design}: {finding.column}")
    return Check(
        f"stops under {sum(map(len, USUAL_DESIGNS.values()))} designs of {len(USUAL_DESIGNS)} real sets",
        len(stops),
        at_most=0,
        beside=f"{'; '.join(stops)} warned of {'; '.join(warned)}",
    )


def _shams(title, pools, generator):
    found = {
        layout.__name__: [
            _split(pool, layout, shape, 0, generator)
            for pool, shape in product(pools, SHAPES * SHAM_SPLITS)
            if 2 * shape[0] * shape[1] <= len(pool)
        ]
        for layout in LAYOUTS
    }
    every = [findings for splits in found.values() for findings in splits]
    by_layout = ", ".join(f"{name} {sum(map(_is_stopped, splits))}" for name, splits in found.items())
    yield Check(
        f"{title}: share of {len(every):,} splits stopped for a sham column",
        np.mean([*map(_is_stopped, every)]),
        at_most=1 / 200,
        beside=f"stops: {by_layout}; {np.mean([*map(bool, every)]):.1%} with any finding",
    )


def _split(pool, layout, shape, correlation, generator):
    """On the log scale, a unit's effect is a part of another real sample."""
    units, visits = np.divmod(np.arange(2 * shape[0] * shape[1]), shape[1])
    order = generator.permutation(len(pool))
    counts = pool[order[: len(units)]]
    if correlation:
        mean = np.log1p(pool).mean(axis=0)
        own, shared = np.log1p(counts) - mean, np.log1p(pool[order[len(units) + units]]) - mean
        counts = np.round(np.exp(mean + np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared))
    return _findings(counts, *layout(units, visits, shape[0]))


def _corrected(pools, context, generator):
    """Real replicates, thinned by a batch effect that ComBat-seq then takes out."""
    folder = context.work / "audit"
    folder.mkdir(exist_ok=True)
    sheets = {}
    settings = product(pools, (8, 12, 24), (2, 3), (False, True), range(CORRECTED_SPLITS))
    for number, (pool, size, batches, leans, _) in enumerate(settings):
        if size > len(pool):
            continue
        batch = np.arange(size) % batches
        if leans:
            batch = np.sort(batch)[[-1, *range(1, size - 1), 0]]
        counts = generator.choice(generator.choice(pool, size, replace=False), 500, replace=False, axis=1)
        counts = generator.binomial(counts.astype(int), generator.uniform(0.4, 1, (batches, 500))[batch])
        sheets[path := folder / f"{number}.tsv"] = {"condition": 2 * np.arange(size) // size, "batch": batch}
        np.savetxt(path, np.vstack([*sheets[path].values(), counts.T]), fmt="%d", delimiter="\t")
    run_r(Path(__file__).with_suffix(".R"), *sheets)
    found = [
        _findings(pd.read_csv(path, sep="\t", header=None).to_numpy().T, sheet, "~ condition")
        for path, sheet in sheets.items()
    ]
    stopped = np.mean([*map(_is_stopped, found)])
    return Check(f"share stopped of {len(found)} tables that ComBat-seq corrected", stopped, at_least=0.9)


def _findings(counts, columns, formula):
    table = table_of(counts, columns, formula)
    return column_findings(table, design_of(table))


def _is_stopped(findings):
    return any(finding.kind in STOPS for finding in findings)
