"""The `test-multi` step, and its columns of effects: each level's mean, and the size of what was tested."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Flags, Floats, Integers, evenly_spaced
from deseq_mc.methods import METHODS
from deseq_mc.model.columns import codes_of, labels_of
from deseq_mc.model.counts import CountTable, spread
from deseq_mc.model.design.hypothesis import Hypothesis
from deseq_mc.model.design.resolved import Design, tested_design
from deseq_mc.model.design.testable import Reduced
from deseq_mc.model.results import MEAN_PREFIX, Results, Status, TestRecord
from deseq_mc.stats.glm.fit import fit_glm
from deseq_mc.stats.moderated.likelihood import rough_dispersions
from deseq_mc.stats.numerics.blocks import map_blocks
from deseq_mc.steps.by_level import at_each_level
from deseq_mc.steps.dispersion import ensure_fitted
from deseq_mc.steps.experiment.audit import audit_covariates
from deseq_mc.steps.latent import for_display, require_adjusted
from deseq_mc.steps.moderation import model_of, tested_data
from deseq_mc.steps.normalize import ensure_normalized_for
from deseq_mc.steps.options.testing import MultiOptions
from deseq_mc.steps.testing.dispatch import checked_method, fits_exact_test, settings_of
from deseq_mc.steps.testing.moderated import test_jointly
from deseq_mc.steps.testing.questions import null_model_of
from deseq_mc.steps.testing.rows import Significance, outlier_note, result_rows

log = logging.getLogger(__name__)

MOST_CONTEXTS = 8  # of those that a number spans, or that a three-way interaction is measured between
NEGLIGIBLE = 1e-7


class Effects(NamedTuple):
    """Each level's mean, the highest and the lowest level, and the size of what was tested."""

    means: Floats  # levels × genes; 0 for a level without reads
    highest: Integers
    lowest: Integers
    change: Floats  # in log2


@at_each_level
def compare_conditions(table: CountTable, options: MultiOptions) -> Results:
    """Run `test-multi`: test in each gene whether any of the conditions differ."""
    design = tested_design(table)
    reduced = null_model_of(design, options)
    hypothesis, typed_null = reduced.hypothesis, options.reduced
    is_plain = not options.compare and (typed_null is None or reduced.matrix.rank == 1)
    if options.method is None and is_plain and fits_exact_test(design, len(hypothesis.sides)):
        options = replace(options, method="exact", reduced=None)
    method = options.method or "moderated"
    options = replace(options, method=method)
    runner = checked_method(options, design, len(hypothesis.sides))
    require_adjusted(design, reduced.matrix)
    audit_covariates(table, design, [hypothesis])
    table = ensure_fitted(ensure_normalized_for(table, method), [METHODS[method].needs])
    against = f" against '{hypothesis.null_design}'" if hypothesis.null_design else ""
    log.info(f"Testing {hypothesis.meaning}: the design '{design.formula}'{against}, by the {method} method.")

    table, significance = runner.test_jointly(table, design, reduced, options)
    settings = settings_of(options, design) | {"reduced": typed_null}
    results = _results(table, design, reduced, significance, settings)
    if note := outlier_note(results):
        log.info(note)
    return results


def as_joint_test(table: CountTable, pairwise: Results) -> Results:
    """Turn the moderated test of a factor's only contrast into its joint test, which lacks the sign."""
    design = tested_design(table)

    def places(column: str, among: Sequence[str]) -> Integers:
        codes, names = codes_of(pairwise.column(column))
        return np.array([among.index(name) if name in among else -1 for name in names])[codes]

    statuses = np.where(table.expressed(), Status.OK, Status.ALL_ZERO).astype(np.int8)
    outliers = places("outlier", table.samples)
    options = MultiOptions(method="moderated")
    reduced, marked = null_model_of(design, options), np.flatnonzero(outliers >= 0)
    # A row names only its highest spike, so those few genes are tested again for the others.
    left_out = test_jointly(table.take(marked), design, reduced, options)[1].left_out if len(marked) else None
    stat, log_pvalue = pairwise.numbers("stat") ** 2, np.log(pairwise.numbers("pvalue"))
    significance = Significance(stat, log_pvalue, statuses, None, outliers, left_out)
    settings = settings_of(options, design) | {"reduced": None}
    return _results(table, design, reduced, significance, settings).with_column(
        "status", pairwise.column("status")
    )


