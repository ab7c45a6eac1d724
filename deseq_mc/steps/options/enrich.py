"""The options of `enrich`."""

import math
from collections.abc import Sequence
from typing import Any

from deseq_mc.options import MethodOptions, Options, option
from deseq_mc.steps.options.results import HitOptions
from deseq_mc.steps.options.testing import ContrastOptions

MIN_SIZE, MAX_SIZE = 10, 500


class SetOptions(Options):
    # An Arrow table of text, with a column of genes and one of sets.
    sets: Any = option(
        "Gene sets: a GMT, or a table of genes and terms, as from BioMart or eggNOG.",
        "FILE",
        reader="gene_sets:read_gene_sets",
    )
    set_column: str | None = option(
        "The column of that table that names the sets. [default: that of the GO terms]", "NAME"
    )
    min_size: int = option("Test sets with at least N tested genes...", "N", MIN_SIZE, limits=(2, math.inf))
    max_size: int = option("...and at most N.", "N", MAX_SIZE, limits=(2, math.inf))


class OraOptions(HitOptions):
    direction: str | None = option("For ora: only the hits that go this way.", choices=("up", "down"))
    hits: Sequence[str] | None = option(
        "For ora: these are the hits, one a line. The table gives only the tested genes.",
        "FILE",
        reader="gene_lists:read_gene_list",
    )


class EnrichOptions(OraOptions, ContrastOptions, SetOptions, MethodOptions):
    method: str = option(
        "correlated reads counts, and allows for genes that vary together. ora reads adjusted results and "
        "counts their hits; it does not, and so finds false sets.",
        default="correlated",
        choices=("correlated", "ora"),
    )
