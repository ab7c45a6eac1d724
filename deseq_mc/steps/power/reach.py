"""The change that an experiment with few hits, or none, could have found."""

from collections.abc import Mapping

import numpy as np

from deseq_mc.errors import DeseqMcError
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.hypothesis import Hypothesis, Kind
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.power import WANTED_POWER, Reach
from deseq_mc.steps.power.pilot import Pilot, pilot_of
from deseq_mc.steps.power.study import Study, simulate_study

FOLD_CHANGES = (1.05, 1.15, 1.3, 1.6, 2, 3, 5, 10)
GENES = 300  # for each fold change
MOST_SIZES = 3  # of groups, each of which takes a simulation


def reaches_of(table: CountTable, hypotheses: Mapping[str, Hypothesis], alpha: float) -> dict[str, Reach]:
    """Estimate, by name, the reach of the contrasts between two levels of a normalised table's factor.

    Other contrasts have none, nor has a table without replicates or with too few genes.
    """
    pairs = {
        name: each for name, each in hypotheses.items() if each.kind == Kind.LEVELS and not each.level_weights
    }
    try:
        sizes = {name: size for name, each in pairs.items() if (size := _replicates(design_of(table), each))}
        pilot = pilot_of(table) if sizes else None
    except DeseqMcError:
        return {}
    if pilot is None:
        return {}
    reaches = {size: _reach(pilot, size, alpha) for size in list(dict.fromkeys(sizes.values()))[:MOST_SIZES]}
    return {name: reaches[size] for name, size in sizes.items() if size in reaches}


def _replicates(design: Design, hypothesis: Hypothesis) -> int:
    """Give the size of two equal groups that compare as precisely as the contrast's; 0 if below two."""
    sheet = design.sheet
    if hypothesis.factor not in ("", design.factor) or design.is_numeric(design.factor):
        return 0
    units = np.arange(len(sheet.samples)) if design.subjects is None else design.subjects
    chosen = np.ones(len(units), dtype=bool)
    for name, level in hypothesis.where.items():
        if not design.is_numeric(name):
            chosen &= np.array(sheet.values(name)) == level
    labels = np.array(sheet.values(design.factor))
    first, second = (len(set(units[chosen & (labels == side)])) for side in hypothesis.sides)
    size = round(2 * first * second / max(first + second, 1))
    return size if size >= 2 else 0


def _reach(pilot: Pilot, replicates: int, alpha: float) -> Reach:
    found = simulate_study(pilot, Study(replicates, alpha=alpha), FOLD_CHANGES, GENES, seed=0)
    shares = np.maximum.accumulate(found.shares)
    size = float(np.exp(np.interp(WANTED_POWER, shares, np.log(FOLD_CHANGES))))
    fold_change = round(size, 1 if size > 1.2 else 2) if shares[-1] >= WANTED_POWER else None
    larger = ",".join(str(replicates * times) for times in (1, 2, 4) if replicates * times <= 1000)
    command = f"deseq-mc power fit.parquet --replicates {larger}" + f" --alpha {alpha:g}" * (alpha != 0.05)
    return Reach(fold_change, FOLD_CHANGES[-1], replicates, command)
