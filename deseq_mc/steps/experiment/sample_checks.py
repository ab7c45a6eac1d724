"""Say whether a sample looks failed, swapped or mislabelled."""

import logging
from dataclasses import replace

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.model.design.matrix import indicators
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.diagnostics import Grouping
from deseq_mc.model.findings import Finding, SampleCheck
from deseq_mc.observations import ENOUGH_READS
from deseq_mc.stats.samples import mislabels, ordination
from deseq_mc.stats.samples.mislabels import Labels, Move
from deseq_mc.stats.samples.reversed_pairs import reversed_pairs
from deseq_mc.steps.experiment.audit import column_findings
from deseq_mc.steps.experiment.screening import shallow_libraries
from deseq_mc.steps.present.expression import PCA_GENES, Expression
from deseq_mc.steps.present.groupings import conditions_of, covariates_of

log = logging.getLogger(__name__)

# With fewer genes, a sample's distances depend on a handful of them.
FEWEST_GENES = 50
MOST_COUNTED = 5000
SWAP_ADVICE = (
    "A hidden batch looks the same, and relabelling samples by their expression makes false hits. "
    "Change the sample sheet only if the lab's records or the genotypes confirm a mistake."
)


def check_samples(expression: Expression) -> SampleCheck:
    """Return all findings about the samples, and warn of those that no earlier step has warned of."""
    table, design = expression.table, expression.design
    findings = shallow_libraries(table)
    shallow = np.isin(table.samples, [finding.samples[0] for finding in findings])
    omitted = column_findings(table, design) if design else []
    findings += omitted
    means = table.base_mean()
    counted = np.argsort(-means, kind="stable")[: min(np.count_nonzero(means >= ENOUGH_READS), MOST_COUNTED)]
    if design is None or len(counted) < FEWEST_GENES:
        return SampleCheck(tuple(findings), sought_swaps=False)
    conditions = conditions_of(table)
    labels = _labels(design, conditions)
    isolation = mislabels.isolation(expression.values[:, counted], labels)
    outlying = (isolation > mislabels.OUTLIER_DISTANCE) & ~shallow
    outliers = [_outlier(table.samples[sample], isolation[sample]) for sample in np.flatnonzero(outlying)]
    swaps = _swaps(
        expression, design, conditions, ~(shallow | outlying), counted, [each.column for each in omitted]
    )
    for finding in (*outliers, *(swaps or ())):
        log.warning(finding.message)
    return SampleCheck((*findings, *outliers, *(swaps or ())), sought_swaps=swaps is not None)


def _labels(design: Design, conditions: Grouping) -> Labels:
    if design.is_numeric(design.factor):  # A dose has no groups, only its place in the model.
        columns = design.matrix.values[:, 1:]
        return Labels(0 * conditions.codes, columns / np.linalg.norm(columns, axis=0))
    covariates = covariates_of(design)[1]
    if design.subjects is not None:
        covariates = np.hstack([covariates, indicators(design.subjects)])
    return Labels(conditions.codes, covariates)


def _outlier(name: str, isolation: float) -> Finding:
    return Finding(
        "outlier",
        (name,),
        f"Sample '{name}' is unlike the rest: it is {isolation:.1f} times as far from its neighbours as is "
        "usual here. Check its RNA quality and origin; if it failed, leave it out of the sample sheet.",
    )


def _swaps(
    expression: Expression,
    design: Design,
    conditions: Grouping,
    sound: Flags,
    counted: Integers,
    omitted: list[str],
) -> list[Finding] | None:
    """None where there are too few replicates to tell."""
    samples = np.flatnonzero(sound)
    values = expression.expressed if sound.all() else expression.expressed[samples]
    labels = _labels(design, conditions).take(samples)
    # Among all genes, the most variable are those that tell donors apart, and they hide a swap within one.
    genes = ordination.most_variable(values, PCA_GENES, replace(labels, groups=0 * labels.groups).basis())
    points = ordination.principal_components(values[:, genes])[0]
    if (
        len(set(labels.groups)) < 2
        or mislabels.residuals_of(points, labels).df < mislabels.FEWEST_RESIDUAL_DF
    ):
        return None
    moves = _within_subjects(expression.values[np.ix_(samples, counted)], design, samples, labels)
    moves += mislabels.convincing_moves(points, moves[-1].labels if moves else labels)
    if not moves or any(_explains(design.sheet.codes([name])[samples], points, labels) for name in omitted):
        return []
    names = [expression.table.samples[sample] for sample in samples]
    return [_relabelled(move, names, labels, conditions) for move in moves]


def _within_subjects(values: Floats, design: Design, samples: Integers, labels: Labels) -> list[Move]:
    """The subjects are those of the random term, or the levels of the finest covariate."""
    blocks = [
        design.sheet.codes([name])
        for name in design.variables
        if name not in design.tested_variables and not design.is_numeric(name)
    ]
    subjects = max(blocks, key=np.max, default=None) if design.subjects is None else design.subjects
    moves = []
    for pair in reversed_pairs(values, labels.groups, subjects[samples]) if subjects is not None else ():
        labels = labels.swapped(pair)
        moves.append(Move(pair, labels))
    return moves


def _explains(codes: Integers, points: Floats, labels: Labels) -> bool:
    """Whether a column that the audit has named accounts for what looked like a swap."""
    wider = replace(labels, covariates=np.hstack([labels.covariates, indicators(codes)]))
    fit, wider_fit = (mislabels.residuals_of(points, each) for each in (labels, wider))
    return (
        wider_fit.df >= 2
        and wider_fit.noise() < fit.noise() / 2
        and not mislabels.convincing_moves(points, wider)
    )


def _relabelled(move: Move, names: list[str], labels: Labels, conditions: Grouping) -> Finding:
    samples = tuple(names[sample] for sample in sorted(move.samples))
    own = [conditions.levels[labels.groups[sample]] for sample in sorted(move.samples)]
    if len(samples) == 2:
        cause = f"Samples '{samples[0]}' ({own[0]}) and '{samples[1]}' ({own[1]}) may be swapped"
        cause += ": each fits the other's label far better."
        members = np.flatnonzero(np.isin(labels.groups, labels.groups[list(move.samples)]))
        if len(members) == 4 and not labels.covariates.size:
            others = tuple(names[sample] for sample in members if sample not in move.samples)
            cause += f" With two replicates, a swap of '{others[0]}' and '{others[1]}' would look the same."
            samples += others
        return Finding("swapped", samples, f"{cause} {SWAP_ADVICE}")
    other = conditions.levels[move.labels.groups[move.samples[0]]]
    cause = f"Sample '{samples[0]}' is labelled '{own[0]}' but looks like '{other}'"
    return Finding(
        "mislabelled", samples, f"{cause}: it may be mislabelled, or its treatment failed. {SWAP_ADVICE}"
    )
