"""Turn the options that ask a question into contrasts, or into a null model."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import combinations, product

import numpy as np

from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.design.comparison import Weights, parse_comparison
from deseq_mc.model.design.contrasts import (
    Contrast,
    Reduced,
    coefficient_contrast,
    interaction_contrast,
    level_contrast,
    weighted_contrast,
)
from deseq_mc.model.design.hypothesis import where_clause
from deseq_mc.model.design.null_models import from_contrasts, from_formula, with_levels_merged, without_factor
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.design.testable import testable, testable_null
from deseq_mc.options import flag_of
from deseq_mc.steps.options.testing import ContrastOptions, NullOptions, QuestionOptions

log = logging.getLogger(__name__)

# Beyond this many rows, results no longer fit in the memory of a usual machine.
MOST_ROWS, MOST_CONTRASTS = 50_000_000, 2_000
MOST_CURVE_POINTS = 12
MOST_UNASKED = 100  # contrasts of a second factor, which `run` adds to those of the first

Question = Callable[[Mapping[str, str]], Contrast]  # at these levels of other variables


def contrasts_of(design: Design, options: ContrastOptions, genes: int) -> list[Contrast]:
    _require_one(options, "reference", "contrast", "compare", "each_vs_rest", "coef")
    if options.coef:
        if options.within or options.interaction:
            raise UsageError("--coef names a whole comparison, so leave out --within and --interaction.")
        contrasts = [coefficient_contrast(design, name) for name in dict.fromkeys(options.coef)]
    else:
        contrasts = _asked(design, _questions(design, options, genes), options)
    # Levels that hold "_vs_" or "_in_" can give two contrasts one name, and `adjust` would pool them.
    if len({contrast.name for contrast in contrasts}) < len(contrasts):
        contrasts = [contrast.renamed(_plain_name(contrast, options)) for contrast in contrasts]
    is_named = bool(options.contrast or options.compare or options.coef)
    contrasts = testable(design, contrasts, may_skip=not is_named or None in options.within_levels.values())
    for partner in design.crossed_factors if options.both_factors else ():
        contrasts += _of_partner(replace(design, factor=partner), {each.name for each in contrasts})
    return contrasts


def null_model_of(design: Design, options: NullOptions) -> Reduced:
    _require_one(options, "level", "reduced", "compare")
    if options.reduced is not None:
        if options.within or options.interaction:
            raise UsageError("--reduced gives the whole null model, so leave out --within and --interaction.")
        return testable_null(design, from_formula(design, options.reduced))
    if options.compare:
        contrasts = _asked(design, _comparisons(design, options.compare), options)
        return from_contrasts(design, testable(design, contrasts, may_skip=False))
    levels = _tested_levels(design, options)
    reduced = (
        with_levels_merged(design, levels) if len(levels) < len(design.levels) else without_factor(design)
    )
    if options.within or options.interaction:
        return _narrowed(design, reduced, options)
    return testable_null(design, reduced)


def _of_partner(design: Design, taken: set[str]) -> list[Contrast]:
    """Compare the levels of a second factor, here the design's own, at each level of what it is crossed with.

    Nobody asked for these by name, so those that the samples cannot show are left out without a warning.
    """
    if design.experiment.latent:
        log.info(
            f"--latent adjusts one factor. To compare the levels of '{design.factor}', give it as --factor."
        )
        return []
    others = [
        name for name in design.tested_variables if name != design.factor and not design.is_numeric(name)
    ]
    places = math.prod(len(design.sheet.levels(name)) for name in others)
    has_all_pairs = places * math.comb(len(design.levels), 2) <= MOST_UNASKED
    if places * (len(design.levels) - 1) > MOST_UNASKED:
        log.info(
            f"The levels of '{design.factor}' make many contrasts. To compare them, give it as --factor."
        )
        return []
    options = ContrastOptions(
        within=dict.fromkeys(others), reference=None if has_all_pairs else design.levels[0]
    )
    contrasts = _asked(design, _questions(design, options, genes=0), options)
    if taken & {each.name for each in contrasts}:  # Both factors may have the levels `yes` and `no`.
        contrasts = [each.renamed(f"{design.factor}_{each.name}") for each in contrasts]
    try:
        estimable = [each for each in contrasts if design.matrix.can_estimate(each.weights)]
        return testable(design, estimable, may_skip=False) if estimable else []
    except DataError as error:
        log.info(f"The levels of '{design.factor}' are not compared with each other. {error}")
        return []


def _require_one(options: QuestionOptions, *names: str) -> None:
    if len(given := [flag_of(name) for name in names if name in options.given()]) > 1:
        raise UsageError(f"{' and '.join(given)} each say what to test. Give one of them.")


def _questions(design: Design, options: ContrastOptions, genes: int) -> list[Question]:
    if options.compare:
        return _comparisons(design, options.compare)
    if not options.each_vs_rest:
        return [partial(level_contrast, design, pair) for pair in _pairs(design, options, genes)]
    if design.is_numeric(design.factor):
        raise UsageError(f"'{design.factor}' is a number, so it has no levels. Leave out --each-vs-rest.")
    rest = dict.fromkeys(design.levels, Fraction(-1, len(design.levels) - 1))
    return [
        partial(weighted_contrast, design, f"{level}_vs_rest", rest | {level: Fraction(1)}) for level in rest
    ]


def _comparisons(design: Design, texts: Sequence[str]) -> list[Question]:
    by_name: dict[str, Weights] = {}
    for text in texts:
        name, weights = parse_comparison(text, design.levels)
        if by_name.setdefault(name, weights) != weights:
            raise UsageError(f"Two sums of --compare are named '{name}'. Give each a name of its own.")
    return [partial(weighted_contrast, design, name, weights) for name, weights in by_name.items()]


def _pairs(design: Design, options: ContrastOptions, genes: int) -> Sequence[tuple[str, str] | None]:
    if options.contrast:
        return list(dict.fromkeys((numerator, denominator) for numerator, denominator in options.contrast))
    if design.factor in design.terms.splines:
        return _curve_pairs(design, options.reference)
    if design.is_numeric(design.factor):
        if options.reference is not None:
            raise UsageError(
                f"'{design.factor}' is a number, so it has a slope and no --reference level. "
                f"To compare its values as levels, give --categorical '{design.factor}' and no --numeric."
            )
        return [None]
    if options.reference is None:
        _refuse_too_many(design, math.comb(len(design.levels), 2), genes)
        return [(later, earlier) for earlier, later in combinations(design.levels, 2)]
    design.level_index(design.factor, options.reference)
    return [(level, options.reference) for level in design.levels if level != options.reference]


def _curve_pairs(design: Design, reference: str | None) -> list[tuple[str, str]]:
    """The curve at each sampled value, or at their quartiles if there are many, over its start."""
    values, first = np.unique(design.variables[design.factor].values, return_index=True)
    if len(values) > MOST_CURVE_POINTS:
        first = first[np.linspace(0, len(values) - 1, 5).round().astype(int)]
    points = [design.sheet.values(design.factor)[sample] for sample in first]
    reference = reference or points[0]
    return [(point, reference) for point in points if point != reference]


def _asked(design: Design, questions: Sequence[Question], options: QuestionOptions) -> list[Contrast]:
    """Each question, at each level that --within asks for."""
    choices = {
        design.sheet.column_name(column): design.sheet.levels(column) if level is None else [str(level)]
        for column, level in options.within_levels.items()
    }
    if (count := len(questions) * math.prod(map(len, choices.values()))) > max(
        MOST_CONTRASTS, len(questions)
    ):
        raise UsageError(
            f"--within makes {count:,} contrasts, and the limit is {MOST_CONTRASTS:,}. "
            "Name a level, as in --within COLUMN=LEVEL."
        )
    places = [dict(zip(choices, levels, strict=True)) for levels in product(*choices.values())]
    if options.interaction is None:
        return [question(within) for within in places for question in questions]
    interaction = design.sheet.column_name(options.interaction[0]), *options.interaction[1:]
    return [
        interaction_contrast(question, within, interaction) for within in places for question in questions
    ]


def _plain_name(contrast: Contrast, options: QuestionOptions) -> str:
    where = contrast.hypothesis.where.values() if options.within else ()
    return f"({contrast.numerator})_vs_({contrast.denominator})" + "".join(
        f"_in_({level})" for level in where
    )


def _narrowed(design: Design, whole: Reduced, options: QuestionOptions) -> Reduced:
    """The test of the factor, at the levels of other variables that the options name."""
    first, *others = whole.hypothesis.sides
    questions = [partial(level_contrast, design, (level, first)) for level in others]
    contrasts = testable(design, _asked(design, questions, options), may_skip=True)
    narrow, tested = from_contrasts(design, contrasts), whole.hypothesis
    where, between = narrow.hypothesis.where, contrasts[0].hypothesis.between
    name = tested.name + "".join(f"_in_{level}" for level in where.values())
    meaning = f"{tested.meaning} {where_clause(where)}" if where else tested.meaning
    if between:
        name += f"_in_{between[1]}_vs_{between[2]}"
        meaning += f" that differs between {between[0]} '{between[1]}' and '{between[2]}'"
    hypothesis = replace(narrow.hypothesis, name=name, meaning=meaning)
    return replace(
        narrow, hypothesis=replace(hypothesis, compares_sides=tested.compares_sides and not between)
    )


def _refuse_too_many(design: Design, pairs: int, genes: int) -> None:
    if pairs > len(design.levels) and (pairs > MOST_CONTRASTS or pairs * genes > MOST_ROWS):
        raise UsageError(
            f"The {len(design.levels):,} levels of '{design.factor}' make {pairs:,} pairs and "
            f"{pairs * genes:,} rows; the limits are {MOST_CONTRASTS:,} and {MOST_ROWS:,}. Compare each "
            f"level with one, as in --reference '{design.levels[0]}', or name pairs with --contrast."
        )


def _tested_levels(design: Design, options: NullOptions) -> list[int]:
    if not options.level:
        return list(range(len(design.levels)))
    if design.is_numeric(design.factor):
        raise UsageError(f"'{design.factor}' is a number, so it has no levels to choose with --level.")
    levels = sorted({design.level_index(design.factor, level) for level in options.level})
    if len(levels) < 2:
        raise UsageError("A test needs at least two conditions. Give --level once for each.")
    return levels
