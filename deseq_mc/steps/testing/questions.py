"""Turn the options that ask a question into contrasts, or into a null model."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import combinations, product

import numpy as np

from deseq_mc.arrays import evenly_spaced
from deseq_mc.errors import DataError, UnanswerableError, UsageError, listing
from deseq_mc.model.design.comparison import Weights, parse_comparison
from deseq_mc.model.design.contrasts import (
    Contrast,
    coefficient_contrast,
    interaction_contrast,
    level_contrast,
    weighted_contrast,
)
from deseq_mc.model.design.hypothesis import where_clause
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.design.testable import (
    Reduced,
    from_contrasts,
    from_formula,
    testable,
    testable_null,
    with_levels_merged,
    without_factor,
)
from deseq_mc.model.headings import names_control
from deseq_mc.options import flag_of
from deseq_mc.steps.options.testing import ContrastOptions, NullOptions, QuestionOptions

log = logging.getLogger(__name__)

# Beyond this many rows, results no longer fit in the memory of a usual machine.
MOST_ROWS, MOST_CONTRASTS = 50_000_000, 2_000
MOST_CURVE_POINTS = 12
MOST_UNASKED = 100  # contrasts of a second factor, which `run` adds to those of the first

Question = Callable[[Mapping[str, str]], Contrast]  # at these levels of other variables


def contrasts_of(design: Design, options: ContrastOptions, genes: int) -> list[Contrast]:
    """List the contrasts that the options ask for. Of a subset of the samples, those that it can have."""
    _require_one(options, "reference", "contrast", "compare", "each_vs_rest", "coef")
    if options.coef:
        if options.within or options.interaction:
            raise UsageError("--coef names a whole comparison, so leave out --within and --interaction.")
        contrasts = _answerable(
            design, [partial(coefficient_contrast, design, name) for name in dict.fromkeys(options.coef)]
        )
    else:
        contrasts = _asked(design, _questions(design, options, genes), options)
    # Levels that hold "_vs_" or "_in_" can give two contrasts one name, and `adjust` would pool them.
    if len({contrast.name for contrast in contrasts}) < len(contrasts):
        contrasts = [contrast.renamed(_plain_name(contrast, options)) for contrast in contrasts]
    is_named = bool(options.contrast or options.compare or options.coef)
    contrasts = _testable(design, contrasts, may_skip=not is_named or None in options.within_levels.values())
    if not (is_named or options.reference or options.each_vs_rest):
        _note_control_on_top(design)
    for partner in design.crossed_factors if options.both_factors else ():
        contrasts += _of_partner(replace(design, factor=partner), {each.name for each in contrasts})
    return contrasts


def null_model_of(design: Design, options: NullOptions) -> Reduced:
    """Make the simpler model that the options ask a joint test to set against the design."""
    _require_one(options, "level", "reduced", "compare")
    if options.compare:
        contrasts = _asked(design, _comparisons(design, options.compare), options)
        return from_contrasts(design, _testable(design, contrasts, may_skip=False))
    if options.reduced is not None:
        if options.within or options.interaction:
            raise UsageError("--reduced gives the whole null model, so leave out --within and --interaction.")
        reduced = from_formula(design, options.reduced)
    elif options.level:
        reduced = _among_levels(design, options.level)
    else:
        reduced = without_factor(design)
    if options.within or options.interaction:
        return _narrowed(design, reduced, options)
    with _blaming_subset(design):
        return testable_null(design, reduced)


def _note_control_on_top(design: Design) -> None:
    """Each level is compared with those before it in the sheet, which people often sort by name."""
    first, *later = design.levels
    controls = [level for level in later if names_control(level)]
    if controls and not names_control(first):
        log.info(
            f"'{controls[0]}' looks like a control, but it is the numerator, since '{first}' comes first in "
            f"the sample sheet: a positive fold change means higher in '{controls[0]}'. To compare the other "
            f"levels with it, give --reference '{controls[0]}'."
        )


def _answerable(design: Design, makers: Sequence[Callable[[], Contrast]]) -> list[Contrast]:
    """Make each contrast. One that the chosen samples cannot have is a warning, unless none is left."""
    contrasts, reasons = [], []
    for make in makers:
        try:
            contrasts.append(make())
        except UnanswerableError as error:
            reasons.append(str(error))
    said = " ".join(dict.fromkeys(reasons))
    if not contrasts:
        raise UnanswerableError(said)
    if reasons:
        subset = design.experiment.subset_name
        log.warning(f"Left out {len(reasons)} of the {len(makers)} contrasts for {subset}. {said}")
    return contrasts


def _testable(design: Design, contrasts: Sequence[Contrast], may_skip: bool) -> list[Contrast]:
    with _blaming_subset(design):
        return testable(design, contrasts, may_skip or bool(design.experiment.where))


@contextmanager
def _blaming_subset(design: Design) -> Iterator[None]:
    """Terms may be confounded in some of the samples only, and `--by` then goes on with the others."""
    try:
        yield
    except DataError as error:
        raise UnanswerableError(str(error)) if design.experiment.where else error from None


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
    try:
        contrasts = _asked(design, _questions(design, options, genes=0), options)
        if taken & {each.name for each in contrasts}:  # Both factors may have the levels `yes` and `no`.
            contrasts = [each.renamed(f"{design.factor}_{each.name}") for each in contrasts]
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
    lacked = design.experiment.dropped_levels.get(design.factor)
    others = f"rest_without_{'_'.join(lacked)}" if lacked else "rest"
    return [
        partial(weighted_contrast, design, f"{level}_vs_{others}", rest | {level: Fraction(1)})
        for level in rest
    ]


def _comparisons(design: Design, texts: Sequence[str]) -> list[Question]:
    by_name: dict[str, Weights] = {}
    for text in texts:
        name, weights = parse_comparison(text, design.experiment.whole_levels(design.factor))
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
        first = first[evenly_spaced(len(values), 5)]
    points = [design.sheet.values(design.factor)[sample] for sample in first]
    reference = reference or points[0]
    return [(point, reference) for point in points if point != reference]


def _asked(design: Design, questions: Sequence[Question], options: QuestionOptions) -> list[Contrast]:
    """Put each question at each level that --within asks for."""
    asked = {design.sheet.column_name(column): level for column, level in options.within_levels.items()}
    choices: dict[str, Sequence[str]] = {
        name: design.experiment.whole_levels(name) if level is None else [str(level)]
        for name, level in asked.items()
    }
    choices |= _other_references(
        design, [*choices, *map(design.sheet.column_name, (options.interaction or ())[:1])]
    )
    if (count := len(questions) * math.prod(map(len, choices.values()))) > max(
        MOST_CONTRASTS, len(questions)
    ):
        raise UsageError(
            f"--within makes {count:,} contrasts, and the limit is {MOST_CONTRASTS:,}. "
            "Name a level, as in --within COLUMN=LEVEL."
        )
    places = [dict(zip(choices, levels, strict=True)) for levels in product(*choices.values())]
    if options.interaction is None:
        return _answerable(design, [partial(question, within) for within in places for question in questions])
    interaction = design.sheet.column_name(options.interaction[0]), *options.interaction[1:]
    return _answerable(
        design,
        [partial(interaction_contrast, each, within, interaction) for within in places for each in questions],
    )


def _other_references(design: Design, settled: Sequence[str]) -> dict[str, list[str]]:
    """Find the partners whose reference level these samples lack. A name must then say what stands in."""
    experiment = design.experiment
    partners = [
        name for name in design.tested_variables if name != design.factor and not design.is_numeric(name)
    ]
    lost = [
        name
        for name in (*partners, *experiment.held)
        if name not in settled and experiment.has_lost_reference(name)
    ]
    for name in lost:
        log.warning(
            f"There is no {name} '{experiment.whole_levels(name)[0]}' among {experiment.subset_name}, so the "
            f"effect of '{design.factor}' is taken at '{design.sheet.levels(name)[0]}', and its name says so."
        )
    return {name: [design.sheet.levels(name)[0]] for name in lost}


def _plain_name(contrast: Contrast, options: QuestionOptions) -> str:
    where = contrast.hypothesis.where.values() if options.within else ()
    return f"({contrast.numerator})_vs_({contrast.denominator})" + "".join(
        f"_in_({level})" for level in where
    )


def _narrowed(design: Design, whole: Reduced, options: QuestionOptions) -> Reduced:
    """The test of the factor, at the levels of other variables that the options name."""
    first, *others = whole.hypothesis.sides
    questions = [partial(level_contrast, design, (level, first)) for level in others]
    contrasts = _testable(design, _asked(design, questions, options), may_skip=True)
    narrow, tested = from_contrasts(design, contrasts), whole.hypothesis
    where, between, at_mean = narrow.hypothesis.where, narrow.hypothesis.between, narrow.hypothesis.at_mean
    name = tested.name + "".join(f"_in_{level}" for column, level in where.items() if column not in at_mean)
    meaning = f"{tested.meaning} {where_clause(where, at_mean)}" if where else tested.meaning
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


def _among_levels(design: Design, named: Sequence[str]) -> Reduced:
    """Test for a difference among the levels that `--level` names, as far as the samples have them."""
    if design.is_numeric(design.factor):
        raise UsageError(f"'{design.factor}' is a number, so it has no levels to choose with --level.")
    lacked = [level for level in design.experiment.dropped_levels.get(design.factor, ()) if level in named]
    levels = sorted({design.level_index(design.factor, level) for level in named if level not in lacked})
    absence = f"There is no {design.factor} {listing(lacked)} among {design.experiment.subset_name}"
    if len(levels) < 2:
        if lacked:
            raise UnanswerableError(f"{absence}, which leaves --level nothing to compare.")
        raise UsageError("A test needs at least two conditions. Give --level once for each.")
    if lacked:
        log.warning(f"{absence}, so only the other levels of --level are tested.")
    is_whole = len(levels) == len(design.experiment.whole_levels(design.factor))
    return without_factor(design) if is_whole else with_levels_merged(design, levels)
