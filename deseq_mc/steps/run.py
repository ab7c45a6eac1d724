"""The whole analysis: the steps of the pipe, one after another."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

from deseq_mc.errors import UsageError
from deseq_mc.methods import COLUMN, METHODS, PRIOR
from deseq_mc.model.checks import ContrastChecks, LatentComparison
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import Design, tested_design
from deseq_mc.model.diagnostics import SharedVariation
from deseq_mc.model.history import last_settings
from deseq_mc.model.hits import HitRule
from deseq_mc.model.results import Results
from deseq_mc.steps.adjust.padj import adjust
from deseq_mc.steps.annotate import annotate
from deseq_mc.steps.by_level import stack_levels
from deseq_mc.steps.check.refit import Question
from deseq_mc.steps.check.shared import compare_with_latent, say_comparisons
from deseq_mc.steps.dispersion import ensure_fitted, estimate_dispersion
from deseq_mc.steps.filter import filter_counts
from deseq_mc.steps.latent import shared_variation
from deseq_mc.steps.normalize import ensure_normalized, normalize, normalize_as_published
from deseq_mc.steps.options.enrich import EnrichOptions
from deseq_mc.steps.options.fitting import DispersionOptions, NormalizeOptions
from deseq_mc.steps.options.results import AdjustOptions, CountFilterOptions
from deseq_mc.steps.options.run import RunOptions
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions, SamplingOptions
from deseq_mc.steps.saved_analysis import with_saved_analysis
from deseq_mc.steps.testing.multi import as_joint_test, compare_conditions
from deseq_mc.steps.testing.pairwise import compare_pairs


@dataclass(frozen=True)
class Analysis:
    normalized: CountTable  # as `normalize` writes it
    fitted: CountTable
    multi: Results
    pairwise: Results
    sets: Results | None
    is_one_question: bool  # `multi` asks what the one contrast of `pairwise` does
    shared: SharedVariation  # the hidden factors, whether or not they were taken out
    checks: dict[str, ContrastChecks]  # by contrast of `pairwise`
    checked: Results | None  # of `--check`: `pairwise`, with the columns of `check`

    def results(self) -> dict[str, Results]:
        tables = {"multi": self.multi, "pairwise": self.pairwise, "sets": self.sets, "check": self.checked}
        return {name: each for name, each in tables.items() if each}


def analyze(table: CountTable, options: RunOptions, rule: HitRule | None = None) -> Analysis:
    """Run every step. The checks count hits by `rule`, which by default is a padj below `--alpha`.

    A table keeps the size factors and dispersions that it comes with, unless options ask for others.
    """
    try:
        return _analyzed(table, options, rule)
    except UsageError as error:
        if not options.preset:
            raise
        # The message may name a method that the user never typed.
        raise UsageError(
            f"{error} --preset {options.preset} chooses the methods; without it, they suit the design."
        ) from error


def _analyzed(table: CountTable, options: RunOptions, rule: HitRule | None) -> Analysis:
    tested_design(table)
    options = with_saved_analysis(table, options)
    for annotation in (options.gtf, options.table):
        if annotation is not None:
            table = cast(CountTable, annotate(table, annotation))
    if (gene_filter := CountFilterOptions.taken_from(options)).given():
        table = filter_counts(table, gene_filter)
    normalized = _normalized(table, options)
    fitted = _fitted(normalized, DispersionOptions.taken_from(options, **_method(options, "dispersion")))

    design, seed = tested_design(fitted), options.seed or 0
    chosen = [METHODS[method] for method in (options.pairwise_method, options.multi_method) if method]
    if options.check and not any(method.is_exact for method in chosen):
        options = replace(options, seed=None)  # It is the shuffles', and must not choose another test.
    options, is_one_question = _for_two_conditions(_for_two_factors(options, design), design)
    multi_options, pairwise_options = _test_options(options)
    pairwise = compare_pairs(fitted, pairwise_options)
    if is_one_question and options.multi_method == "moderated" and len(pairwise.records) == 1:
        multi = as_joint_test(fitted, pairwise)
    else:
        multi = compare_conditions(fitted, multi_options)
    adjusting = AdjustOptions.taken_from(options, **_method(options, "adjust"))
    sets = None if options.sets is None else _tested_sets(fitted, options, adjusting)
    multi, pairwise = _adjusted(multi, pairwise, adjusting)

    def staged(table: CountTable) -> Results:
        tests = compare_conditions(table, multi_options), compare_pairs(table, pairwise_options)
        return _adjusted(*tests, adjusting)[1]

    own_test = staged if adjusting.scope == "staged" else None
    question = Question(
        replace(pairwise_options, both_factors=False), adjusting, rule or HitRule(adjusting.alpha), own_test
    )
    shared = shared_variation(fitted)
    checked, checks = _checked(fitted, pairwise, question, shared, replace(options, seed=seed))
    return Analysis(normalized, fitted, multi, pairwise, sets, is_one_question, shared, checks, checked)


def _checked(
    fitted: CountTable, pairwise: Results, question: Question, shared: SharedVariation, options: RunOptions
) -> tuple[Results | None, dict[str, ContrastChecks]]:
    """Check the contrasts of the factor under test: its labels are what the checks shuffle and protect."""
    factor, records = tested_design(fitted).factor, pairwise.records
    second = [
        name for name, each in records.items() if options.both_factors and each.hypothesis.factor != factor
    ]
    own = pairwise
    if second:  # Their rows come last.
        kept = {name: each for name, each in records.items() if name not in second}
        own = replace(pairwise, table=pairwise.table[: pairwise.contrasts[second[0]].rows[0]], records=kept)
    checked, checks = _own_checks(fitted, own, question, shared, options)
    unchecked = LatentComparison(False, obstacle=f"that is done only for '{factor}', the factor under test")
    hits = question.hits_in(pairwise)
    return checked, checks | {name: ContrastChecks(int(hits[name].sum()), unchecked) for name in second}


def _own_checks(
    fitted: CountTable, pairwise: Results, question: Question, shared: SharedVariation, options: RunOptions
) -> tuple[Results | None, dict[str, ContrastChecks]]:
    """Compare the hits with those of `--latent`, and with `--check` make the other checks too."""
    both = compare_with_latent(fitted, pairwise, question, has_factors=not shared.unchanged_because)
    if options.check:
        from deseq_mc.steps.check.trust import check_results

        return check_results(fitted, pairwise, question, both, options.shuffles, options.seed or 0)
    say_comparisons(both.comparisons)
    hits = question.hits_in(pairwise)
    return None, {
        name: ContrastChecks(int(hits[name].sum()), each) for name, each in both.comparisons.items()
    }


def stacked_results(column: str, analyses: Mapping[str, Analysis]) -> dict[str, Results]:
    """Of `--by`. Each level was adjusted alone."""
    kinds = next(iter(analyses.values())).results()
    return {
        kind: stack_levels(column, {level: each.results()[kind] for level, each in analyses.items()})
        for kind in kinds
    }


def _method(options: RunOptions, step: str) -> dict[str, Any]:
    method = getattr(options, f"{step}_method")
    return {"method_flag": f"--{step}-method"} | ({"method": method} if method else {})


def _for_two_factors(options: RunOptions, design: Design) -> RunOptions:
    """Ask for the interaction and for each factor at each level of the other, unless the options ask."""
    partners = [name for name in design.tested_variables if name != design.factor]
    if not partners or options.within or options.interaction or options.coef:
        return options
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


def _normalized(table: CountTable, run: RunOptions) -> CountTable:
    options = NormalizeOptions.taken_from(run, **_method(run, "normalize"))
    if options.given():
        return normalize(table, options)
    chosen = [METHODS[method] for method in (run.pairwise_method, run.multi_method) if method]
    if run.preset or (not table.normalization and any(method.is_deseq2 for method in chosen)):
        return normalize_as_published(table)
    return (
        ensure_normalized(table) if last_settings(table.history, "normalize") else normalize(table, options)
    )


def _fitted(table: CountTable, options: DispersionOptions) -> CountTable:
    if last_settings(table.history, "dispersion") and not options.given():
        return ensure_fitted(table, [COLUMN, PRIOR])
    return estimate_dispersion(table, options)


def _tested_sets(table: CountTable, options: RunOptions, adjusting: AdjustOptions) -> Results:
    from deseq_mc.steps.enrich.dispatch import enrich

    scope = "pooled" if adjusting.scope == "pooled" else "contrast"
    return adjust(
        [enrich(table, EnrichOptions.taken_from(options))],
        replace(adjusting, scope=scope, independent_filtering=None),
    )


def _adjusted(multi: Results, pairwise: Results, options: AdjustOptions) -> tuple[Results, Results]:
    if options.scope != "staged":
        return adjust([multi], options), adjust([pairwise], options)
    both = adjust([multi, pairwise], options)
    return _own_rows(both, multi, 0), _own_rows(both, pairwise, multi.table.num_rows)


def _own_rows(stacked: Results, part: Results, start: int) -> Results:
    """Under their own names: both tests of a numeric factor bear its name, and stacking renames them."""
    rows = stacked.table.slice(start, part.table.num_rows).select([*part.table.column_names, "padj"])
    return Results(rows, stacked.history, part.records).with_column("contrast", part.column("contrast"))
