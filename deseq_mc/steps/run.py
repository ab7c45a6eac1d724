"""The whole analysis: the steps of the pipe, one after another."""

from dataclasses import dataclass, replace
from typing import Any

from deseq_mc.methods import COLUMN, METHODS, PRIOR
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import tested_design
from deseq_mc.model.history import last_settings
from deseq_mc.model.results import Results
from deseq_mc.steps.adjust.padj import adjust
from deseq_mc.steps.dispersion import ensure_fitted, estimate_dispersion
from deseq_mc.steps.filter import filter_counts
from deseq_mc.steps.normalize import ensure_normalized, normalize
from deseq_mc.steps.options.fitting import DispersionOptions, NormalizeOptions
from deseq_mc.steps.options.results import AdjustOptions, CountFilterOptions
from deseq_mc.steps.options.run import RunOptions
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions, SamplingOptions
from deseq_mc.steps.testing.multi import compare_conditions
from deseq_mc.steps.testing.pairwise import compare_pairs


@dataclass(frozen=True)
class Analysis:
    normalized: CountTable  # as `normalize` writes it
    fitted: CountTable
    multi: Results
    pairwise: Results


def analyze(table: CountTable, options: RunOptions) -> Analysis:
    """A table keeps the size factors and dispersions that it comes with, unless options ask for others."""
    multi_options, pairwise_options = _test_options(options)
    tested_design(table)
    if (gene_filter := CountFilterOptions.taken_from(options)).given():
        table = filter_counts(table, gene_filter)
    normalized = _normalized(table, NormalizeOptions.taken_from(options, **_method(options, "normalize")))
    fitted = _fitted(normalized, DispersionOptions.taken_from(options, **_method(options, "dispersion")))
    pairwise = compare_pairs(fitted, pairwise_options)
    multi = compare_conditions(fitted, multi_options)
    adjusting = AdjustOptions.taken_from(options, **_method(options, "adjust"))
    return Analysis(normalized, fitted, *_adjusted(multi, pairwise, adjusting))


def _method(options: RunOptions, step: str) -> dict[str, Any]:
    method = getattr(options, f"{step}_method")
    return {"method_flag": f"--{step}-method"} | ({"method": method} if method else {})


def _test_options(options: RunOptions) -> tuple[MultiOptions, PairwiseOptions]:
    """A sampling option goes to the tests that use it. If neither does, `test-multi` refuses it."""
    multi, pairwise = _method(options, "multi"), _method(options, "pairwise")
    for name, value in SamplingOptions.taken_from(options).given().items():
        if name not in METHODS[options.pairwise_method or "moderated"].accepts:
            pairwise[name] = None
        elif name not in METHODS[options.multi_method or "exact"].accepts or value == "double-tail":
            multi[name] = None
    if not options.compare or options.reduced or options.level:  # They narrow only the joint test of sums.
        multi |= {"compare": (), "within": None, "interaction": None}
    return MultiOptions.taken_from(options, **multi), PairwiseOptions.taken_from(options, **pairwise)


def _normalized(table: CountTable, options: NormalizeOptions) -> CountTable:
    if last_settings(table.history, "normalize") and not options.given():
        return ensure_normalized(table)
    return normalize(table, options)


def _fitted(table: CountTable, options: DispersionOptions) -> CountTable:
    if last_settings(table.history, "dispersion") and not options.given():
        return ensure_fitted(table, [COLUMN, PRIOR])
    return estimate_dispersion(table, options)


def _adjusted(multi: Results, pairwise: Results, options: AdjustOptions) -> tuple[Results, Results]:
    if options.scope != "staged":
        return adjust([multi], options), adjust([pairwise], options)
    both = adjust([multi, pairwise], options)
    return _own_rows(both, multi, 0), _own_rows(both, pairwise, multi.table.num_rows)


def _own_rows(stacked: Results, part: Results, start: int) -> Results:
    rows = stacked.table.slice(start, part.table.num_rows)
    return replace(stacked, table=rows.select([*part.table.column_names, "padj"]))
