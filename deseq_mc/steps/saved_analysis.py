"""Under `--preset deseq2`, ask of a DESeqDataSet what R's `results()` asks of it."""

import logging
from dataclasses import replace
from typing import Any

from deseq_mc.errors import DeseqMcError
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.formula import parse_formula
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.design.sheet import formula_of
from deseq_mc.model.history import last_settings
from deseq_mc.steps.options.run import RunOptions

log = logging.getLogger(__name__)

QUESTIONS = {"reference", "contrast", "compare", "each_vs_rest", "coef", "within", "interaction", "level"}


def with_saved_analysis(table: CountTable, options: RunOptions) -> RunOptions:
    """Fill in the object's trend, null model and contrast, wherever the options leave them open."""
    saved = last_settings(table.history, "object")
    if options.preset != "deseq2" or not saved or not _has_saved_design(table, saved):
        return options
    if saved["trend"] not in (None, "parametric") and options.fit is None and options.value is None:
        options = replace(options, fit=saved["trend"])
    design = design_of(table)
    if QUESTIONS & set(options.given()) or design.experiment.factor:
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
