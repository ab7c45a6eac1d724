"""The design to advise when the counts follow something that the present one leaves out.

Each keeps every term that the user wrote, and is offered only if it can still test the factor.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from deseq_mc.errors import DeseqMcError
from deseq_mc.model.design.column_kinds import with_slopes
from deseq_mc.model.design.confounding import hidden_differences
from deseq_mc.model.design.formula import Formula, Term
from deseq_mc.model.design.matrix import indicators, rank_of
from deseq_mc.model.design.nesting import design_option, fixed_subjects
from deseq_mc.model.design.resolved import Design, resolved


def formulas_for_unit(design: Design, unit: Term) -> Iterator[Formula]:
    """Yield the formulas that allow for repeated samples of a unit, the best first.

    A formula holds one random term. An earlier one becomes a plain term, or else goes only where the new
    units hold the old ones whole, as cages hold mice, and so carry their variation too.
    """
    terms, earlier = design.terms, design.terms.subject
    if not earlier:
        yield replace(terms, subject=unit)
    elif design.sheet.determines(earlier, unit):
        yield _with_term(terms, unit)
        yield replace(terms, subject=unit)
    else:
        yield replace(_with_term(terms, earlier), subject=unit)
        if not design.sheet.determines(unit, earlier):
            yield _with_term(terms, unit)


def formulas_for_column(design: Design, column: str, is_measurement: bool) -> Iterator[Formula]:
    """Yield the formulas that adjust for a column, the best first."""
    yield _with_term(design.terms, (column,))
    if not design.subject and not is_measurement:
        yield replace(design.terms, subject=(column,))


def first_sound(design: Design, formulas: Iterable[Formula], labels: Term) -> Design | None:
    """Return the design of the first formula that can be fitted and hides no more of the factor.

    The columns in `labels` are categories, whatever their values look like.
    """
    categorical = tuple(sorted({*design.experiment.categorical, *labels} - {*design.experiment.numeric}))
    for formula in formulas:
        experiment = replace(
            design.experiment, formula=str(formula), factor=design.factor or None, categorical=categorical
        )
        try:
            other = resolved(with_slopes(experiment))
        except DeseqMcError:
            continue
        if _has_replicates(other) and _tests_as_much(other, design):
            return other
    return None


def options_for(design: Design, advised: Design) -> str | None:
    """Return the options to type in order to go from a design to the advised one."""
    option = design_option(design, advised.terms, design.factor)
    guessed = with_slopes(replace(advised.experiment, categorical=design.experiment.categorical)).numeric
    mistaken = [name for name in guessed if name not in advised.experiment.numeric]
    return option and option + "".join(f" --categorical '{name}'" for name in mistaken)


def _with_term(formula: Formula, term: Term) -> Formula:
    """The new term comes first, since the last one is tested by default."""
    return formula.with_terms([term, *formula.terms])


def _has_replicates(design: Design) -> bool:
    columns = design.matrix.values
    if design.subjects is not None:
        columns = np.hstack([columns, indicators(design.subjects)])
    return rank_of(columns) < len(columns)


def _tests_as_much(design: Design, earlier: Design) -> bool:
    if not (factor := earlier.factor):
        return True
    now, before = (hidden_differences(each, factor, each.terms) for each in (design, earlier))
    return now <= before and _tested_df(design) >= _tested_df(earlier) and not fixed_subjects(design, factor)


def _tested_df(design: Design) -> int:
    """How many independent effects of the factor can be estimated, with those in its interactions."""
    return design.matrix.rank - design.matrix_of(design.terms.without(design.factor)).rank
