"""The `normalize` step: choose each sample's size factor."""

import logging
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.methods import COLUMN, METHODS
from deseq_mc.model.counts import CountTable
from deseq_mc.model.genes import find_genes
from deseq_mc.model.history import last_settings
from deseq_mc.model.normalization import GivenFactors, Normalization
from deseq_mc.options import flag_of
from deseq_mc.stats.samples import size_factors as estimators
from deseq_mc.steps.experiment.composition import corrected_for_composition
from deseq_mc.steps.experiment.given_factors import with_factors_of_file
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
    """Estimate the factors, or take them from the sheet or a file. Any fit is dropped."""
    _refuse_rivals(options)
    controls = options.control_genes
    notes: dict[str, Any] = {}
    if options.normalization_factors is not None:
        table = with_factors_of_file(table, options.normalization_factors)
    elif options.given() and (options.size_factors or _has_whole_factors(table)) and table.given_factors:
        log.info("The factors that came with the table are left out, since the options ask for others.")
        table = replace(table, given_factors=None)
    if options.size_factors is not None:
        normalization = _of_sheet(table, options.size_factors)
    elif (given := _own_factors(table)) and given.include_depth:
        normalization = _as_given(given)
    else:
        normalization, notes = _estimated(table, options)
    return replace(table, normalization=normalization, fit=None).after(
        "normalize",
        method=normalization.method,
        control_genes=None if controls is None else list(controls),
        size_factors=options.size_factors,
        **notes,
    )


def _refuse_rivals(options: NormalizeOptions) -> None:
    flags = {name: options.method_flag if name == "method" else flag_of(name) for name in options.given()}
    if options.control_genes is not None:
        flags["control_genes"] = "--control-genes"
    for name in ("normalization_factors", "size_factors"):
        if name in flags and (others := [flag for other, flag in flags.items() if other != name]):
            raise UsageError(f"{flags[name]} gives the values, so leave out {' and '.join(others)}.")


def _has_whole_factors(table: CountTable) -> bool:
    return table.given_factors is not None and table.given_factors.include_depth


def _own_factors(table: CountTable) -> GivenFactors | None:
    """Return the given factors of just the table's samples."""
    given = table.given_factors
    if given is None or given.samples == table.samples:
        return given
    rows = [given.samples.index(sample) for sample in table.samples]
    return replace(given, samples=table.samples, values=given.values[rows])


def ensure_normalized(table: CountTable) -> CountTable:
    """A table with size factors: its own, those of its last `normalize` done again, or the default ones."""
    settings = last_settings(table.history, "normalize")
    if table.normalization is not None and not _is_outdated(table):
        return table
    if settings is None:
        log.info("The table has no size factors: running `normalize` with its defaults.")
        return normalize(table, NormalizeOptions())
    controls, column = settings.get("control_genes"), settings.get("size_factors")
    method = None if settings.get("method") == "given" else settings.get("method")
    again = normalize(table, NormalizeOptions(method=method, control_genes=controls, size_factors=column))
    if table.normalization is None:
        return again
    if np.array_equal(again.size_factors, table.size_factors):
        return replace(again, fit=table.fit)
    log.info("Estimated the size factors again, for the design that is now given.")
    return again


def ensure_normalized_for(table: CountTable, method: str) -> CountTable:
    """For a test. Those that rest on DESeq's dispersions take raw counts by `ratio`, as published."""
    if METHODS[method].needs != COLUMN:
        return ensure_normalized(table)
    if table.normalization is None and last_settings(table.history, "normalize") is None:
        return normalize_as_published(table)
    table = ensure_normalized(table)
    settings = last_settings(table.history, "normalize") or {}
    if settings.get("corrections"):
        log.warning(
            f"`stable` corrected the size factors, so {method} will not give the numbers of its R package. "
            "For those, run `normalize --method ratio` first, or give `run` --normalize-method ratio."
        )
    elif table.normalization and table.normalization.method not in ("stable", "ratio"):
        log.info(f"{method} uses the table's size factors ({table.normalization.method}), not R's `ratio`.")
    return table


def normalize_as_published(table: CountTable) -> CountTable:
    """By `ratio`, or by `poscounts` where nearly every gene has a zero."""
    if _has_whole_factors(table):
        return normalize(table, NormalizeOptions())
    shortage = _shortage(table.counts, "genes")
    method = "poscounts" if shortage else "ratio"
    log.info(f"{shortage or 'The table has no size factors'}: running `normalize --method {method}`.")
    return normalize(table, NormalizeOptions(method=method))


