"""The whole analysis: the steps of the pipe, one after another."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from deseq_mc.arrays import Flags
from deseq_mc.errors import DataError, UsageError
from deseq_mc.methods import COLUMN, METHODS, PRIOR
from deseq_mc.model.checks import ContrastChecks, LatentComparison
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import tested_design
from deseq_mc.model.diagnostics import SharedVariation
from deseq_mc.model.fit import HiddenFactors
from deseq_mc.model.history import Step, is_chosen_list, last_settings
from deseq_mc.model.hits import HitRule
from deseq_mc.model.results import Results
from deseq_mc.steps.adjust.padj import adjust, say_outcome, with_padj
from deseq_mc.steps.annotate import annotate
from deseq_mc.steps.bias import advise_bias
from deseq_mc.steps.by_level import stack_levels
from deseq_mc.steps.check.refit import Question
from deseq_mc.steps.check.shared import compare_with_latent, say_comparisons
from deseq_mc.steps.dispersion import ensure_fitted, estimate_dispersion
from deseq_mc.steps.filter import chosen_genes, with_tests_of
from deseq_mc.steps.latent import hidden_factors_of, shared_variation
from deseq_mc.steps.normalize import normalize_for_run
from deseq_mc.steps.options.fitting import DispersionOptions, NormalizeOptions
from deseq_mc.steps.options.results import AdjustOptions, CountFilterOptions
from deseq_mc.steps.options.run import RunOptions
from deseq_mc.steps.options.testing import EnrichOptions
from deseq_mc.steps.testing.multi import as_joint_test, compare_conditions
from deseq_mc.steps.testing.pairwise import compare_pairs
from deseq_mc.steps.testing.plan import (
    method_of,
    names_contrasts,
    plan_tests,
    with_saved_analysis,
)


@dataclass(frozen=True)
class Analysis:
    """All that one run found."""

    normalized: CountTable  # as `normalize` writes it
    fitted: CountTable
    multi: Results
    pairwise: Results
    sets: Results | None
    is_one_question: bool  # `multi` asks what the one contrast of `pairwise` does
    shared: SharedVariation  # the hidden factors, whether or not they were taken out
    checks: dict[str, ContrastChecks]  # by contrast of `pairwise`
    checked: Results | None  # of `--check`: `pairwise`, with the columns of `check`
    whole: CountTable | None  # the fit of all genes, if `fitted` holds only a chosen list of them

    def results(self) -> dict[str, Results]:
        """Give the result tables, by the stems of their files."""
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
    genes: Flags | None = None
    filtering: dict[str, Any] = {}
    if (gene_filter := CountFilterOptions.taken_from(options)).given():
        genes, filtering = chosen_genes(table, gene_filter)
        if not (genes & table.expressed()).any():
            raise DataError("No gene with a read passes the filter. Loosen it.")
    normalized = _normalized(table, options)
    fitted = _fitted(normalized, DispersionOptions.taken_from(options, **method_of(options, "dispersion")))

    design, seed = tested_design(fitted), options.seed or 0
    chosen = [METHODS[method] for method in (options.pairwise_method, options.multi_method) if method]
    if options.check and not any(method.is_exact for method in chosen):
        options = replace(options, seed=None)  # It is the shuffles', and must not choose another test.
    asks_contrasts = names_contrasts(options)
    options, multi_options, pairwise_options, is_one_question = plan_tests(options, design)
    pairwise = compare_pairs(fitted, pairwise_options)
    if is_one_question and options.multi_method == "moderated" and len(pairwise.records) == 1:
        multi = as_joint_test(fitted, pairwise)
    else:
        multi = compare_conditions(fitted, multi_options)
    adjusting = AdjustOptions.taken_from(options, **method_of(options, "adjust"))
    kept = fitted if genes is None else _without_others(fitted, genes, filtering)
    whole = fitted if genes is not None and is_chosen_list(kept.history) else None
    multi, pairwise = _adjusted(multi, pairwise, adjusting, genes)
    for results in (
        [pairwise] if is_one_question else [pairwise, multi] if asks_contrasts else [multi, pairwise]
    ):
        say_outcome(results, adjusting)
    sets = None if options.sets is None else _tested_sets(whole or kept, options, adjusting)

    def staged(table: CountTable) -> Results:
        tests = compare_conditions(table, multi_options), compare_pairs(table, pairwise_options)
        return _adjusted(*tests, adjusting, genes)[1]

    own_test = staged if adjusting.scope == "staged" else None
    question = Question(
        replace(pairwise_options, both_factors=False),
        adjusting,
        rule or HitRule(adjusting.alpha),
        own_test,
        genes,
    )
    hidden = hidden_factors_of(fitted)
    shared = shared_variation(fitted, hidden)
    checked, checks = _checked(fitted, pairwise, question, hidden, replace(options, seed=seed))
    analysis = Analysis(
        normalized, fitted, multi, pairwise, sets, is_one_question, shared, checks, checked, whole
    )
    return analysis if genes is None else _of_genes(analysis, genes, filtering)


def _without_others(table: CountTable, genes: Flags, filtering: dict[str, Any]) -> CountTable:
    return table.take(np.flatnonzero(genes)).after("filter", **filtering)


def _of_genes(analysis: Analysis, genes: Flags, filtering: dict[str, Any]) -> Analysis:
    """Drop the other genes' rows only now, so that choosing genes changes nothing but their padj."""

    def rows_of(results: Results) -> Results:
        place = [step.name for step in results.history].index("adjust")
        history = (*results.history[:place], Step("filter", filtering), *results.history[place:])
        return replace(results.take(np.flatnonzero(np.resize(genes, len(results.table)))), history=history)

    def checks_of(checks: ContrastChecks) -> ContrastChecks:
        stands = checks.latent.stands
        return (
            checks if stands is None else replace(checks, latent=replace(checks.latent, stands=stands[genes]))
        )

    return replace(
        analysis,
        normalized=_without_others(analysis.normalized, genes, filtering),
        fitted=_without_others(analysis.fitted, genes, filtering),
        multi=rows_of(analysis.multi),
        pairwise=rows_of(analysis.pairwise),
        checked=analysis.checked and rows_of(analysis.checked),
        checks={name: checks_of(each) for name, each in analysis.checks.items()},
    )


