"""Let through the hypotheses that a design can test."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deseq_mc.errors import UsageError, listing
from deseq_mc.model.design.confounding import confounded, hidden_differences, hiding_terms, main_effect
from deseq_mc.model.design.contrasts import Contrast, Reduced
from deseq_mc.model.design.matrix import ModelMatrix
from deseq_mc.model.design.nesting import fixed_subjects
from deseq_mc.model.design.resolved import Design

log = logging.getLogger(__name__)


def testable(design: Design, contrasts: Sequence[Contrast], may_skip: bool) -> list[Contrast]:
    """Refuse contrasts that cannot be estimated or, with `may_skip`, drop them if others remain."""
    matrix = design.matrix
    kept, lost = [], []
    largest_unit = max(each.unit(design.variables) for each in matrix.coefficients)
    for contrast in contrasts:
        if np.abs(contrast.weights).max() * largest_unit < 1e-12:
            raise _always_zero(design, contrast)
        if matrix.can_estimate(contrast.weights):
            kept.append(replace(contrast, weights=contrast.weights[: matrix.rank]))
        else:
            lost.append(contrast)
    if lost and not (may_skip and kept):
        raise confounded(design, lost[0].hypothesis.factor)
    for group in _groups_of_subjects(design):
        # The samples' weights in each estimate. Within subjects they add to zero in every group.
        by_sample = np.linalg.lstsq(matrix.values.T, np.array([each.weights for each in kept]).T)[0]
        effect = main_effect(design, group)
        if np.any(np.abs(effect.T @ by_sample) > 1e-7 * np.abs(effect).T @ np.abs(by_sample).clip(1e-6)):
            raise confounded(design, group)
    if lost:
        log.warning(
            f"Left out {listing(contrast.name for contrast in lost)}, which these samples cannot show "
            f"under the design '{design.formula}'. Ask for one by itself to see why."
        )
    return kept


def refuse_untestable_null(design: Design, null: ModelMatrix, variable: str) -> None:
    """Refuse a test of groups under fixed subjects, whose error within a subject is too small for it."""
    for group in _groups_of_subjects(design):
        if not null.contains(main_effect(design, group)):
            raise confounded(design, group)
    if null.rank == design.matrix.rank and design.matrix.aliased:
        raise confounded(design, variable)


def testable_null(design: Design, reduced: Reduced) -> Reduced:
    """Refuse a joint test that the design cannot make, and warn if it can make only a part."""
    hypothesis, factor = reduced.hypothesis, reduced.hypothesis.factor
    refuse_untestable_null(design, reduced.matrix, factor)
    is_whole_factor = hypothesis.compares_sides or hypothesis.name == factor
    if not (design.matrix.aliased and is_whole_factor and hidden_differences(design, factor, design.terms)):
        return reduced
    if reduced.matrix.contains(main_effect(design, factor)):
        raise confounded(design, factor)
    partners = listing(map(":".join, hiding_terms(design, factor, design.terms)))
    log.warning(f"Some differences in '{factor}' are confounded with {partners}. Only the others are tested.")
    meaning = f"{hypothesis.meaning} that can be told from {partners}"
    return replace(reduced, hypothesis=replace(hypothesis, meaning=meaning))


def _always_zero(design: Design, contrast: Contrast) -> UsageError:
    """As the groups of `~ group:dose` are where the dose is 0."""
    factor = contrast.hypothesis.factor
    wider = design.terms.with_terms([*design.terms.terms, (factor,)])
    return UsageError(
        f"Under the design '{design.formula}', {contrast.name} is zero whatever the counts are. Ask at "
        f"another value with --within, or give --design '{wider}' --factor '{factor}'."
    )


def _groups_of_subjects(design: Design) -> list[str]:
    return [variable for variable in design.variables if fixed_subjects(design, variable)]
