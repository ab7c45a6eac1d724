"""Decide what the two tests of `run` ask: from its options, from the design, or as an R object was asked."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple

from deseq_mc.errors import DeseqMcError
from deseq_mc.methods import METHODS
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.formula import parse_formula
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.design.sheet import formula_of
from deseq_mc.model.history import last_settings
from deseq_mc.steps.options.run import RunOptions
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions, SamplingOptions

log = logging.getLogger(__name__)

CONTRAST_OPTIONS = {"reference", "contrast", "compare", "each_vs_rest", "coef", "within", "interaction"}


class Plan(NamedTuple):
    """The options of a run with the design's own questions filled in, and those of each test."""

    options: RunOptions
    multi: MultiOptions
    pairwise: PairwiseOptions
    is_one_question: bool  # `multi` asks what the one contrast of `pairwise` does


def plan_tests(given: RunOptions, design: Design) -> Plan:
    """Ask what the options ask and, where they are silent, what the design suggests."""
    options, is_one_question = _for_two_conditions(_for_two_factors(given, design), design)
    return Plan(options, *_test_options(options, given), is_one_question)


def method_of(options: RunOptions, step: str) -> dict[str, Any]:
    """Give a step's `--method`, with the flag by which its messages are to call it."""
    method = getattr(options, f"{step}_method")
    return {"method_flag": f"--{step}-method"} | ({"method": method} if method else {})


def _for_two_factors(options: RunOptions, design: Design) -> RunOptions:
    """Ask for the interaction and for each factor at each level of the other, unless the options ask."""
    partners = [name for name in design.tested_variables if name != design.factor]
    if options.within or options.interaction or options.coef:
        return options
    if not partners:  # Other samples of the sheet may have the levels that these lack, and names must agree.
        lacking = [name for name in design.experiment.held if name in design.experiment.dropped_levels]
        return replace(options, within=dict.fromkeys(lacking)) if lacking else options
    categories = [name for name in partners if not design.is_numeric(name)]
    is_chosen = options.contrast or options.compare or options.each_vs_rest or options.level
    # Under another scope the contrasts are adjusted together, so that more of them would change every padj.
    both_factors = not is_chosen and options.scope in (None, "contrast")
    options = replace(options, within=dict.fromkeys(categories), both_factors=both_factors)
    # The screen of `--scope staged` has to ask what the pairs confirm.
    if options.reduced or options.level or options.compare or options.scope == "staged":
        return options
    kept = [term for term in design.terms.terms if design.factor not in term or len(term) == 1]
    if not design.terms.has((design.factor,)):  # Written as nested, the design asks for no interaction.
        return options
    return replace(options, reduced=str(design.terms.with_terms(kept)))


def _for_two_conditions(options: RunOptions, design: Design) -> tuple[RunOptions, bool]:
    """With two conditions both tests ask the same, so by default they give the same p-values."""
    has_one_effect = design.tested_variables == (design.factor,) and design.factor not in design.terms.splines
    narrowing = {"lfc_threshold", "alternative", "reduced", "coef", "compare"} & set(options.given())
    if narrowing or not has_one_effect or not (len(design.levels) == 2 or design.is_numeric(design.factor)):
        return options, False
    pairwise = options.pairwise_method or "moderated"
    if options.multi_method or SamplingOptions.taken_from(options).given():
        return options, options.preset is not None and options.multi_method != "moderated"
    return replace(options, multi_method="lrt" if pairwise == "wald" else pairwise), True


def _test_options(options: RunOptions, given: RunOptions) -> tuple[MultiOptions, PairwiseOptions]:
    """Hand each option to the tests that use it. If neither does, `test-multi` refuses it."""
    multi, pairwise = method_of(options, "multi"), method_of(options, "pairwise")
    for name, value in SamplingOptions.taken_from(options).given().items():
        if name not in METHODS[options.pairwise_method or "moderated"].accepts:
            pairwise[name] = None
        elif name not in METHODS[options.multi_method or "exact"].accepts or value == "double-tail":
            multi[name] = None
    if options.reduced:  # It gives the whole null model, so the other questions are for the pairs.
        multi |= {"compare": (), "within": None, "interaction": None}
    elif options.level or not options.compare:
        multi |= {"compare": (), "within": given.within}
    return MultiOptions.taken_from(options, **multi), PairwiseOptions.taken_from(options, **pairwise)


def with_saved_analysis(table: CountTable, options: RunOptions) -> RunOptions:
    """Fill in the object's trend, null model and contrast, wherever the options leave them open."""
    saved = last_settings(table.history, "object")
    if options.preset != "deseq2" or not saved or not _has_saved_design(table, saved):
        return options
    if saved["trend"] not in (None, "parametric") and options.fit is None and options.value is None:
        options = replace(options, fit=saved["trend"])
    design = design_of(table)
    if names_contrasts(options) or options.level or design.experiment.factor:
        return options
    last = design.matrix.coefficients[-1]
    if len(last.levels) > 1:
        # The default contrasts, within each level, would not include the interaction itself.
        others = str(design.terms.with_terms(design.terms.terms[:-1]))
        options = replace(options, coef=[last.name], reduced=options.reduced or saved["reduced"] or others)
        log.info(
            f"Testing the last coefficient, '{last.name}', as R's results() does. --within asks for others."
        )
    elif len(levels := design.levels) > 2 and not design.is_numeric(design.factor):
        log.info(f"Every pair is tested. The one that R's results() gives is '{levels[-1]}_vs_{levels[0]}'.")
    if saved["reduced"] and options.reduced in (None, saved["reduced"]):
        log.info(
            f"The object was tested against '{saved['reduced']}', so R's p-values are those of multi.tsv."
        )
        options = replace(options, reduced=saved["reduced"])
    return options


def _has_saved_design(table: CountTable, saved: dict[str, Any]) -> bool:
    """Whether the design is still the object's own, and neither --design nor --where has changed it."""
    if not saved["design"] or table.experiment is None or table.experiment.formula is None:
        return False
    try:
        return parse_formula(saved["design"], table.experiment.sheet.column_name) == formula_of(
            table.experiment
        )
    except DeseqMcError:  # A new sheet lacks its columns.
        return False


def names_contrasts(options: RunOptions) -> bool:
    """Tell whether the user asked for contrasts, whose hits are then told before those of the joint test."""
    return not CONTRAST_OPTIONS.isdisjoint(options.given())
