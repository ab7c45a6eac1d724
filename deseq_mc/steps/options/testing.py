"""The options of the tests: `test-pairwise`, `test-multi` and `enrich`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from deseq_mc.errors import UsageError
from deseq_mc.methods import methods_of
from deseq_mc.options import GENE_LIST, MethodOptions, Options, flag_of, option
from deseq_mc.steps.options.results import HitOptions

ALTERNATIVES = ("greater-abs", "less-abs", "greater", "less")

MIN_SIZE, MAX_SIZE = 10, 500


def _levels_by_column(given: Sequence[str]) -> dict[str, str | None]:
    parts = [text.partition("=") for text in given]
    within = {column.strip(): level.strip() if sign else None for column, sign, level in parts}
    if len(within) < len(given) or "" in within.values():
        raise UsageError("Write --within COLUMN=LEVEL, or --within COLUMN, once for each column.")
    return within


class LevelOptions(Options):
    """Whether the samples are divided into separate analyses."""

    by: str | None = option(
        "Analyse the samples of each level of this column by themselves, such as each tissue.", "COLUMN"
    )
    ambient: Any = None  # At one of those levels, the `AmbientRna` of the others.


class QuestionOptions(LevelOptions):
    """What both tests can be asked."""

    compare: Sequence[str] = option(
        "Test a weighted sum of levels. 'A - (B + C)/2' compares A with the mean of B and C, and 'NAME = "
        "...' gives the sum a name. Repeatable.",
        "SUM",
        (),
        repeatable=True,
    )
    within: Mapping[str, str | None] | Sequence[str] | None = option(
        "Under a design such as '~ genotype * time', compare the times in one genotype (genotype=mut) or "
        "in each (genotype). [default: its first level, or the mean of a number]",
        "COLUMN[=LEVEL]",
        repeatable=True,
    )
    interaction: tuple[str, str, str] | None = option(
        "Test whether the change differs between two levels of this column: the change in A minus that in B.",
        "COLUMN A B",
        values=3,
    )

    @property
    def within_levels(self) -> Mapping[str, str | None]:
        """The level that `--within` gives for each column. None stands for each level in turn."""
        return self.within if isinstance(self.within, Mapping) else _levels_by_column(self.within or ())


class ContrastOptions(QuestionOptions):
    """Which comparisons to make."""

    reference: str | None = option("Compare every level with this one. [default: all pairs]", "LEVEL")
    contrast: Sequence[Sequence[str]] = option(
        "Compare these two levels, as in `--contrast treated control`. Repeatable.",
        "NUMERATOR DENOMINATOR",
        (),
        values=2,
        repeatable=True,
    )
    each_vs_rest: bool = option("Compare every level with the mean of the others.", default=False)
    coef: Sequence[str] = option(
        "Test one coefficient of the design, under the name that DESeq2 gives it. Repeatable.",
        "NAME",
        (),
        repeatable=True,
    )
    both_factors: bool = False  # set by `run`: also compare each factor that is crossed with the tested one


class EffectOptions(Options):
    """What size of change is tested for, and how it is estimated."""

    lfc_threshold: float | None = option(
        "Test for a log2 fold change beyond X; 1 is twofold. [default: 0]", "X", limits=(0, math.inf)
    )
    alternative: str | None = option(
        "Look for a change beyond that threshold either way (greater-abs), one within it (less-abs), only "
        "a rise (greater) or only a fall (less). [default: greater-abs]",
        choices=ALTERNATIVES,
    )
    shrink: bool = option(
        "Add fold changes that are drawn towards zero where they are uncertain, for ranking and plots.",
        default=False,
    )


class NullOptions(QuestionOptions):
    """What a test of several conditions leaves out of the design."""

    reduced: str | None = option(
        "A simpler design. The test asks whether the terms that it leaves out are needed. [default: the "
        "design without the factor]",
        "FORMULA",
    )
    level: Sequence[str] = option("Test only these conditions. Repeatable.", "LEVEL", (), repeatable=True)


class SamplingOptions(Options):
    """How the exact tests order and sum the splits of a gene's reads."""

    ordering: str | None = option(
        "For the classic method: which splits of a gene's reads among the conditions count as more "
        "extreme. double-tail needs two conditions. [default: probability]",
        choices=("probability", "deviance", "double-tail"),
    )
    sampler: str | None = option(
        "For the exact and classic methods: how to add up those splits. enumerate takes every one, uniform "
        "draws them as Evans et al. did, and auto is quick and accurate. [default: auto]",
        choices=("auto", "enumerate", "uniform"),
    )
    draws: int | None = option(
        "Draw this many splits for each gene that is sampled. [default: as many as are needed]",
        "N",
        limits=(2, 1e7),
    )
    seed: int | None = option(
        "The seed of the random draws. The same seed gives the same p-values. [default: 0]",
        "N",
        limits=(0, math.inf),
    )