def _checked(
    fitted: CountTable, pairwise: Results, question: Question, hidden: HiddenFactors, options: RunOptions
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
    checked, checks = _own_checks(fitted, own, question, hidden, options)
    unchecked = LatentComparison(False, obstacle=f"that is done only for '{factor}', the factor under test")
    hits = question.hits_in(pairwise)
    return checked, checks | {name: ContrastChecks(int(hits[name].sum()), unchecked) for name in second}


def _own_checks(
    fitted: CountTable, pairwise: Results, question: Question, hidden: HiddenFactors, options: RunOptions
) -> tuple[Results | None, dict[str, ContrastChecks]]:
    """Compare the hits with those of `--latent`, and with `--check` make the other checks too."""
    both = compare_with_latent(fitted, pairwise, question, hidden)
    if options.check:
        from deseq_mc.steps.check.trust import check_results

        return check_results(fitted, pairwise, question, both, options.shuffles, options.seed or 0)
    say_comparisons(both.comparisons)
    hits = question.hits_in(pairwise)
    return None, {
        name: ContrastChecks(int(hits[name].sum()), each) for name, each in both.comparisons.items()
    }


def stacked_results(column: str, analyses: Mapping[str, Analysis]) -> dict[str, Results]:
    """Join the tables of the levels of `--by`, each of which was adjusted alone."""
    kinds = next(iter(analyses.values())).results()
    return {
        kind: stack_levels(column, {level: each.results()[kind] for level, each in analyses.items()})
        for kind in kinds
    }


def _normalized(table: CountTable, run: RunOptions) -> CountTable:
    options = NormalizeOptions.taken_from(run, **method_of(run, "normalize"))
    chosen = [METHODS[method] for method in (run.pairwise_method, run.multi_method) if method]
    is_of_r = any(method.is_deseq2 for method in chosen) and (not table.normalization or options.bias)
    normalized = normalize_for_run(table, options, as_published=bool(run.preset or is_of_r))
    if not run.preset:
        advise_bias(normalized)
    return normalized


def _fitted(table: CountTable, options: DispersionOptions) -> CountTable:
    if last_settings(table.history, "dispersion") and not options.given():
        return ensure_fitted(table, [COLUMN, PRIOR])
    return estimate_dispersion(table, options)


def _tested_sets(table: CountTable, options: RunOptions, adjusting: AdjustOptions) -> Results:
    from deseq_mc.steps.enrich.dispatch import enrich

    scope = "pooled" if adjusting.scope == "pooled" else "contrast"
    return adjust(
        [enrich(table, EnrichOptions.taken_from(options, either_way=options.sets_either_way))],
        replace(adjusting, scope=scope, independent_filtering=None),
    )


def _adjusted(
    multi: Results, pairwise: Results, options: AdjustOptions, genes: Flags | None
) -> tuple[Results, Results]:
    multi, pairwise = with_tests_of(multi, genes), with_tests_of(pairwise, genes)
    if options.scope != "staged":
        return with_padj([multi], options), with_padj([pairwise], options)
    both = with_padj([multi, pairwise], options)
    return _own_rows(both, multi, 0), _own_rows(both, pairwise, multi.table.num_rows)


def _own_rows(stacked: Results, part: Results, start: int) -> Results:
    """Under their own names: both tests of a numeric factor bear its name, and stacking renames them."""
    rows = stacked.table.slice(start, part.table.num_rows).select([*part.table.column_names, "padj"])
    return Results(rows, stacked.history, part.records).with_column("contrast", part.column("contrast"))
