"""Find the columns that the design should adjust for, and those that the counts were adjusted for."""

from collections.abc import Collection, Iterator

import numpy as np

from deseq_mc.model.design.confounding import main_effect
from deseq_mc.model.headings import BATCH_WORDS, SUBJECT_WORDS, is_headed
from deseq_mc.stats.samples.likeness import Leftover
from deseq_mc.steps.experiment.evidence import MUCH, Evidence, Layer, Suspect, passes

# Less than MUCH is enough for a column that is uneven across the groups, since its effects pass for theirs.
SOME = ((2.5, 0.05),)
UNEVEN_SHARE = 0.1
MOST_OMITTED = 3
# In raw counts, no way of contrasting the samples varies less than this share of what the quiet ones do.
LEAST_VARIATION = 0.3
FEWEST_OTHER_AXES = 3


def omitted_columns(evidence: Evidence, nested: Collection[str]) -> list[Suspect]:
    """Return the columns that explain much of what the design leaves, apart from the `nested` ones."""
    names = [name for name in evidence.columns if name not in (*evidence.design.variables, *nested)]
    between = [name for name in names if evidence.is_of_subjects(evidence.columns[name])]
    # A plain term for parts of the subjects would leave nothing for their random term.
    parts = [name for name, codes in evidence.categories.items() if evidence.splits_subjects(codes)]
    within = [name for name in names if name not in (*between, *parts)]
    return [*_omitted(evidence, between), *_omitted(evidence, within)]


def _omitted(evidence: Evidence, names: list[str]) -> Iterator[Suspect]:
    """One after another, so that a donor's sex is not named beside the donor."""
    if not names:
        return
    columns = {name: evidence.columns[name] for name in names}
    layer = evidence.layer_of(columns[names[0]])
    for _ in range(min(MOST_OMITTED, len(columns))):
        found = [Suspect(name, layer.by(values)) for name, values in columns.items()]
        found = [each for each in found if _matters(evidence, layer, each)]
        if not found:
            return
        yield (best := max(found, key=lambda each: each.explained.excess))
        layer = layer.beyond([columns.pop(best.column)])


def _matters(evidence: Evidence, layer: Layer, suspect: Suspect) -> bool:
    design, name = evidence.design, suspect.column
    if not passes(suspect.explained, (*MUCH, *SOME)):
        return False
    if passes(suspect.explained, MUCH) or is_headed(name, BATCH_WORDS):
        return True
    if not design.factor:
        return False
    groups = Leftover(main_effect(design, design.factor)[layer.rows], np.ones((len(layer.rows), 1)))
    return groups.by(evidence.columns[name][layer.rows]).share > UNEVEN_SHARE


def corrected_columns(evidence: Evidence) -> Iterator[Suspect]:
    """Yield the categories whose levels differ far less than chance allows, as after a batch correction."""
    design = evidence.design
    for name, codes in evidence.categories.items():
        if name in design.tested_variables or (name in design.variables and design.is_numeric(name)):
            continue
        if name in design.terms.columns and is_headed(name, SUBJECT_WORDS):
            continue
        layer = evidence.samples
        if name in design.variables:
            layer = Layer(layer.logs, design.matrix_of(design.terms.without(name)).values, layer.rows)
        explained = layer.by(codes)
        if not 0 < explained.df <= explained.residual_df - FEWEST_OTHER_AXES:
            continue
        # Chance is cheap to compute, but it is too high a mark where one axis takes most of the variation.
        if explained.share < LEAST_VARIATION * explained.chance:
            quiet = layer.beyond([codes]).leftover.quiet_variance() * (1 - explained.share)
            if explained.share / explained.df < LEAST_VARIATION * quiet:
                yield Suspect(name, explained)
