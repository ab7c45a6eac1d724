"""The `normalize` step: choose what each count is divided by."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.methods import COLUMN, METHODS
from deseq_mc.model.counts import CountTable
from deseq_mc.model.genes import find_genes
from deseq_mc.model.history import last_settings, refuse_chosen_list
from deseq_mc.model.normalization import GivenFactors, Normalization
from deseq_mc.options import flag_of
from deseq_mc.stats.samples import size_factors as estimators
from deseq_mc.steps.bias import fit_curves
from deseq_mc.steps.experiment.composition import Composition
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
    options = NormalizeOptions.taken_from(options)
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
        **({"bias": [curve.name for curve in normalization.curves]} if normalization.curves else {}),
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
    return table.given_factors and table.given_factors.of_samples(table.samples)


def ensure_normalized(table: CountTable) -> CountTable:
    """Return the table with its own factors, those of its last `normalize` done again, or the default."""
    settings = last_settings(table.history, "normalize")
    if table.normalization is not None and not _is_outdated(table):
        return table
    if settings is None:
        log.info("The table has no size factors: running `normalize` with its defaults.")
        return normalize(table, NormalizeOptions())
    controls, column = settings.get("control_genes"), settings.get("size_factors")
    method = None if settings.get("method") == "given" else settings.get("method")
    bias = settings.get("bias", ())
    again = normalize(
        table, NormalizeOptions(method=method, control_genes=controls, size_factors=column, bias=bias)
    )
    if table.normalization is None:
        return again
    if np.array_equal(again.factors, table.factors):
        return replace(again, fit=table.fit)
    log.info("Estimated the size factors again, for the design that is now given.")
    return again


def normalize_for_run(table: CountTable, options: NormalizeOptions, as_published: bool) -> CountTable:
    """Normalise as the options ask. Without any, a table keeps the factors that it comes with."""
    if as_published and set(options.given()) <= {"bias"}:
        return normalize_as_published(table, options.bias)
    if options.given() or not last_settings(table.history, "normalize"):
        return normalize(table, options)
    return ensure_normalized(table)


def ensure_normalized_for(table: CountTable, method: str) -> CountTable:
    """Normalise for a test. Those that rest on DESeq's dispersions take raw counts by `ratio`."""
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
    elif table.normalization and table.normalization.method not in ("stable", "ratio", "given"):
        log.info(f"{method} uses the table's size factors ({table.normalization.method}), not R's `ratio`.")
    return table


def normalize_as_published(table: CountTable, bias: Sequence[str] = ()) -> CountTable:
    """Normalise by `ratio`, or by `poscounts` where nearly every gene has a zero. Given factors stay."""
    if _has_whole_factors(table) and not bias:
        return normalize(table, NormalizeOptions())
    shortage = _shortage(table.counts, "genes")
    method = "poscounts" if shortage else "ratio"
    log.info(f"{shortage or 'The table has no size factors'}: running `normalize --method {method}`.")
    return normalize(table, NormalizeOptions(method=method, bias=bias))


def _is_outdated(table: CountTable) -> bool:
    """Whether `stable` saw another experiment. After `filter`, the genes to estimate anew are gone."""
    for step in reversed(table.history):
        if step.name in ("normalize", "filter"):
            return step.settings.get("experiment") not in (None, _digest(table))
    return False


def _digest(table: CountTable) -> str:
    return f"{zlib.crc32(repr(table.experiment).encode()):08x}"


def _estimated(table: CountTable, options: NormalizeOptions) -> tuple[Normalization, dict[str, Any]]:
    """Estimate the size factors and any curves. Also return what the history should note."""
    method, given = options.method or "stable", _own_factors(table)
    controls = None if options.control_genes is None else tuple(options.control_genes)
    if controls is None or options.bias:
        refuse_chosen_list(table.history, "the curves of --bias" if options.bias else "the size factors")
    if given:
        table = replace(table, counts=table.counts / given.of(table.samples))
    genes = slice(None) if controls is None else _control_rows(table, controls)
    counts, kind = table.counts[:, genes], "genes" if controls is None else "control genes"
    if empty := [sample for sample, row in zip(table.samples, counts, strict=True) if not row.any()]:
        raise DataError(
            f"The {kind} have no reads in {listing(empty)}, so no size factor can be estimated. "
            "Use more genes, or leave those samples out of the sheet."
        )
    if method == "ratio":
        _check_ratio(counts, kind, options.method_flag)
    follows_peak = method == "stable" and controls is None
    notes: dict[str, Any] = {"experiment": _digest(table)} if follows_peak or options.bias else {}
    if method == "stable":
        factors, notes["corrections"] = _stable(table, counts, kind, follows_peak, quiet=bool(options.bias))
    else:
        factors = ESTIMATORS[method](counts)
    if given:  # DESeq2 gives each gene's factors a geometric mean of 1.
        factors = factors / estimators.geometric_mean(factors)

    def level(corrected: Floats) -> Floats:
        chosen = corrected[:, genes]
        return estimators.supported_ratios(chosen)[0] if method == "stable" else ESTIMATORS[method](chosen)

    curves = fit_curves(table, factors, options.bias, None if follows_peak else level) if options.bias else ()
    return Normalization(factors, method, controls, curves=curves, given=given), notes


def _stable(
    table: CountTable, counts: Floats, kind: str, follows_peak: bool, quiet: bool
) -> tuple[Floats, list[str]]:
    """Return the factors of `stable`, and the names of the corrections that they have had."""
    factors, replaced = estimators.supported_ratios(counts)
    corrections = []
    if replaced.any():
        which = "" if replaced.all() else f" for {listing(np.array(table.samples)[replaced].tolist())}"
        log.info(
            f"Zeros and small counts would mislead the usual median of ratios, so the size factors{which} "
            f"rest on the {kind} that have the most reads."
        )
        corrections.append("sparse")
    if follows_peak:
        factors, is_one_sided = Composition(table, factors).corrected(replaced, quiet)
        corrections += ["one-sided"] * is_one_sided
    return factors, corrections


def _control_rows(table: CountTable, control_genes: tuple[str, ...]) -> Flags:
    if not control_genes:
        raise DataError("The list of control genes is empty. Give one gene a line.")
    found = find_genes(table.genes, control_genes)
    if found.unknown:
        remedy = "Correct the list, or take those out of it."
        if last_settings(table.history, "filter") is not None:
            remedy = "If `filter` removed them, run `normalize`, with any --where, before `filter`."
        raise DataError(f"--control-genes: {found.complaint}. {remedy}")
    return found.rows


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