def _results(
    table: CountTable, design: Design, reduced: Reduced, significance: Significance, settings: dict[str, Any]
) -> Results:
    hypothesis = reduced.hypothesis
    found = _effects(table, design, reduced)
    if significance.left_out is not None and significance.left_out.any():
        assert significance.outliers is not None
        marked = np.flatnonzero(significance.outliers >= 0)
        without = _effects(table.take(marked), design, reduced, significance.left_out)
        for every, own in zip(found, without, strict=True):
            every[..., marked] = own
    significance = _with_zero_groups(significance, found.means)
    effects = {"baseMean": table.base_mean(), **_columns(found, hypothesis.sides, significance)}
    rows = result_rows(table, {"contrast": hypothesis.name}, effects, significance, settings["method"], {})
    settings = settings | {"levels": list(hypothesis.sides)}
    records = {hypothesis.name: TestRecord(hypothesis, settings, table.fit_digest())}
    return Results(rows, table.history, records).after("test-multi", **settings, meaning=hypothesis.meaning)


def _with_zero_groups(significance: Significance, means: Floats) -> Significance:
    nothing = ~np.isin(significance.status, [Status.ALL_ZERO, Status.OUTLIER]) & ~means.any(axis=0)
    unbounded = (significance.status == Status.OK) & ~means.all(axis=0)
    status = np.select([nothing, unbounded], [Status.BOTH_ZERO, Status.ZERO_GROUP], significance.status)
    stat, log_pvalue = np.where(nothing, 0, [significance.stat, significance.log_pvalue])
    return significance._replace(stat=stat, log_pvalue=log_pvalue, status=status)


def _columns(
    effects: Effects, levels: Sequence[str], significance: Significance
) -> dict[str, Floats | pa.Array]:
    has_reads, names = effects.means.any(axis=0), [*levels, "NA"]
    return {
        **{MEAN_PREFIX + level: values for level, values in zip(levels, effects.means, strict=True)},
        "highest": labels_of(np.where(has_reads, effects.highest, len(levels)), names),
        "lowest": labels_of(np.where(has_reads, effects.lowest, len(levels)), names),
        "maxLog2FoldChange": np.where(
            has_reads | (significance.status == Status.ALL_ZERO), effects.change, 0
        ),
    }


def _effects(table: CountTable, design: Design, reduced: Reduced, left_out: Flags | None = None) -> Effects:
    """Estimate the levels' means and the tested effect: plainly for one factor, and otherwise by a fit."""
    hypothesis = reduced.hypothesis
    members = _members(design, hypothesis)
    shown = for_display(table)
    means = np.array([shown.base_mean(np.flatnonzero(each).tolist()) for each in members])
    if left_out is not None:
        normalized = shown.normalized()
        for mean, samples in zip(means, members, strict=True):
            kept = samples[:, None] & ~left_out
            np.divide(normalized.sum(axis=0, where=kept), kept.sum(axis=0), out=mean, where=kept.any(axis=0))
    with np.errstate(divide="ignore", invalid="ignore"):
        plain = Effects(
            means, means.argmax(axis=0), means.argmin(axis=0), np.log2(means.max(axis=0) / means.min(axis=0))
        )
    if design.is_one_factor and hypothesis.compares_sides:
        return plain
    fitted = _fitted_effects(table, design, reduced, members, left_out)
    # Under aliased terms, as when animals lie within times, a level has no mean apart from its own animals.
    means = means if design.matrix.aliased else np.where(means > 0, fitted.means, 0)
    is_unbounded = np.isinf(plain.change) & hypothesis.compares_sides
    return fitted._replace(means=means, change=np.where(is_unbounded, np.inf, fitted.change))


def _members(design: Design, hypothesis: Hypothesis) -> Flags:
    """Levels × samples: those that the test is about."""
    is_there = np.ones(len(design.sheet.samples), dtype=bool)
    for name, level in hypothesis.where.items():
        is_there &= design.is_numeric(name) | np.equal(design.sheet.values(name), level)
    labels = np.array(design.sheet.values(hypothesis.factor))
    # A curve has a value at a level even where the samples have none.
    return np.array(
        [(labels == side) & (is_there | ~is_there[labels == side].any()) for side in hypothesis.sides]
    )


