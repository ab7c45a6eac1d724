"""The methods paragraph. It says what the history or the numbers show, and lists what they do not."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deseq_mc import __version__
from deseq_mc.methods import PRIOR
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.diagnostics import Overview
from deseq_mc.model.history import last_settings
from deseq_mc.model.hits import ContrastResults
from deseq_mc.report.references import REFERENCES
from deseq_mc.report.wording import joined, plural, replication, title

NORMALIZATIONS = {
    "stable": "by the median-of-ratios method (Anders and Huber 2010)",
    "ratio": "by the median-of-ratios method (Anders and Huber 2010)",
    "poscounts": "by the median-of-ratios method over positive counts (Love et al. 2014)",
    "tmm": "by the trimmed mean of M-values (Robinson and Oshlack 2010)",
    "total": "by their total counts",
    "given": "with size factors given in the sample sheet",
}
CORRECTIONS = {
    "sparse": "Where zeros or small counts misled it, the factors came from the well-measured genes alone.",
    "one-sided": "As many genes changed one way, the factors were set so that the modal fold change is one.",
}
TRENDS = {"parametric": "a parametric trend", "local": "a local-regression trend", "mean": "their mean"}
ALTERNATIVES = {
    "greater-abs": "an absolute log2 fold change above {:g}",
    "less-abs": "an absolute log2 fold change below {:g}",
    "greater": "a log2 fold change above {:g}",
    "less": "a log2 fold change below {:g}",
}
SAMPLERS = {
    "auto": "enumeration or Monte Carlo sampling",
    "enumerate": "enumeration",
    "uniform": "weighted uniform Monte Carlo sampling",
}
ADJUSTMENTS = {
    "bh": "the method of Benjamini and Hochberg (1995)",
    "by": "the method of Benjamini and Yekutieli (2001)",
    "holm": "the method of Holm (1979)",
    "bonferroni": "the Bonferroni method",
    "qvalue": "the q-value method (Storey et al. 2004)",
}
SET_TESTS = {
    "correlated": (
        "against the other genes, allowing for correlation between genes as estimated from the residuals "
        "(after Wu and Smyth 2012)"
    ),
    "either-way": (
        "for larger changes than other genes in either direction, by their mean squared moderated t, "
        "allowing for correlation between genes"
    ),
    "ora": "for over-representation among the hits, by the hypergeometric test against the tested genes",
}
MOST_NAMED_CONTRASTS = 4


@dataclass
class Methods:
    """The sentences of the paragraph, and what the tables do not record."""

    sentences: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        """The whole paragraph."""
        return " ".join(self.sentences)

    @property
    def references(self) -> list[str]:
        """The papers that it cites."""
        cited = self.text.replace(" (1", " 1").replace(" (2", " 2")
        return [reference for citation, reference in REFERENCES.items() if citation in cited]


def _checks(overview: Overview) -> list[str]:
    """Says how the hits were checked, and of which contrasts if not of all."""
    made = [each.methods for each in overview.checks.values() if each.methods]
    if not made:
        return []
    scope = f"This was done for the pairwise comparisons of {design_of(overview.table).factor}."
    return [max(made, key=len), *[scope] * (len(made) < len(overview.contrasts))]


def methods_of(overview: Overview) -> Methods:
    """Writes the paragraph, in the order of the analysis."""
    table, contrasts = overview.table, overview.contrasts
    methods = Methods([*_counts(overview), *_normalization(table)])
    if overview.is_fit_of_results:
        methods.sentences += [*_model(table, contrasts), *_weights(overview), *_hidden_factors(overview)]
    else:
        methods.unknown.append("the design and how the dispersions were estimated")
    for is_multi in (True, False):
        kind = [contrast for contrast in contrasts if contrast.is_multi == is_multi]
        for test, members in _grouped(kind, lambda contrast: _test(contrast, overview)).items():
            methods.sentences.append(f"{_subject(members)} with {test}.")
    methods.sentences += _estimates(contrasts)
    adjustments = _grouped(contrasts, _adjustment)
    for adjustment, members in adjustments.items():
        whose = f" of {_names(members)}" if len(adjustments) > 1 else ""
        methods.sentences.append(f"P-values{whose} were adjusted {adjustment}.")
    methods.sentences += _checks(overview)
    methods.sentences += dict.fromkeys(map(_set_test, overview.sets))
    methods.sentences.append(
        "Principal components, sample distances and heat maps used variance-stabilised counts "
        "(Anders and Huber 2010)."
    )
    methods.unknown += dict.fromkeys(gap for contrast in contrasts for gap in _gaps(contrast))
    if any(contrast.results.table.num_rows < table.genes.num_rows for contrast in contrasts):
        methods.unknown.append("why they hold fewer genes than the count table")
    return methods


def _grouped(
    contrasts: Sequence[ContrastResults], words: Callable[[ContrastResults], str]
) -> dict[str, list[ContrastResults]]:
    groups: dict[str, list[ContrastResults]] = {}
    for contrast in contrasts:
        groups.setdefault(words(contrast), []).append(contrast)
    return groups


def _counts(overview: Overview) -> Iterator[str]:
    table, conditions = overview.table, overview.conditions
    samples = replication(conditions, design_of(table))
    yield (
        f"Read counts of {plural(table.genes.num_rows, 'gene')} in {plural(len(table.samples), 'sample')}, "
        f"from {samples}, were analysed with deseq-mc {__version__}."
    )
    assert table.experiment is not None
    for name, levels in table.experiment.where.items():
        yield f"Only the samples whose {name} is {' or '.join(levels)} were used."
    for step in table.history:
        if step.name == "object":
            yield f"The counts were read from a file of R ({step.settings['kind']})."
        if step.name == "pseudobulk":
            yield (
                f"The counts of single cells were summed by {joined(step.settings['group'])}, in groups of "
                f"at least {plural(step.settings['min_cells'], 'cell')}."
            )
        if step.name == "lengths":
            yield "Estimated counts were scaled for the genes' average transcript lengths (lengthScaledTPM)."
        if step.name == "collapse":
            yield f"Technical replicates were summed by {step.settings['column']}."
        if step.name == "filter":
            yield from _gene_filter(step.settings)
    steps = [step.name for step in table.history if step.name in ("dispersion", "filter")]
    if steps[-2:] == ["dispersion", "filter"]:
        yield "The size factors and dispersions were estimated before genes were removed."


def _gene_filter(settings: dict[str, Any]) -> Iterator[str]:
    units = {"min_count": "reads", "min_cpm": "counts per million"}
    limits = [f"{settings[name]:g} {unit}" for name, unit in units.items() if settings.get(name) is not None]
    if limits:
        samples = plural(settings["min_samples"], "sample")
        yield f"These were the genes with at least {joined(limits)} in at least {samples}."
    if settings["genes"] is not None:
        yield f"The analysis was restricted to a list of {plural(settings['genes'], 'gene')}."
    if settings["exclude_genes"] is not None:
        yield f"A list of {plural(settings['exclude_genes'], 'gene')} was excluded."


def _normalization(table: CountTable) -> Iterator[str]:
    normalization = table.normalization
    assert normalization is not None
    if normalization.given and normalization.given.include_depth:
        yield "Counts were normalised with factors given for each gene and sample."
        return
    controls = normalization.control_genes
    basis = f", using {plural(len(controls), 'control gene')}" if controls else ""
    yield f"Libraries were normalised {NORMALIZATIONS[normalization.method]}{basis}."
    for name in (last_settings(table.history, "normalize") or {}).get("corrections", ()):
        yield CORRECTIONS[name]
    if normalization.given:
        yield "Genes were also scaled for their mean transcript length in each sample (Soneson et al. 2015)."
    if normalization.curves:
        names = joined(each.name for each in normalization.curves)
        yield (
            f"Each library also had its own smooth curve along {names}, which was fitted robustly to its "
            "departures from the genes' means and entered the model as offsets."
        )


def _model(table: CountTable, contrasts: Sequence[ContrastResults]) -> Iterator[str]:
    assert table.fit is not None and table.experiment is not None
    design, fit = design_of(table), table.fit
    splines = design.terms.splines
    roles = [
        f"{name} as numeric" for name in design.variables if design.is_numeric(name) and name not in splines
    ]
    roles += [
        f"{name} as a natural cubic spline with {df} degrees of freedom" for name, df in splines.items()
    ]
    how = f", with {joined(roles)}" if roles else ""
    yield f"Counts were modelled as negative binomial with the design {design.formula}{how}."
    if design.subject:
        yield (
            f"Each {design.subject} had a normal random intercept. The variances within and between them "
            "each had an empirical Bayes prior, and the tests averaged over both posteriors."
        )
    if table.experiment.ignore:
        yield f"The model deliberately left out {joined(table.experiment.ignore)}."
    trend = TRENDS.get(fit.trend or "")
    if fit.method == "value":
        yield f"The dispersion was fixed at {fit.value:g} for all genes."
    elif fit.method == "deseq":
        yield (
            f"Each gene's dispersion was the larger of its own estimate and {trend}, "
            "as in DESeq (Anders and Huber 2010)."
        )
    elif not all(_uses_posterior(contrast, table) for contrast in contrasts):
        yield f"Gene-wise dispersions were shrunk towards {trend}, as in DESeq2 (Love et al. 2014)."
    if fit.has_unequal_groups and any(_is_moderated(contrast) for contrast in contrasts):
        yield "As the conditions varied unequally, each had its own multiplier of the dispersions."


def _weights(overview: Overview) -> Iterator[str]:
    if overview.noisy:
        named = joined(f"{name} ({times:g} times the variance)" for name, times in overview.noisy.items())
        yield f"Samples that varied far more than their replicates were given less weight: {named}."


def _hidden_factors(overview: Overview) -> Iterator[str]:
    if overview.without_factors is not None:
        yield (
            f"Variation that the genes share and the design does not record ({overview.shared.share:.0%} of "
            "that between replicates) was removed by a robust regression, across genes of like mean, of the "
            "tested effects on the residuals; the correction entered the model as gene-specific size factors."
        )


def _is_moderated(contrast: ContrastResults) -> bool:
    return contrast.test.get("method") == "moderated"


def _uses_posterior(contrast: ContrastResults, table: CountTable) -> bool:
    has_prior = table.fit is not None and table.fit.method == "deseq2"
    return has_prior and contrast.method is not None and contrast.method.needs == PRIOR


def _subject(contrasts: Sequence[ContrastResults]) -> str:
    if not contrasts[0].is_multi:
        names = _names(contrasts)
        return f"{names[0].upper()}{names[1:]} {'was' if len(contrasts) == 1 else 'were'} tested"
    return f"Genes were tested for {joined(map(_question, contrasts))}"


def _question(contrast: ContrastResults) -> str:
    hypothesis = contrast.hypothesis
    question = hypothesis.meaning or f"an effect of '{hypothesis.name or contrast.name}'"
    if not hypothesis.null_design:
        return question
    return f"{question} (the design '{contrast.test['design']}' against '{hypothesis.null_design}')"


def _names(contrasts: Sequence[ContrastResults]) -> str:
    if all(contrast.is_multi for contrast in contrasts):
        return "the multi-condition test"
    if len(contrasts) > MOST_NAMED_CONTRASTS:
        return f"the {len(contrasts)} contrasts"
    return f"the contrast{'s' * (len(contrasts) > 1)} {joined(f'“{title(each)}”' for each in contrasts)}"


def _test(contrast: ContrastResults, overview: Overview) -> str:
    test = contrast.test
    words = contrast.method.says if contrast.method else "[name the test]"
    if "ordering" in test and contrast.method and "ordering" in contrast.method.accepts:
        words += f" ({test['ordering']} ordering)"
    if overview.is_fit_of_results and _uses_posterior(contrast, overview.table):
        words += ", which averages over the empirical Bayes posterior of each gene's dispersion"
    if "lfc_threshold" in test and (test["lfc_threshold"] or test["alternative"] != "greater-abs"):
        bound = 0 - test["lfc_threshold"] if test["alternative"] == "less" else test["lfc_threshold"]
        words += f", for {ALTERNATIVES[test['alternative']].format(bound)}"
    if "sampler" in test:
        draws = f"{test['draws']:,} draws, " if test.get("draws") else ""
        seed = "" if test["sampler"] == "enumerate" else f" ({draws}seed {test['seed']})"
        words += f"; p-values came from {SAMPLERS[test['sampler']]}{seed}"
    return words


def _estimates(contrasts: Sequence[ContrastResults]) -> Iterator[str]:
    screened = [contrast for contrast in contrasts if contrast.method and contrast.method.is_deseq2]
    treatments = dict.fromkeys(words for contrast in screened for words in _outlier_treatments(contrast))
    if treatments:
        yield f"As in DESeq2, outlying counts were found by Cook's distance and {' or '.join(treatments)}."
    if any(
        contrast.has_status("outlier").any()
        for contrast in contrasts
        if contrast.results.has("outlier") and not (contrast.method and contrast.method.is_deseq2)
    ):
        yield (
            "A count over five times what the other samples predict was marked. It was left out of the "
            "dispersion, and of the fit unless that would have widened the change."
        )
    if any(contrast.is_ambient.any() for contrast in contrasts):
        yield "Changes that ambient RNA from other cell types explained were marked, and counted apart."
    if any(contrast.results.has("lfcLow") for contrast in contrasts):
        yield "Fold changes are given with 95% intervals."
    if any(contrast.results.has("log2FoldChangeShrunk") for contrast in contrasts):
        yield "Fold changes were shrunk for display by adaptive shrinkage (Stephens 2017)."


def _outlier_treatments(contrast: ContrastResults) -> Iterator[str]:
    untested = np.isnan(contrast.numbers("pvalue")[contrast.has_status("outlier")])
    if not untested.all():
        yield "replaced by the gene's trimmed mean"
    if untested.any():
        yield "their genes given no p-value"


def _adjustment(contrast: ContrastResults) -> str:
    settings = contrast.adjustment
    if not settings:
        return "for multiple testing by [name the method]"
    is_pooled = settings["scope"] == "pooled" and not contrast.is_multi
    words = "over all contrasts together" if is_pooled else "separately for each comparison"
    words += f" by {ADJUSTMENTS[settings['method']]}"
    if settings["scope"] == "staged":
        words = (
            "in two stages (Van den Berge et al. 2017): genes were screened with the multi-condition test "
            f"by {ADJUSTMENTS['bh']}, and their contrasts confirmed by {ADJUSTMENTS['holm']}, with the "
            "bounds of Shaffer (1986) where the screen implies that some pair differs"
        )
    if settings.get("independent_filtering"):
        words += ", after independent filtering on the mean normalised count (Bourgon et al. 2010)"
        if contrast.method and not contrast.method.is_deseq2:
            words += " at the threshold with the most expected hits"
    return words


def _set_test(contrast: ContrastResults) -> str:
    test = contrast.test | (last_settings(contrast.results.history, "enrich") or {})
    sizes = f" of {test['min_size']:,} to {test['max_size']:,} genes" if test.get("max_size") else ""
    how = SET_TESTS.get(test.get("method", ""), "by [name the test]")
    source = f" from {test['sets_file']}" if test.get("sets_file") else ""
    said = f"Gene sets{sizes}{source} were tested {how}, and their p-values adjusted {_adjustment(contrast)}."
    if test.get("ontology") is not None:
        release = f" (release {test['ontology']})" if test["ontology"] else ""
        said += f" Terms took their names from the ontology{release}, "
        said += "and genes were passed up its is_a and part_of links."
    if test.get("namespace"):
        said += f" Only terms of {joined(test['namespace'])} were tested."
    return said


def _gaps(contrast: ContrastResults) -> Iterator[str]:
    if contrast.method is None:
        yield "the test and the program that ran it"
    elif not contrast.fit_digest:
        if contrast.method.is_exact:
            yield "the options of the exact test, such as its sampler and seed"
        elif contrast.is_multi:
            yield "the reduced design of the multi-condition test"
        else:
            yield "any fold-change threshold or one-sided alternative of the test"
    if not contrast.adjustment:
        yield "the method of adjusting p-values"
