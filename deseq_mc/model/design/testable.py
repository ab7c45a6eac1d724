"""The simpler models that a joint test sets against the design, and which hypotheses a design can test."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from deseq_mc.errors import UnanswerableError, UsageError, listing
from deseq_mc.model.design.column_kinds import fixed_subjects
from deseq_mc.model.design.confounding import confounded, hidden_differences, hiding_terms, main_effect
from deseq_mc.model.design.contrasts import Contrast
from deseq_mc.model.design.formula import Formula, Term, parse_formula
from deseq_mc.model.design.hypothesis import Hypothesis, Kind
from deseq_mc.model.design.matrix import ModelMatrix, model_matrix
from deseq_mc.model.design.resolved import Design

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reduced:
    """The simpler model that a joint test sets against the design, and what that asks."""

    matrix: ModelMatrix
    hypothesis: Hypothesis  # its factor and sides are those whose means the results show


def without_factor(design: Design) -> Reduced:
    """Make the model in which the factor has no effect at all."""
    terms = design.terms.without(design.factor)
    return Reduced(design.matrix_of(terms), _joint(design, [(design.factor,)], design.factor, terms))


def with_levels_merged(design: Design, levels: Sequence[int]) -> Reduced:
    """Make the model in which these levels of the factor are alike, and the others stay free."""
    factor = design.variables[design.factor]
    merged = replace(factor, values=np.where(np.isin(factor.values, levels), min(levels), factor.values))
    matrix = model_matrix(design.terms, design.variables | {design.factor: merged}, len(factor.values))
    sides = tuple(design.levels[level] for level in levels)
    name, meaning = f"{design.factor}: {', '.join(sides)}", f"any difference in '{design.factor}' among "
    hypothesis = Hypothesis(name, Kind.JOINT, meaning + ", ".join(sides), design.factor, sides)
    return Reduced(matrix, replace(hypothesis, compares_sides=True))


def from_contrasts(design: Design, contrasts: Sequence[Contrast]) -> Reduced:
    """Make the model in which all of these contrasts are zero."""
    hypotheses = [contrast.hypothesis for contrast in contrasts]
    used = {level for each in hypotheses for level in each.level_weights or each.sides}
    wheres = [each.where for each in hypotheses]
    hypothesis = Hypothesis(
        "; ".join(each.name for each in hypotheses),
        Kind.JOINT,
        "any departure from zero in " + "; or in ".join(each.meaning for each in hypotheses),
        design.factor,
        tuple(level for level in design.levels if level in used),
        wheres[0] if wheres.count(wheres[0]) == len(wheres) else {},
        hypotheses[0].between,
        partners=hypotheses[0].partners,
        at_mean=hypotheses[0].at_mean,
    )
    return Reduced(design.matrix.constrained(np.array([each.weights for each in contrasts])), hypothesis)


def from_formula(design: Design, text: str) -> Reduced:
    """Make the model that `--reduced` gives, which must be a simpler case of the design."""
    full, terms = design.terms, parse_formula(text, design.sheet.column_name)
    is_unrepeated = design.experiment.where and not full.subject  # The design lost its own random term.
    if terms.subject and set(terms.subject) != set(full.subject) and not is_unrepeated:
        raise UsageError(
            f"--reduced cannot add a random term to the design '{design.formula}'. "
            f"Give --reduced '{replace(terms, subject=())}'."
        )
    terms = replace(terms, subject=full.subject)
    if design.experiment.where:
        terms = _among_chosen_samples(design, terms)
    matrix = design.matrix_of(terms)
    is_nested = design.matrix.contains(matrix.values)
    dropped = [t for t in full.terms if not matrix.contains(design.matrix_of(full.with_terms([t])).values)]
    if not is_nested or not dropped:
        if is_nested and (left_out := [term for term in full.terms if not terms.has(term)]):
            refuse_untestable_null(design, matrix, left_out[0][0])
        raise UsageError(
            f"--reduced '{terms}' must be a simpler case of the design '{design.formula}'. "
            f"Leave out the terms to test, as in --reduced '{_simpler(design)}'."
        )
    is_reshaped = {name for name in terms.variables if terms.splines.get(name) != full.splines.get(name)}
    dropped = [term for term in dropped if not terms.has(term) or is_reshaped.intersection(term)]
    variables = [name for term in dropped for name in term]
    hypothesis = _joint(
        design, dropped, design.factor if design.factor in variables else variables[-1], terms
    )
    if is_reshaped:
        name = f"{hypothesis.name} beyond {terms.written((name,) for name in sorted(is_reshaped))}"
        hypothesis = replace(
            hypothesis, name=name, meaning=f"{hypothesis.meaning} that '{terms}' does not fit"
        )
    return Reduced(matrix, hypothesis)


def _among_chosen_samples(design: Design, null: Formula) -> Formula:
    """Drop from a null model, as from the design, the variables that `--where` has made constant."""
    constant = [name for name in null.variables if len(design.sheet.levels(name)) == 1]
    kept = null.with_terms(tuple(name for name in term if name not in constant) for term in null.terms)
    if constant and all(map(kept.has, design.terms.terms)) and kept.splines == design.terms.splines:
        raise UnanswerableError(
            f"These samples all have the same '{constant[0]}', so --reduced '{null}' leaves nothing to test."
        )
    return kept


def _simpler(design: Design) -> Formula:
    """The design without as few of its last terms as make a difference."""
    formulas = (
        design.terms.with_terms(design.terms.terms[:end]) for end in range(len(design.terms.terms))[::-1]
    )
    return next(formula for formula in formulas if design.matrix_of(formula).rank < design.matrix.rank)


def _partners(tested: Sequence[Term], shown: str, null: Formula) -> tuple[str, ...]:
    """Name the other variables of a test of interactions alone, where the null model keeps the effect."""
    if not all(shown in term and len(term) > 1 and set(term) <= set(null.variables) for term in tested):
        return ()
    return tuple(dict.fromkeys(name for term in tested for name in term if name != shown))


def _joint(design: Design, tested: Sequence[Term], shown: str, null: Formula) -> Hypothesis:
    is_main_effect = list(tested) == [(shown,)]
    name = shown if is_main_effect and shown not in design.terms.splines else design.terms.written(tested)
    return Hypothesis(
        name,
        Kind.JOINT,
        f"any effect of '{name}'",
        shown,
        design.sheet.levels(shown),
        null_design=str(null),
        terms=tuple(tested),
        partners=_partners(tested, shown, null),
        compares_sides=is_main_effect and not design.is_numeric(shown),
    )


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
    is_slope = hypothesis.terms == ((factor,),) and factor not in design.terms.splines
    is_whole_factor = hypothesis.compares_sides or is_slope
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
