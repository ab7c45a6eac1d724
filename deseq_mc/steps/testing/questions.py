"""Turn the options that ask a question into contrasts, or into a null model."""

import math
from collections.abc import Sequence
from itertools import combinations

from deseq_mc.errors import UsageError
from deseq_mc.model.design.contrasts import (
    Contrast,
    Reduced,
    coefficient_contrast,
    from_formula,
    interaction_contrast,
    level_contrast,
    with_levels_merged,
    without_factor,
)
from deseq_mc.model.design.resolved import Design
from deseq_mc.steps.options.testing import ContrastOptions, NullOptions

# Beyond this many rows, results no longer fit in the memory of a usual machine.
MOST_ROWS, MOST_CONTRASTS = 50_000_000, 2_000


def contrasts_of(design: Design, options: ContrastOptions, genes: int) -> list[Contrast]:
    _check(options)
    if options.coef:
        return [coefficient_contrast(design, name) for name in dict.fromkeys(options.coef)]
    within = {design.sheet.column_name(column): level for column, level in (options.within or {}).items()}
    if options.interaction is None:
        contrasts = [level_contrast(design, pair, within) for pair in _pairs(design, options, genes)]
    else:
        interaction = design.sheet.column_name(options.interaction[0]), *options.interaction[1:]
        contrasts = [
            interaction_contrast(design, pair, within, interaction) for pair in _pairs(design, options, genes)
        ]
    # Levels that hold "_vs_" can give two contrasts one name, and `adjust` would pool them.
    names = [contrast.name for contrast in contrasts]
    if len(set(names)) < len(names):
        return [c.renamed(f"({c.numerator})_vs_({c.denominator})") for c in contrasts]
    return contrasts


def _pairs(design: Design, options: ContrastOptions, genes: int) -> Sequence[tuple[str, str] | None]:
    if options.contrast:
        return list(dict.fromkeys((numerator, denominator) for numerator, denominator in options.contrast))
    if design.is_numeric(design.factor):
        if options.reference is not None:
            raise UsageError(f"'{design.factor}' is a number, so it has a slope and no --reference level.")
        return [None]
    if options.reference is None:
        _refuse_too_many(design, math.comb(len(design.levels), 2), genes)
        return [(later, earlier) for earlier, later in combinations(design.levels, 2)]
    design.level_index(design.factor, options.reference)
    return [(level, options.reference) for level in design.levels if level != options.reference]


def _check(options: ContrastOptions) -> None:
    if sum([options.reference is not None, bool(options.contrast), bool(options.coef)]) > 1:
        raise UsageError("--reference, --contrast and --coef each choose the comparisons. Give one of them.")
    if options.coef and (options.within or options.interaction):
        raise UsageError("--coef names a whole comparison, so leave out --within and --interaction.")


def _refuse_too_many(design: Design, pairs: int, genes: int) -> None:
    if pairs > len(design.levels) and (pairs > MOST_CONTRASTS or pairs * genes > MOST_ROWS):
        raise UsageError(
            f"The {len(design.levels):,} levels of '{design.factor}' make {pairs:,} pairs and "
            f"{pairs * genes:,} rows; the limits are {MOST_CONTRASTS:,} and {MOST_ROWS:,}. Compare each "
            f"level with one, as in --reference '{design.levels[0]}', or name pairs with --contrast."
        )


def null_model_of(design: Design, options: NullOptions) -> Reduced:
    levels = _tested_levels(design, options)
    if options.reduced is not None:
        return from_formula(design, options.reduced)
    return with_levels_merged(design, levels) if len(levels) < len(design.levels) else without_factor(design)


def _tested_levels(design: Design, options: NullOptions) -> list[int]:
    if not options.level:
        return list(range(len(design.levels)))
    if options.reduced is not None:
        raise UsageError("--level and --reduced each say what to test. Give one of them.")
    if design.is_numeric(design.factor):
        raise UsageError(f"'{design.factor}' is a number, so it has no levels to choose with --level.")
    levels = sorted({design.level_index(design.factor, level) for level in options.level})
    if len(levels) < 2:
        raise UsageError("A test needs at least two conditions. Give --level once for each.")
    return levels