def _is_outdated(table: CountTable) -> bool:
    """Whether `stable` saw another experiment. After `filter`, the genes to estimate anew are gone."""
    for step in reversed(table.history):
        if step.name in ("normalize", "filter"):
            return step.settings.get("experiment") not in (None, _digest(table))
    return False


def _digest(table: CountTable) -> str:
    return f"{zlib.crc32(repr(table.experiment).encode()):08x}"


def _estimated(table: CountTable, options: NormalizeOptions) -> tuple[Normalization, dict[str, Any]]:
    """Also what the history should note."""
    method = options.method or "stable"
    control_genes = None if options.control_genes is None else tuple(options.control_genes)
    given = _own_factors(table)
    if given:
        table = replace(table, counts=table.counts / given.of(table.samples))
    counts = table.counts if control_genes is None else _control_counts(table, control_genes)
    kind = "genes" if control_genes is None else "control genes"
    empty = [sample for sample, row in zip(table.samples, counts, strict=True) if not row.any()]
    if empty:
        raise DataError(
            f"The {kind} have no reads in {listing(empty)}, so no size factor can be estimated. "
            "Use more genes, or leave those samples out of the sheet."
        )
    if method == "ratio":
        _check_ratio(counts, kind, options.method_flag)
    if method != "stable":
        factors = ESTIMATORS[method](counts)
        if given:  # DESeq2 gives each gene's factors a geometric mean of 1.
            factors = factors / estimators.geometric_mean(factors)
        return Normalization(factors, method, control_genes, given=given), {}

    factors, replaced = estimators.supported_ratios(counts)
    notes: dict[str, Any] = {"corrections": []}
    if replaced.any():
        which = "" if replaced.all() else f" for {listing(np.array(table.samples)[replaced].tolist())}"
        log.info(f"Too few {kind} have reads enough for a median of ratios: using weighted totals{which}.")
        notes["corrections"].append("sparse")
    if control_genes is None:
        notes["experiment"] = _digest(table)
        if (corrected := corrected_for_composition(table, factors)) is not None:
            factors = corrected
            notes["corrections"].append("one-sided")
    return Normalization(factors, method, control_genes, given=given), notes


def _control_counts(table: CountTable, control_genes: tuple[str, ...]) -> Floats:
    if not control_genes:
        raise DataError("The list of control genes is empty. Give one gene a line.")
    found = find_genes(table.genes, control_genes)
    if found.unknown:
        raise DataError(f"--control-genes: {found.complaint}. Correct the list, or take those out of it.")
    return table.counts[:, found.rows]


def _shortage(counts: Floats, kind: str) -> str | None:
    complete, expressed = np.count_nonzero(counts.min(axis=0)), np.count_nonzero(counts.max(axis=0))
    if complete >= min(FEWEST_COMPLETE_GENES, SMALLEST_COMPLETE_SHARE * expressed):
        return None
    return f"Only {complete} of the {expressed:,} expressed {kind} have reads in every sample"


def _check_ratio(counts: Floats, kind: str, flag: str) -> None:
    if cause := _shortage(counts, kind):
        if not counts.min(axis=0).any():
            raise DataError(f"{cause}, and {flag} ratio needs such genes. Use {flag} stable or poscounts.")
        log.warning(f"{cause}, so the size factors rest on very little. Use {flag} stable.")


def _of_sheet(table: CountTable, column: str) -> Normalization:
    if table.experiment is None:
        raise UsageError("--size-factors names a column of the sample sheet. Give the sheet with -s.")
    column = table.experiment.sheet.column_name(column)
    values = np.array(table.experiment.sheet.numbers(column))
    if values.min() <= 0:
        sample = table.samples[values.argmin()]
        raise DataError(f"The size factor of sample '{sample}' is {values.min():g}. Give a number above 0.")
    _warn_of_scale(values, f"The size factors in '{column}'")
    return Normalization(values, "given", sheet_column=column)


def _as_given(given: GivenFactors) -> Normalization:
    depths = np.array([estimators.geometric_mean(sample) for sample in given.values])
    _warn_of_scale(depths, "The normalisation factors")
    return Normalization(depths, "given", given=given)


def _warn_of_scale(factors: Floats, subject: str) -> None:
    scale = estimators.geometric_mean(factors)
    if not 1 / FARTHEST_GIVEN_SCALE <= scale <= FARTHEST_GIVEN_SCALE:
        log.warning(
            f"{subject} are around {scale:.3g}, not 1, so normalised counts "
            "are not on the scale of reads. If they are library sizes, divide them by their mean."
        )