def _fitted_effects(
    table: CountTable, design: Design, reduced: Reduced, members: Flags, left_out: Flags | None
) -> Effects:
    model, (expressed, data) = model_of(design.matrix), tested_data(table)
    data = data if left_out is None else data.without(left_out[:, expressed])
    shown, profiles, rest = _readings(design, reduced, members)
    to_coefficients = np.linalg.lstsq(design.matrix.values, model.basis.T)[0]

    def of_block(block: slice) -> Effects:
        genes = data.of_genes(block)
        coefficients = to_coefficients @ fit_glm(genes, model, rough_dispersions(genes, model)).parameters
        log_means = widest = shown @ coefficients
        change = np.zeros(genes.gene_count)
        for profile in profiles:
            values = profile @ coefficients
            widest = np.where(np.ptp(values, axis=0) > change, values, widest)
            change = np.maximum(change, np.ptp(values, axis=0))
        change = np.maximum(change, np.ptp(rest @ coefficients, axis=0)) / np.log(2)
        return Effects(np.exp(log_means), widest.argmax(axis=0), widest.argmin(axis=0), change)

    means, highest, lowest, change = map_blocks(of_block, data.gene_count, model.samples + len(members))
    return Effects(
        spread(means, expressed, 0),
        spread(highest, expressed, 0),
        spread(lowest, expressed, 0),
        spread(change, expressed),
    )


def _readings(design: Design, reduced: Reduced, members: Flags) -> tuple[Floats, list[Floats], Floats]:
    """Matrices over the coefficients: the levels' log means; profiles over the levels; and any rest.

    The null model makes a profile flat, so its range is an effect that was tested. The rest is what the
    null model cannot fit of each kind of sample, where the profiles do not cover the test.
    """
    factor, matrix = reduced.hypothesis.factor, design.matrix.values
    null = np.linalg.lstsq(matrix, reduced.matrix.values)[0]
    contexts = _contexts(design, factor)
    weights = np.vstack([members.any(axis=0), contexts]).astype(float)
    weights /= weights.sum(axis=1, keepdims=True)
    shown, *by_context = np.stack(
        [weights @ design.rows_like(int(each.argmax()), [factor]) for each in members], axis=1
    )

    profiles: list[Floats] = []
    for candidates in _differences(by_context):
        centred = (each - each[0] for each in candidates)
        if profiles := [
            each for each in centred if np.abs(each @ null).max() < NEGLIGIBLE * (1 + np.abs(each).max())
        ]:
            break
    tested = design.matrix.rank - reduced.matrix.rank
    if profiles and np.linalg.matrix_rank(np.vstack(profiles)) >= tested:
        return shown, profiles, np.zeros_like(shown[:1])
    kinds = np.unique(matrix, axis=0)
    return shown, profiles, kinds - kinds @ null @ np.linalg.lstsq(kinds @ null, kinds)[0]


def _contexts(design: Design, factor: str) -> Flags:
    """Contexts × samples: the cells of the variables that the factor interacts with."""
    partners = [
        name
        for name in design.variables
        if name != factor and any({name, factor} <= set(term) for term in design.terms.terms)
    ]
    values = np.column_stack(
        [np.zeros(len(design.sheet.samples)), *(design.variables[name].values for name in partners)]
    )
    cells = np.unique(values, axis=0)
    if any(map(design.is_numeric, partners)) and len(cells) > MOST_CONTEXTS:
        cells = cells[evenly_spaced(len(cells), MOST_CONTEXTS)]
    return np.all(values == cells[:, None], axis=2)


def _differences(profiles: list[Floats]) -> Iterator[list[Floats]]:
    """The profiles of a main effect, then of two-way interactions, then of three-way ones."""
    yield profiles
    yield [later - earlier for earlier, later in combinations(profiles, 2)]
    yield [(a - b) - (c - d) for a, b, c, d in combinations(profiles[:MOST_CONTEXTS], 4)]
