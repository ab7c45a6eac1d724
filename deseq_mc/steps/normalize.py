"""The `normalize` step: choose each sample's size factor."""

import logging
from dataclasses import replace

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.counts import CountTable, Normalization
from deseq_mc.model.genes import find_genes
from deseq_mc.model.history import last_settings
from deseq_mc.stats.samples import size_factors as estimators
from deseq_mc.steps.options.fitting import NormalizeOptions

log = logging.getLogger(__name__)

ESTIMATORS = {
    "ratio": estimators.median_of_ratios,
    "poscounts": estimators.positive_counts,
    "tmm": estimators.trimmed_mean_of_ratios,
    "total": estimators.total_counts,
}
# The median of ratios rests on the genes without a zero. They are too few when under both limits.
FEWEST_COMPLETE_GENES = 10
SMALLEST_COMPLETE_SHARE = 0.1
FARTHEST_GIVEN_SCALE = 100


def normalize(table: CountTable, options: NormalizeOptions) -> CountTable:
    """Estimate size factors, or take them from a sheet column. Any fit is dropped.

    With no method it is `ratio`, or `poscounts` where nearly every gene has a zero.
    """
    controls = options.control_genes
    if options.size_factors is None:
        normalization = _estimated(table, options)
    elif options.method is None and controls is None:
        normalization = _given(table, options.size_factors)
    else:
        raise UsageError(
            f"--size-factors gives the values, so leave out {options.method_flag} and --control-genes."
        )
    return replace(table, normalization=normalization, fit=None).after(
        "normalize",
        method=normalization.method,
        automatic=options.method is None,
        control_genes=None if controls is None else list(controls),
        size_factors=options.size_factors,
    )


def ensure_normalized(table: CountTable) -> CountTable:
    """A table with size factors: its own, those of its last `normalize` done again, or the default ones."""
    if table.normalization is not None:
        return table
    settings = last_settings(table.history, "normalize")
    if settings is None:
        log.info("The table has no size factors: running `normalize` with its defaults.")
        return normalize(table, NormalizeOptions())
    method = None if settings.get("automatic") else settings.get("method")
    controls, column = settings.get("control_genes"), settings.get("size_factors")
    return normalize(table, NormalizeOptions(method=method, control_genes=controls, size_factors=column))


def _estimated(table: CountTable, options: NormalizeOptions) -> Normalization:
    method = options.method
    control_genes = None if options.control_genes is None else tuple(options.control_genes)
    counts = table.counts if control_genes is None else _control_counts(table, control_genes)
    kind = "genes" if control_genes is None else "control genes"
    empty = [sample for sample, row in zip(table.samples, counts, strict=True) if not row.any()]
    if empty:
        raise DataError(
            f"The {kind} have no reads in {listing(empty)}, so no size factor can be estimated. "
            "Use more genes, or leave those samples out of the sheet."
        )
    if method in (None, "ratio"):
        method = _ratio_or_fallback(counts, kind, options)
    return Normalization(ESTIMATORS[method](counts), method, control_genes)


def _control_counts(table: CountTable, control_genes: tuple[str, ...]) -> Floats:
    if not control_genes:
        raise DataError("The list of control genes is empty. Give one gene a line.")
    found = find_genes(table.genes, control_genes)
    if found.unknown:
        raise DataError(f"--control-genes: {found.complaint}. Correct the list, or take those out of it.")
    return table.counts[:, found.rows]


def _ratio_or_fallback(counts: Floats, kind: str, options: NormalizeOptions) -> str:
    complete, expressed = np.count_nonzero(counts.min(axis=0)), np.count_nonzero(counts.max(axis=0))
    if complete >= min(FEWEST_COMPLETE_GENES, SMALLEST_COMPLETE_SHARE * expressed):
        return "ratio"
    cause = f"Only {complete} of the {expressed:,} expressed {kind} have reads in every sample"
    flag = options.method_flag
    if options.method is None:
        log.info(f"{cause}, too few for the median of ratios: using {flag} poscounts.")
        return "poscounts"
    if not complete:
        raise DataError(f"{cause}, and {flag} ratio needs such genes. Use {flag} poscounts.")
    log.warning(f"{cause}, so the size factors rest on very little. Use {flag} poscounts.")
    return "ratio"


def _given(table: CountTable, column: str) -> Normalization:
    if table.experiment is None:
        raise UsageError("--size-factors names a column of the sample sheet. Give the sheet with -s.")
    column = table.experiment.sheet.column_name(column)
    values = np.array(table.experiment.sheet.numbers(column))
    if values.min() <= 0:
        sample = table.samples[values.argmin()]
        raise DataError(f"The size factor of sample '{sample}' is {values.min():g}. Give a number above 0.")
    scale = estimators.geometric_mean(values)
    if not 1 / FARTHEST_GIVEN_SCALE <= scale <= FARTHEST_GIVEN_SCALE:
        log.warning(
            f"The size factors in '{column}' are around {scale:.3g}, not 1, so normalised counts "
            "are not on the scale of reads. If they are library sizes, divide them by their mean."
        )
    return Normalization(values, "given", sheet_column=column)
