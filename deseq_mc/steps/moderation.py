"""What the moderated and exact tests take from a table: its fitter, its data, and what its genes share."""

from collections.abc import Sequence

import numpy as np

from deseq_mc.arrays import Flags, Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.model.counts import CountTable, expressed_data
from deseq_mc.model.design.matrix import ModelMatrix
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.fit import HiddenFactors
from deseq_mc.observations import Observations
from deseq_mc.priors import Multipliers, SharedDispersion
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.fixed import FixedFitter
from deseq_mc.stats.moderated.prior import learning_genes
from deseq_mc.steps.latent import adjusted


def model_of(matrix: ModelMatrix) -> LinearModel:
    """Return the linear model of a design, as the moderated test fits it."""
    return LinearModel(matrix.values, matrix.groups, may_approximate=True)


def fitter_of(design: Design) -> FixedFitter:
    """Return the fitter that suits a design."""
    if design.subjects is None:
        return FixedFitter(model_of(design.matrix))
    from deseq_mc.stats.moderated.mixed import MixedFitter

    arms = _numbered(_labels(design, _arm_variables(design)))[_first_samples(design)]
    fitter = MixedFitter(model_of(design.matrix), design.subjects, arms)
    if fitter.within.residual_df == 0:
        raise DataError(
            f"The terms of '{design.formula}' take up every repeated sample of a {design.subject}, so none "
            f"is left to show how those vary. Drop a term that changes within a {design.subject}, or keep "
            f"one sample of each and leave out (1|{design.subject})."
        )
    return fitter


def tested_data(table: CountTable) -> tuple[Flags, Observations]:
    """Return which genes of a fitted table have a read, and their counts, offsets and multipliers."""
    assert table.fit is not None
    expressed, data = expressed_data(table)
    shared = table.fit.shared
    return expressed, adjusted(data, table)._replace(noise=shared.multipliers.column() if shared else None)


def learn_shared(table: CountTable, design: Design, hidden: HiddenFactors | None) -> SharedDispersion:
    """Learn the prior and the multipliers from a sample of a normalised table's genes."""
    fitter, data = fitter_of(design), table.data()
    data = adjusted(data.of_genes(learning_genes(data, fitter.within)), table, hidden)
    return fitter.learn(data, _numbered(_groups(design)))


def _groups(design: Design) -> list[str]:
    """Name each sample's group: its cell of the categories under test, and of the subjects' arms.

    Where only some pairs or batches compare the groups, the test rests on those, so they are judged apart.
    """
    tested = [name for name in design.tested_variables if not design.is_numeric(name)]
    labels, blocks = (
        _labels(design, list(dict.fromkeys([*_arm_variables(design), *tested]))),
        design.matrix.groups,
    )
    compares = np.bincount(np.unique([blocks, _numbered(labels)], axis=1)[0])[blocks] > 1
    if design.subject or not compares.any():
        return labels
    return [
        label if each else f"{label}, where it is alone" for label, each in zip(labels, compares, strict=True)
    ]


def _arm_variables(design: Design) -> list[str]:
    """Name the categories that are constant within subjects: those under test, or else the coarsest."""
    if design.subjects is None:
        return []
    sheet = design.sheet
    categories = (name for name in design.variables if not design.is_numeric(name))
    constant = [name for name in categories if sheet.determines(design.terms.subject, [name])]
    tested = [name for name in constant if name in design.tested_variables]
    return tested or sorted(constant, key=lambda name: len(sheet.levels(name)))[:1]


def _first_samples(design: Design) -> Integers:
    assert design.subjects is not None
    return np.unique(design.subjects, return_index=True)[1]


def _labels(design: Design, variables: Sequence[str]) -> list[str]:
    """Return each sample's levels of these variables."""
    columns = [design.sheet.values(name) for name in variables]
    return [", ".join(column[sample] for column in columns) for sample in range(len(design.sheet.samples))]


def _numbered(labels: list[str]) -> Integers:
    return np.unique(labels, return_inverse=True)[1]


def noisy_samples(table: CountTable) -> dict[str, float]:
    """Return each sample that clearly stands out as noisy, with its multiple of the usual variance."""
    shared = table.fit.shared if table.fit else None
    own = zip(table.samples, shared.multipliers.own, strict=True) if shared else ()
    return {sample: multiplier for sample, multiplier in own if multiplier > 1}


def weight_notes(table: CountTable) -> list[str]:
    """Say which samples, subjects and groups count for less in the tests of a fitted table."""
    if table.fit is None or (shared := table.fit.shared) is None:
        return []
    design = design_of(table)
    notes = _notes(shared.multipliers, "sample", table.samples, _groups(design))
    if shared.between:
        labels = (_labels(design, names) for names in (design.terms.subject, _arm_variables(design)))
        subjects, arms = ([each[sample] for sample in _first_samples(design)] for each in labels)
        notes += _notes(shared.between.multipliers, "subject", subjects, arms)
    return notes


def _notes(multipliers: Multipliers, unit: str, names: Sequence[str], groups: list[str]) -> list[str]:
    notes = []
    if noisy := _above_one(names, multipliers.own):
        notes.append(
            f"The tests give less weight to a {unit} that varies far more than its replicates: {noisy}. "
            "Look for a fault in it; you need not remove it."
        )
    if noisy := _above_one(groups, multipliers.of_group):
        notes.append(f"The tests give less weight to a group whose {unit}s vary more than the rest: {noisy}.")
    return notes


def _above_one(names: Sequence[str], multipliers: list[float]) -> str:
    """List the names whose multiplier is above 1, the highest first."""
    above = {name: value for name, value in zip(names, multipliers, strict=True) if value > 1}
    if not above:
        return ""
    ranked, how_far = sorted(above, key=lambda name: -above[name]), "up to " * (len(above) > 1)
    return f"{listing(ranked)}, with {how_far}{above[ranked[0]]:g} times the variance"
