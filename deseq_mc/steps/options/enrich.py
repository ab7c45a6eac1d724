"""The options of `enrich`."""

import math
from collections.abc import Sequence
from typing import Any

from deseq_mc.errors import UsageError
from deseq_mc.options import MethodOptions, Options, flag_of, option
from deseq_mc.steps.options.results import HitOptions
from deseq_mc.steps.options.testing import ContrastOptions

MIN_SIZE, MAX_SIZE = 10, 500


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
    min_size: int = option("Test sets with at least N tested genes...", "N", MIN_SIZE, limits=(2, math.inf))
    max_size: int = option("...and at most N.", "N", MAX_SIZE, limits=(2, math.inf))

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
        reader="gene_lists:read_gene_list",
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