class PairwiseOptions(SamplingOptions, EffectOptions, ContrastOptions, MethodOptions):
    """The options of `test-pairwise`."""

    method: str | None = option(
        "The test for pairs. moderated allows for the doubt in each gene's dispersion, and wald is "
        "DESeq2's test. exact and classic are the tests of test-multi, made on each pair. [default: "
        "moderated]",
        choices=methods_of("test-pairwise"),
    )


class MultiOptions(SamplingOptions, NullOptions, MethodOptions):
    """The options of `test-multi`."""

    method: str | None = option(
        "The test for all conditions at once. exact and moderated allow for the doubt in each gene's "
        "dispersion. classic is the test as Evans et al. published it, and lrt is DESeq2's. [default: "
        "exact for a design of one factor, else moderated]",
        choices=methods_of("test-multi"),
    )


class SetOptions(Options):
    """Which gene sets to test. A step gets the files' contents: a SetTable, an Ontology and a table."""

    sets: Any = option(
        "Gene sets: a GMT, a table of genes and terms, or a file of GO (GAF), NCBI (gene2go), BioMart, "
        "eggNOG-mapper, InterProScan, Trinotate, Reactome or KEGG.",
        "FILE",
        reader="gene_sets:read_gene_sets",
    )
    set_column: str | None = option(
        "The column of that table that names the sets. [default: that of the GO terms]", "NAME"
    )
    ontology: Any = option(
        "An OBO file, such as go-basic.obo. It names the terms, and gives each term the genes of the "
        "more specific terms under it.",
        "FILE",
        reader="ontology:read_ontology",
    )
    namespace: Sequence[str] = option(
        "Test only this branch of the ontology. GO has BP (biological process), MF (molecular function) "
        "and CC (cellular component). Repeatable.",
        "NAME",
        (),
        repeatable=True,
    )
    gtf: Any = option(
        "A GTF or GFF3, for sets that list the genes by their names, proteins, transcripts or Entrez ids.",
        "FILE",
        reader="annotation:read_gtf",
    )
    min_size: int = option(
        "Test only the sets that have at least N tested genes.", "N", MIN_SIZE, limits=(2, math.inf)
    )
    max_size: int = option(
        "Test only the sets that have at most N tested genes.", "N", MAX_SIZE, limits=(2, math.inf)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.namespace and self.ontology is None:
            raise UsageError("--namespace needs --ontology, which says what branch each term is in.")
        if self.ontology is not None and self.sets is None:
            raise UsageError("--ontology holds terms, but no genes. Give each gene's terms with --sets.")
        for name in ("set_column", "min_size", "max_size", "sets_either_way") if self.sets is None else ():
            if name in self.given():
                raise UsageError(
                    f"{flag_of(name)} applies to gene sets. Give them with --sets, or leave it out."
                )


class OraOptions(HitOptions):
    """Which genes count as hits, for the test of over-representation."""

    direction: str | None = option("For ora: only the hits that go this way.", choices=("up", "down"))
    hits: Sequence[str] | None = option(
        "For ora: these are the hits, one a line. The table gives only the tested genes.",
        "FILE",
        reader=GENE_LIST,
    )


class EnrichOptions(OraOptions, ContrastOptions, SetOptions, MethodOptions):
    """The options of `enrich`."""

    method: str = option(
        "correlated asks whether a set's genes go up together, or down together, more than other genes. "
        "It reads counts, and allows for genes that vary together. ora asks whether a set holds more hits "
        "than expected. It reads adjusted results, makes no such allowance, and so finds false sets.",
        default="correlated",
        choices=("correlated", "ora"),
    )
    either_way: bool = option(
        "Ask whether a set's genes change more than other genes, even if some go up and others down.",
        default=False,
    )
